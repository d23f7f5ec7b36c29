import type { LabelSelector } from './generated/types.ts';

/** Whether labels satisfy a selector. An operator that Kubernetes does not define matches nothing. */
export function matchesSelector(selector: LabelSelector, labels: Record<string, string> = {}): boolean {
  const labelled = (key: string): string | undefined => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  const exact = Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labelled(key) === value);
  return (
    exact &&
    (selector.matchExpressions ?? []).every(({ key, operator, values = [] }) => {
      const isListed = values.some((value) => value === labelled(key));
      if (operator === 'In' || operator === 'NotIn') return isListed === (operator === 'In');
      return operator === (Object.hasOwn(labels, key) ? 'Exists' : 'DoesNotExist');
    })
  );
}

export function isEmptySelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): boolean {
  return Object.keys(matchLabels).length + matchExpressions.length === 0;
}
