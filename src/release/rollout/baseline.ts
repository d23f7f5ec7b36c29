import { isOnTarget, isUnmoved, type Member, type Progress } from './model.ts';

export interface Baseline {
  /** What readings are compared with now. */
  value?: number;
  /** To keep for when too few are left unmoved. It follows the fleet until the first admission. */
  recorded?: number;
}

interface Source {
  /** A member's values in the latest sample. */
  valuesOf(member: Member): number[];
  /** Whether the query gives one number for all. */
  isShared: boolean;
  /** The baseline on record. */
  earlier: number | undefined;
}

function median(values: number[]): number | undefined {
  const sorted = values.filter(Number.isFinite).sort((a, b) => a - b);
  const [low, high] = [sorted[(sorted.length - 1) >> 1], sorted[sorted.length >> 1]];
  return low === undefined || high === undefined ? undefined : (low + high) / 2;
}

/** Only runtimes on a proven version make a baseline, or one bad release would set the standard for the next. */
export function baselineOf(
  { valuesOf, isShared, earlier }: Source,
  members: Member[],
  { wave, reached }: Progress,
): Baseline {
  const hasBegun =
    members.some(({ isMoved, runsTarget }) => isMoved && runsTarget) ||
    (earlier !== undefined && (wave > 1 || Boolean(reached)));
  const isSpoilt = isShared && (hasBegun || members.some((member) => member.isTainted && !isOnTarget(member)));
  const unmoved = isSpoilt ? [] : members.filter((member) => isUnmoved(member) && !member.isTainted);
  const current = median(unmoved.flatMap(valuesOf));
  const recorded = hasBegun ? (earlier ?? current) : (current ?? earlier);
  if (current === undefined || recorded === undefined) return { value: recorded, recorded };
  // The last few to move may be the quietest of the fleet.
  return { value: unmoved.length * 2 > members.length ? current : Math.max(current, recorded), recorded };
}
