import type { Component } from '../../api/conditions.ts';
import { ConditionError, failed, fine } from '../../api/conditions.ts';
import type { Kyma } from '../../api/generated/types.ts';
import { KYMA } from '../../api/kinds.ts';
import { ANNOTATION } from '../../api/names.ts';
import { refOf } from '../../api/object.ts';
import { listSome } from '../../base/text.ts';
import type { Fleet } from '../../fleet/caches.ts';
import type { Cluster } from '../../kube/cluster.ts';
import type { Outcome } from '../../kube/controller.ts';
import { REST } from '../../kube/controller.ts';
import { storedAs } from '../../release/annotations.ts';
import type { ChosenModule } from '../../release/choice.ts';
import { awaitsChoice, CHOICE, choiceInForce, isSelfService, presumedChoice } from '../../release/choice.ts';
import { isFrozen, isOurs } from '../../release/management.ts';
import { entriesOf, isManagedBySluice } from '../../release/manifest.ts';
import type { Menu, Refusal } from '../../release/self-service/request.ts';
import { judgeRequest, requestIn } from '../../release/self-service/request.ts';
import { addRunning, isJustRestored, signOff } from '../../self-service/runtime-kyma.ts';
import type { SelfServiceDeps } from './deps.ts';
import { annotate } from './deps.ts';

interface Accepted {
  live: Kyma;
  condition: Component;
  refusals: Refusal[];
}

export function runningOn({ manifests }: Fleet, kyma: Kyma): ChosenModule[] {
  return entriesOf(manifests.store.find(kyma.metadata.name).filter(isManagedBySluice));
}

function conditionOn(live: Kyma, refusals: Refusal[]): Component {
  if (refusals.length > 0)
    return failed(
      CHOICE,
      'Refused',
      listSome(
        refusals.map(({ message }) => message),
        5,
        '; ',
      ),
    );
  return isJustRestored(live)
    ? fine(
        CHOICE,
        'Restored',
        "the runtime's Kyma was deleted, and has been restored: to remove a module, take it out of spec.modules",
      )
    : fine(CHOICE, 'Accepted', "the runtime's Kyma is in force");
}

/** Records what the runtime's Kyma asks for, as far as it may have that. */
export async function acceptRequest(
  deps: Fleet,
  runtime: Cluster,
  kyma: Kyma,
  found: Kyma,
  menu: Menu,
): Promise<Accepted> {
  const running = runningOn(deps, kyma);
  const last = choiceInForce(kyma) ?? presumedChoice(kyma, running);
  try {
    const live = awaitsChoice(kyma) ? await addRunning(runtime, found, running) : found;
    const { choice, refusals } = judgeRequest(requestIn(live), last, menu);
    await annotate(deps, kyma, ANNOTATION.choice, storedAs(choice));
    return { live, refusals, condition: conditionOn(live, refusals) };
  } catch (error) {
    if (!(error instanceof ConditionError)) throw error;
    // With no choice on record nothing would be reconciled, so a customer could keep mandatory modules from their runtime.
    await annotate(deps, kyma, ANNOTATION.choice, storedAs(last));
    return {
      live: found,
      refusals: [],
      condition: failed(CHOICE, error.reason, `${error.message}; the last choice stays in force`),
    };
  }
}

/** The customer can write any name there, so the other Kyma must also lead to the same server. */
export async function refuseIfShared(
  { runtimes, cluster, namespace }: SelfServiceDeps,
  runtime: Cluster,
  other: string | undefined,
): Promise<void> {
  const theirs = other && (await runtimes.clientOf(other).catch(() => undefined));
  if (!other || !theirs || theirs.transport.server !== runtime.transport.server) return;
  const rival = await cluster.get({ ...KYMA, namespace, name: other });
  if (rival && (isSelfService(rival) || !isOurs(rival)))
    throw new ConditionError(
      'RuntimeShared',
      `Kyma ${other} already follows this runtime's Kyma: give each Kyma a runtime of its own`,
    );
}

/** For a Kyma that is not mirrored now. A freeze or a handback does not end self-service. */
export async function endIfOver(
  deps: SelfServiceDeps,
  key: string,
  kyma: Kyma | undefined,
  signal: AbortSignal,
): Promise<Outcome> {
  const [last, choice] = [deps.watches.get(key)?.kyma, kyma && choiceInForce(kyma)];
  const isTurnedOff = kyma && deps.shard.has(kyma) && isOurs(kyma) && !isSelfService(kyma);
  if (isTurnedOff && choice) await annotate(deps, kyma, ANNOTATION.choice, storedAs({ ...choice, isEnded: true }));
  // A shard's cache also loses a Kyma that has only moved.
  const isGone = !kyma && last && !(await deps.cluster.getMetadata(refOf(last)));
  deps.watches.delete(key);
  if (!last || !(isGone || (isTurnedOff && !isFrozen(kyma)))) return REST;
  // The runtime is often gone as well.
  await deps.runtimes
    .clientOf(last.metadata.name)
    .then((runtime) => signOff(runtime.until(signal), last, deps.clock.now()))
    .catch(() => {});
  return REST;
}
