import { ANNOTATION } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { formatPath, valueAt } from '../base/fields.ts';
import { canonicalJson } from '../base/hash.ts';
import { cut } from '../base/text.ts';
import type { FieldConflict } from './entry.ts';
import { isOurApply, leavesOf, nodeAt, ourFields, pathFor } from './fields.ts';

/** Repairs of one field count as a fight from the third on, if each comes this soon after the last. */
const FIGHT = { repairs: 3, withinMs: 15 * 60_000, firstPauseMs: 10_000, longestPauseMs: 5 * 60_000 };

/** A declared field that another manager has set to something else. */
function otherManagerOf(live: KubeObject, body: KubeObject): Pick<FieldConflict, 'field' | 'manager'> | undefined {
  const { managedFields = [] } = live.metadata;
  const ours = ourFields(live);
  for (const { manager = '', fieldsV1 = {} } of managedFields.filter((entry) => !isOurApply(entry))) {
    for (const keys of leavesOf(fieldsV1)) {
      const [declared, there] = [pathFor(body, keys), pathFor(live, keys)];
      if (!declared || !there || nodeAt(ours, keys)) continue;
      if (canonicalJson(valueAt(body, declared)) !== canonicalJson(valueAt(live, there)))
        return { field: cut(formatPath(declared), 200), manager };
    }
  }
  return undefined;
}

/** The conflict after one more repair, or `last` if the repair must wait. Undefined if no other manager interferes. */
export function nextConflict(
  live: KubeObject,
  body: KubeObject,
  last: FieldConflict | undefined,
  now: number,
): FieldConflict | undefined {
  const other = otherManagerOf(live, body);
  if (!other) return undefined;
  if (last?.field !== other.field || last.manager !== other.manager || now - last.at > FIGHT.withinMs)
    return { ...other, repairs: 1, at: now };
  const pauseMs = Math.min(FIGHT.longestPauseMs, FIGHT.firstPauseMs * 2 ** (last.repairs - FIGHT.repairs));
  return last.repairs >= FIGHT.repairs && now < last.at + pauseMs
    ? last
    : { ...other, repairs: last.repairs + 1, at: now };
}

export function whyInConflict(contest: FieldConflict | undefined): string | undefined {
  if (!contest || contest.repairs < FIGHT.repairs) return undefined;
  const { manager, field } = contest;
  return `${manager} keeps changing ${field}, so it is repaired less and less often: take the field out of the declaration, or list it in annotation ${ANNOTATION.ignore}`;
}
