import { statusText } from '../../api/conditions.ts';
import type { Kyma } from '../../api/generated/types.ts';
import { ANNOTATION } from '../../api/names.ts';
import { isDeleting, refOf } from '../../api/object.ts';
import { canonicalJson, hashOf } from '../../base/hash.ts';
import { cut, messageOf, sortedBy } from '../../base/text.ts';
import type { Fleet } from '../../fleet/caches.ts';
import { storedAs } from '../../release/annotations.ts';
import type { ManagementRecord, Transfer, TransferComparison } from '../../release/management.ts';
import { comparisonOn, whyStopped } from '../../release/management.ts';
import type { TransferDeps } from '../../transfer/changes.ts';
import { isDelete } from '../../transfer/changes.ts';

export interface TakeoverDeps extends TransferDeps {
  /** `--replace-lifecycle-manager`. */
  replacesTheirs: boolean;
}

/** A null removes a label or an annotation. */
interface Edit {
  labels?: Record<string, string | null>;
  annotations?: Record<string, string | null>;
  add?: string;
  remove?: string;
}

/** One write to a Kyma's metadata, which fails if the Kyma has changed. Resolves to the Kyma as stored. */
export async function edit(
  { cluster, kymas }: Fleet,
  kyma: Kyma,
  { labels, annotations, add, remove }: Edit,
): Promise<Kyma> {
  const { resourceVersion, finalizers: before = [] } = kyma.metadata;
  // An object that is being deleted can get no new finalizer.
  const finalizers = [
    ...new Set([...before.filter((name) => name !== remove), ...(add && !isDeleting(kyma) ? [add] : [])]),
  ];
  const isSame = (wanted: Edit['labels'], live: Record<string, string> = {}): boolean =>
    Object.entries(wanted ?? {}).every(([name, value]) => (live[name] ?? null) === value);
  if (
    finalizers.join() === before.join() &&
    isSame(labels, kyma.metadata.labels) &&
    isSame(annotations, kyma.metadata.annotations)
  )
    return kyma;
  const written = cluster.patch<Kyma>(refOf(kyma), { metadata: { resourceVersion, labels, annotations, finalizers } });
  await kymas.track(written);
  return written;
}

export function inState(record: ManagementRecord): Record<string, string> {
  return { [ANNOTATION.management]: storedAs(record) };
}

/** What a request leaves on the Kyma until its transfer begins. */
export const NO_REQUEST = { [ANNOTATION.comparison]: null, [ANNOTATION.approved]: null, [ANNOTATION.shown]: null };

/** An object's annotations may have 256 KiB in all. */
const [MAX_SHOWN, MAX_LINE] = [200, 400];

export function comparisonOf(
  outcome: { changes: string[] } | { error: unknown },
  request: string | undefined,
): TransferComparison {
  if ('error' in outcome) return { request, changes: [], total: 0, error: statusText(messageOf(outcome.error)) };
  const changes = sortedBy(outcome.changes, (change) => `${isDelete(change) ? 0 : 1}${change}`);
  const id = changes.length > 0 ? hashOf(changes).slice(0, 12) : undefined;
  return {
    request,
    id,
    total: changes.length,
    deletes: changes.filter(isDelete).length,
    changes: changes.slice(0, MAX_SHOWN).map((change) => cut(statusText(change), MAX_LINE)),
  };
}

export function requestOn({ metadata }: Kyma): string | undefined {
  return metadata.annotations?.[ANNOTATION.requestedAt];
}

/** Says why a transfer does not go ahead: on the Kyma, whose status may be lifecycle-manager's, and in an Event. */
export async function reportStop(
  deps: Fleet,
  kyma: Kyma,
  transfer: Transfer,
  comparison: TransferComparison,
): Promise<void> {
  if (canonicalJson(comparisonOn(kyma)) === canonicalJson(comparison)) return;
  await edit(deps, kyma, { annotations: { [ANNOTATION.comparison]: storedAs(comparison) } });
  await deps.reporter.event(
    kyma,
    'Warning',
    transfer === 'takeover' ? 'TakeoverStopped' : 'HandbackStopped',
    whyStopped(transfer, comparison),
  );
}
