import type { Kyma } from '../api/generated/types.ts';
import { ANNOTATION } from '../api/names.ts';
import type { DeployOptions } from '../deploy/deployment.ts';
import { nodeAt, ourFields } from '../deploy/fields.ts';
import type { Inventory } from '../deploy/inventory.ts';
import { commitNotes } from '../release/commits.ts';
import type { Commit } from '../sources/git/objects.ts';
import { recordIn, type SyncRecord } from './record.ts';

/** What has changed the objects since `last` was applied: this commit if it directly follows, or else a range. */
function commitsSince(last: string | undefined, { id, raw }: Commit): string | undefined {
  const parent = /^tree \w+\nparent (\w+)/.exec(raw.toString('latin1'))?.[1];
  if (parent === last) return id;
  return last && last !== id ? `${last.slice(0, 12)}..${id.slice(0, 12)}` : undefined;
}

function wasApplied(live: Kyma, name: string): boolean {
  return nodeAt(ourFields(live), ['f:spec', 'f:modules', `k:${JSON.stringify({ name })}`]) !== undefined;
}

/** Notes on each release and Kyma that this commit changes which commit asked for the change. */
export function notingCommit(
  inventory: Inventory<SyncRecord>,
  applied: Commit,
  now: number,
): DeployOptions['annotate'] {
  const since = commitsSince(recordIn(inventory).history[0]?.revision, applied);
  return ({ id, object, hash }, live) => {
    const written = inventory.entries.get(id)?.hash;
    // Without the live object, nothing tells which part of a known object the commit has changed.
    const isChange = written !== hash && (live !== undefined || written === undefined);
    const notes = commitNotes({ declared: object, live, commit: isChange ? since : undefined, now, wasApplied });
    return notes ? { [ANNOTATION.commits]: notes } : undefined;
  };
}
