import type { Component } from '../../api/conditions.ts';
import { ConditionError, conditionOf, conditionsFor, failed } from '../../api/conditions.ts';
import type { Condition, Kyma, Manifest } from '../../api/generated/types.ts';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import { isDeleting, keyOf, refOf } from '../../api/object.ts';
import { jitter } from '../../base/backoff.ts';
import { withTimeout } from '../../base/clock.ts';
import { remember } from '../../base/collections.ts';
import { messageOf } from '../../base/text.ts';
import type { Fleet } from '../../fleet/caches.ts';
import { shopOf } from '../../fleet/caches.ts';
import { runtimeReason } from '../../fleet/runtimes.ts';
import type { Outcome } from '../../kube/controller.ts';
import { RETRY } from '../../kube/controller.ts';
import { hasCode } from '../../kube/errors.ts';
import { refuseNewerRecords } from '../../release/annotations.ts';
import { CHOICE, presumedChoice } from '../../release/choice.ts';
import { installedIn, isManagedBySluice, isRemote } from '../../release/manifest.ts';
import { menuFor, offersFor } from '../../release/self-service/offers.ts';
import type { Refusal } from '../../release/self-service/request.ts';
import { runtimeStatus } from '../../release/self-service/status.ts';
import { RuntimeMirror } from '../../self-service/mirror.ts';
import {
  createRuntimeKyma,
  otherOwnerOf,
  readRuntimeKyma,
  updateRuntimeKyma,
} from '../../self-service/runtime-kyma.ts';
import { acceptRequest, endIfOver, refuseIfShared, runningOn } from './choice.ts';
import type { SelfServiceDeps, Watch } from './deps.ts';
import { annotate, isMirrored } from './deps.ts';

const PASS_MS = 2 * 60_000;

/** The Kyma with these conditions. It is the same object if none of them is new. */
function withConditions(kyma: Kyma, components: Component[], now: number): Kyma {
  const isNew = ({ type, status, reason, message }: Condition): boolean => {
    const before = conditionOf(kyma, type);
    return before?.status !== status || before.reason !== reason || before.message !== message;
  };
  const changed = conditionsFor(kyma, components, now).slice(0, -1).filter(isNew);
  const others = kyma.status?.conditions?.filter(({ type }) => !changed.some((one) => one.type === type)) ?? [];
  return changed.length === 0 ? kyma : { ...kyma, status: { ...kyma.status, conditions: [...others, ...changed] } };
}

/** The kyma controller writes the rest of the status, hence the precondition. Nothing is written if `show` fails. */
async function report(
  deps: Fleet,
  key: string,
  components: Component[],
  show?: (kyma: Kyma) => Promise<void>,
): Promise<void> {
  const [seen, now] = [deps.kymas.store.get(key), deps.clock.now()];
  if (seen) await show?.(withConditions(seen, components, now));
  const kyma = deps.kymas.store.get(key);
  const next = kyma && withConditions(kyma, components, now);
  if (!next || next === kyma) return;
  const patch = {
    metadata: { resourceVersion: next.metadata.resourceVersion },
    status: { conditions: next.status?.conditions },
  };
  await deps.kymas.track(deps.cluster.patch<Kyma>(refOf(next), patch, 'status'));
}

async function exchange(
  deps: SelfServiceDeps,
  kyma: Kyma,
  watch: Watch,
  isPoll: boolean,
  signal: AbortSignal,
): Promise<void> {
  const { name } = kyma.metadata;
  if (!isRemote(kyma))
    throw new ConditionError('LocalRuntime', `self-service needs a runtime of its own: remove label ${LABEL.runtime}`);
  const runtime = (await deps.runtimes.clientOf(name)).until(signal);
  const found = await readRuntimeKyma(runtime);
  const manifests = (): Manifest[] => deps.manifests.store.find(name).filter(isManagedBySluice);
  const show = (live: Kyma, now: Kyma, refusals: Refusal[]): Promise<void> =>
    updateRuntimeKyma(runtime, live, now, runtimeStatus(now, manifests(), deps.catalogue, refusals));
  await refuseIfShared(deps, runtime, found && otherOwnerOf(found, kyma));
  // The customer sees their modules go, and has no more say.
  if (isDeleting(kyma)) return found && show(found, kyma, []);
  await Promise.all(deps.releases.store.all().map((release) => deps.freshPolicies.pendingFor(release)));
  const [installed, shop] = [installedIn(manifests()), shopOf(deps)];
  const [shown, menu] = [offersFor(kyma, installed, shop), menuFor(kyma, installed, shop)];
  const accepted = found && (await acceptRequest(deps, runtime, kyma, found, menu));
  if (!found) watch.mirror.distrust();
  const conditions = await watch.mirror.sync(runtime, [...deps.parts, ...deps.copies.partsFor(shown)], isPoll);
  const obstacle = !found && conditions.find(({ type, status }) => type === 'CRDsSync' && status === 'False');
  if (obstacle) throw new ConditionError(obstacle.reason, obstacle.message);
  const create = (): Promise<Kyma> => createRuntimeKyma(runtime, kyma, presumedChoice(kyma, runningOn(deps, kyma)));
  const { live, condition, refusals } = accepted ?? (await acceptRequest(deps, runtime, kyma, await create(), menu));
  await report(deps, keyOf(kyma), [condition, ...conditions], (now) => show(live, now, refusals));
}

export async function reconcileSelfService(deps: SelfServiceDeps, key: string, signal: AbortSignal): Promise<Outcome> {
  const kyma = deps.kymas.store.get(key);
  if (!kyma || !isMirrored(deps, kyma)) return endIfOver(deps, key, kyma, signal);
  refuseNewerRecords(kyma);
  const [now, access] = [deps.clock.now(), deps.runtimes.accessOf(kyma.metadata.name)];
  if (deps.watches.get(key)?.access !== access) deps.watches.delete(key);
  const watch = remember(deps.watches, key, () => ({ mirror: new RuntimeMirror(), nextPollAt: now, access, kyma }));
  watch.kyma = kyma;
  const isPoll = now >= watch.nextPollAt;
  if (isPoll) watch.nextPollAt = now + jitter(deps.intervalMs);
  const request = kyma.metadata.annotations?.[ANNOTATION.requestedAt];
  if (request !== kyma.metadata.annotations?.[ANNOTATION.handledAt]) watch.mirror.distrust();
  const isDone = await withTimeout(PASS_MS, '2 min', signal, (until) =>
    exchange(deps, kyma, watch, isPoll, until),
  ).then(
    () => true,
    async (error: unknown) => {
      if (signal.aborted || hasCode(error, 409)) throw error;
      await report(deps, key, [failed(CHOICE, runtimeReason(error), messageOf(error))]);
      return false;
    },
  );
  await annotate(deps, kyma, ANNOTATION.handledAt, request);
  return isDone ? { next: 'check', afterMs: Math.max(0, watch.nextPollAt - deps.clock.now()) + 1 } : RETRY;
}
