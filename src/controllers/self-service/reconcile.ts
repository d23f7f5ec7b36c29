import type { Component } from '../../api/conditions.ts';
import { ConditionError, conditionOf, conditionsFor, failed, fine } from '../../api/conditions.ts';
import type { Condition, Kyma, Manifest } from '../../api/generated/types.ts';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import { isDeleting, refOf } from '../../api/object.ts';
import { jitter } from '../../base/backoff.ts';
import { withTimeout } from '../../base/clock.ts';
import { remember } from '../../base/collections.ts';
import { listSome, messageOf } from '../../base/text.ts';
import type { Fleet } from '../../fleet/caches.ts';
import { installedIn, shopOf } from '../../fleet/caches.ts';
import { type Runtimes, runtimeReason } from '../../fleet/runtimes.ts';
import type { Outcome } from '../../kube/controller.ts';
import { REST, RETRY } from '../../kube/controller.ts';
import { hasCode } from '../../kube/errors.ts';
import { keyOf } from '../../kube/store.ts';
import { refuseNewerRecords, storedAs } from '../../release/annotations.ts';
import { awaitsChoice, CHOICE, choiceOf, isSelfService, presumedChoice } from '../../release/choice.ts';
import { isFrozen, isOurs } from '../../release/management.ts';
import { isManagedBySluice, isRemote } from '../../release/manifest.ts';
import { menuOf, offersFor } from '../../release/self-service/offers.ts';
import type { Menu, Refusal } from '../../release/self-service/request.ts';
import { judgeRequest, requestIn } from '../../release/self-service/request.ts';
import { runtimeStatus } from '../../release/self-service/status.ts';
import { RuntimeMirror } from '../../self-service/mirror.ts';
import type { CatalogueCopies, Part } from '../../self-service/parts.ts';
import {
  createRuntimeKyma,
  isJustRestored,
  readRuntimeKyma,
  updateRuntimeKyma,
} from '../../self-service/runtime-kyma.ts';

/** What the agent remembers of one runtime. Losing it costs one read of each part. */
interface Watch {
  mirror: RuntimeMirror;
  nextPollAt: number;
  /** The Secret's revision. Another one may lead to another cluster. */
  access: string;
}

export interface SelfServiceDeps extends Fleet {
  runtimes: Runtimes;
  parts: Part[];
  copies: CatalogueCopies;
  watches: Map<string, Watch>;
  intervalMs: number;
}

const PASS_MS = 2 * 60_000;

export function isMirrored({ shard }: Fleet, kyma: Kyma | undefined): kyma is Kyma {
  return kyma !== undefined && shard.has(kyma) && isSelfService(kyma) && isOurs(kyma) && !isFrozen(kyma);
}

async function annotate({ cluster, kymas }: Fleet, kyma: Kyma, name: string, value: string | undefined): Promise<Kyma> {
  if (value === undefined || kyma.metadata.annotations?.[name] === value) return kyma;
  return kymas.track(
    cluster.patch<Kyma>(refOf(kyma), { metadata: { uid: kyma.metadata.uid, annotations: { [name]: value } } }),
  );
}

/** Changes only these conditions. The kyma controller writes the rest of the status, hence the precondition. */
async function report(deps: Fleet, key: string, components: Component[]): Promise<Kyma | undefined> {
  const kyma = deps.kymas.store.get(key);
  const isNew = ({ type, status, reason, message }: Condition): boolean => {
    const before = kyma && conditionOf(kyma, type);
    return before?.status !== status || before.reason !== reason || before.message !== message;
  };
  const changed = kyma ? conditionsFor(kyma, components, deps.clock.now()).slice(0, -1).filter(isNew) : [];
  if (!kyma || changed.length === 0) return kyma;
  const others = kyma.status?.conditions?.filter(({ type }) => !changed.some((one) => one.type === type)) ?? [];
  const patch = {
    metadata: { resourceVersion: kyma.metadata.resourceVersion },
    status: { conditions: [...others, ...changed] },
  };
  return deps.kymas.track(deps.cluster.patch<Kyma>(refOf(kyma), patch, 'status'));
}

/** Records what the runtime's Kyma asks for, as far as it may have that. */
async function acceptRequest(
  deps: Fleet,
  kyma: Kyma,
  live: Kyma,
  menu: Menu,
): Promise<{ condition: Component; refusals: Refusal[] }> {
  try {
    const { choice, refusals } = judgeRequest(requestIn(live), choiceOf(kyma) ?? presumedChoice(kyma), menu);
    await annotate(deps, kyma, ANNOTATION.choice, storedAs(choice));
    if (refusals.length > 0)
      return {
        refusals,
        condition: failed(
          CHOICE,
          'Refused',
          listSome(
            refusals.map(({ message }) => message),
            5,
            '; ',
          ),
        ),
      };
    const restored =
      "the runtime's Kyma was deleted, and has been restored: to remove a module, take it out of spec.modules";
    return {
      refusals,
      condition: isJustRestored(live)
        ? fine(CHOICE, 'Restored', restored)
        : fine(CHOICE, 'Accepted', "the runtime's Kyma is in force"),
    };
  } catch (error) {
    if (!(error instanceof ConditionError)) throw error;
    // With no choice on record nothing would be reconciled, so a customer could keep mandatory modules from their runtime.
    if (awaitsChoice(kyma)) await annotate(deps, kyma, ANNOTATION.choice, storedAs(presumedChoice(kyma)));
    return { refusals: [], condition: failed(CHOICE, error.reason, error.message) };
  }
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
  // The customer sees their modules go, and has no more say.
  if (isDeleting(kyma)) return found && show(found, kyma, []);
  await Promise.all(deps.releases.store.all().map((release) => deps.freshPolicies.pendingFor(release)));
  const shown = offersFor(kyma, installedIn(manifests()), shopOf(deps));
  const menu = menuOf(shown, deps.catalogue);
  const accepted = found && (await acceptRequest(deps, kyma, found, menu));
  if (!found) watch.mirror.distrust();
  const conditions = await watch.mirror.sync(runtime, [...deps.parts, ...deps.copies.partsFor(shown)], isPoll);
  const obstacle = !found && conditions.find(({ type, status }) => type === 'CRDsSync' && status === 'False');
  if (obstacle) throw new ConditionError(obstacle.reason, obstacle.message);
  const live = found ?? (await createRuntimeKyma(runtime, kyma));
  const { condition, refusals } = accepted ?? (await acceptRequest(deps, kyma, live, menu));
  const reported = await report(deps, keyOf(kyma), [condition, ...conditions]);
  if (reported) await show(live, reported, refusals);
}

export async function reconcileSelfService(deps: SelfServiceDeps, key: string, signal: AbortSignal): Promise<Outcome> {
  const kyma = deps.kymas.store.get(key);
  if (!isMirrored(deps, kyma)) {
    deps.watches.delete(key);
    return REST;
  }
  refuseNewerRecords(kyma);
  const [now, access] = [deps.clock.now(), deps.runtimes.accessOf(kyma.metadata.name)];
  if (deps.watches.get(key)?.access !== access) deps.watches.delete(key);
  const watch = remember(deps.watches, key, () => ({ mirror: new RuntimeMirror(), nextPollAt: now, access }));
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
