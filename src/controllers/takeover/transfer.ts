import type { Kyma } from '../../api/generated/types.ts';
import { KYMA } from '../../api/kinds.ts';
import { ANNOTATION } from '../../api/names.ts';
import { isDeleting, refOf } from '../../api/object.ts';
import { jitter } from '../../base/backoff.ts';
import { sleep } from '../../base/clock.ts';
import { hashOf } from '../../base/hash.ts';
import type { Outcome } from '../../kube/controller.ts';
import { REST, RETRY } from '../../kube/controller.ts';
import { ApiError, isTransient } from '../../kube/errors.ts';
import type { TransferComparison } from '../../release/management.ts';
import {
  asksForSluice,
  comparisonOn,
  managementOf,
  managementRecordOf,
  requestedTransfer,
} from '../../release/management.ts';
import type { TakeoverDeps } from './record.ts';
import { comparisonOf, edit, inState, reportStop, requestOn } from './record.ts';
import type { Direction } from './steps.ts';

/** The passes that the old manager has under way get as long to end as our own look at the runtime took, within these. */
const SETTLE_MS = { least: 2000, most: 30_000 };

/** Nobody manages the Kyma meanwhile, so a transfer that keeps failing is called off after this long. */
const PATIENCE_MS = 60_000;

const RECHECK_MS = 5 * 60_000;

/** With lifecycle-manager off, a Kyma that is being deleted is taken over as it is, only to be uninstalled. */
function isGoingAnyway({ replacesTheirs }: TakeoverDeps, kyma: Kyma): boolean {
  return replacesTheirs && isDeleting(kyma);
}

async function callOff(
  deps: TakeoverDeps,
  kyma: Kyma,
  direction: Direction,
  why?: TransferComparison,
): Promise<Outcome> {
  const back = await direction.callOff(deps, kyma);
  if (why) await reportStop(deps, back, direction.name, why);
  return REST;
}

/** The Kyma as it is now, since the stopped manager may have written it once more. */
async function reread({ cluster }: TakeoverDeps, kyma: Kyma): Promise<Kyma> {
  const now = await cluster.get({ ...refOf(kyma), ...KYMA });
  if (now?.metadata.uid === kyma.metadata.uid && now && managementOf(now) === managementOf(kyma)) return now;
  throw new ApiError(409, `Kyma ${kyma.metadata.name} has just changed: try again`);
}

/** Carries a transfer that has begun to its end, or calls it off. */
export async function carryOn(
  deps: TakeoverDeps,
  begun: Kyma,
  direction: Direction,
  comparedInMs = 0,
): Promise<Outcome> {
  const { since = 0, approved = [], isCommitted } = managementRecordOf(begun) ?? {};
  if (isCommitted) return direction.finish(deps, begun).then(() => REST);
  await direction.halt?.(deps, begun);
  await sleep(deps.clock, Math.min(SETTLE_MS.most, Math.max(SETTLE_MS.least, comparedInMs)), deps.signal);
  const kyma = await reread(deps, begun);
  const isWithdrawn = asksForSluice(kyma) !== (direction.name === 'takeover');
  if (isWithdrawn || (isDeleting(kyma) && !isGoingAnyway(deps, kyma))) return callOff(deps, kyma, direction);
  let annotations: Record<string, string>;
  try {
    await direction.halt?.(deps, kyma);
    const { changes, prepare } = await direction.compare(deps, kyma);
    const isApproved = isGoingAnyway(deps, kyma) || changes.every((change) => approved.includes(hashOf(change)));
    if (!isApproved) return await callOff(deps, kyma, direction, comparisonOf({ changes }, requestOn(kyma)));
    annotations = await prepare();
  } catch (error) {
    if (deps.signal.aborted || (isTransient(error) && deps.clock.now() - since < PATIENCE_MS)) throw error;
    const why = { ...comparisonOf({ error }, requestOn(kyma)), notBefore: deps.clock.now() + RECHECK_MS };
    return callOff(deps, await reread(deps, kyma), direction, why);
  }
  const record = inState({ state: direction.state, since, isCommitted: true });
  await direction.finish(
    deps,
    await edit(deps, await reread(deps, kyma), { annotations: { ...annotations, ...record } }),
  );
  return REST;
}

/** Compares, with the old manager still in charge, and begins the transfer if nothing stands against it. */
export async function attemptTransfer(deps: TakeoverDeps, kyma: Kyma, direction: Direction): Promise<Outcome> {
  const [request, last, now] = [requestOn(kyma), comparisonOn(kyma), deps.clock.now()];
  if (last?.request === request && last?.notBefore && last.notBefore > now)
    return { next: 'check', afterMs: last.notBefore - now };
  const outcome = await direction.compare(deps, kyma).catch((error: unknown) => ({ error }));
  deps.signal.throwIfAborted();
  const [comparison, current] = [comparisonOf(outcome, request), await reread(deps, kyma)];
  const isApproved = !comparison.id || comparison.id === current.metadata.annotations?.[ANNOTATION.approved];
  if ('error' in outcome || !(isApproved || isGoingAnyway(deps, kyma))) {
    await reportStop(deps, current, direction.name, comparison);
    // The changes may only be what the old manager is still busy with.
    const isBusy = [kyma, current].some(({ status }) => (status?.state || 'Processing') === 'Processing');
    return 'error' in outcome || isBusy ? RETRY : { next: 'check', afterMs: jitter(RECHECK_MS) };
  }
  if (requestedTransfer(current) !== direction.name) return REST;
  const record = { state: direction.state, since: deps.clock.now(), approved: outcome.changes.map(hashOf) };
  return carryOn(deps, await direction.begin(deps, current, record), direction, record.since - now);
}
