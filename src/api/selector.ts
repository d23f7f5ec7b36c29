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

const LABEL_VALUE = /^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$/;

/** The values in a selector that Kubernetes lets no label have. */
export function impossibleValues({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string[] {
  const named = [...Object.values(matchLabels), ...matchExpressions.flatMap(({ values = [] }) => values)];
  return named.filter((value) => !LABEL_VALUE.test(value));
}
