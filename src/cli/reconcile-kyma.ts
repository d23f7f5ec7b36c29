import { conditionOf } from '../api/conditions.ts';
import type { Kyma } from '../api/generated/types.ts';
import { KYMA } from '../api/kinds.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import { refOf } from '../api/object.ts';
import { sleep, systemClock } from '../base/clock.ts';
import { durationMs } from '../base/duration.ts';
import { printable } from '../base/terminal.ts';
import type { Cluster } from '../kube/cluster.ts';
import { print, printJson } from '../process/output.ts';
import { CHOICE, isSelfService } from '../release/choice.ts';
import { isFrozen, isOurs } from '../release/management.ts';
import type { GlobalFlags } from './flags.ts';
import { throwMissing } from './missing.ts';

async function onceHandled(cluster: Cluster, kyma: Kyma, timeout: string): Promise<Kyma> {
  for (const deadline = Date.now() + durationMs(timeout); Date.now() < deadline; await sleep(systemClock, 100)) {
    const now = await cluster.get({ ...refOf(kyma), ...KYMA });
    const annotations = now?.metadata.annotations;
    // A request that has replaced this one is a later one, so its pass covers both.
    if (now && annotations?.[ANNOTATION.handledAt] === annotations?.[ANNOTATION.requestedAt]) return now;
  }
  throw new Error(`the request is made, but no pass finished within ${timeout}: is the agent running?`);
}

/** Has the agent read a self-service Kyma's runtime now. */
export async function readChoice(
  cluster: Cluster,
  flags: GlobalFlags & { timeout: string; wait: boolean },
  name: string,
): Promise<number> {
  const { namespace, timeout, wait, output } = flags;
  const kyma = (await cluster.get({ ...KYMA, namespace, name })) ?? throwMissing(KYMA, namespace, name);
  if (!isSelfService(kyma) || !isOurs(kyma) || isFrozen(kyma))
    throw new Error(
      `Sluice reads a choice only for a Kyma that it manages, that is not frozen, and that has label ${LABEL.selfService}=true`,
    );
  await cluster.patch(refOf(kyma), {
    metadata: { annotations: { [ANNOTATION.requestedAt]: new Date().toISOString() } },
  });
  const choice = wait ? conditionOf(await onceHandled(cluster, kyma, timeout), CHOICE) : undefined;
  if (output === 'json') printJson({ name, namespace, choice });
  if (choice && choice.status !== 'True') throw new Error(`Kyma ${name} (${choice.reason}): ${choice.message}`);
  if (output !== 'json') print(printable(`Kyma ${name}: ${choice?.message ?? 'a pass is requested'}`));
  return 0;
}
