import type { LabelSelector } from './generated/types.ts';

/** Whether labels satisfy a selector. An operator that Kubernetes does not define matches nothing. */
export function matchesSelector(selector: LabelSelector, labels: Record<string, string> = {}): boolean {
  const present = new Map(Object.entries(labels));
  const exact = Object.entries(selector.matchLabels ?? {}).every(([key, value]) => present.get(key) === value);
  return (
    exact &&
    (selector.matchExpressions ?? []).every(({ key, operator, values = [] }) => {
      const isListed = values.some((value) => value === present.get(key));
      if (operator === 'In' || operator === 'NotIn') return isListed === (operator === 'In');
      return operator === (present.has(key) ? 'Exists' : 'DoesNotExist');
    })
  );
}
