import { conditionsFor, failed } from '../api/conditions.ts';
import type { Kyma, ObjectMeta } from '../api/generated/types.ts';
import { KYMA } from '../api/kinds.ts';
import { KLM_ANNOTATION, KLM_LABEL, KLM_MANAGER, MANAGED_BY_KYMA, RUNTIME_KYMA } from '../api/lifecycle-manager.ts';
import { ANNOTATION } from '../api/names.ts';
import { refOf, withMetadata } from '../api/object.ts';
import { namesOf } from '../base/collections.ts';
import { canonicalJson } from '../base/hash.ts';
import { ifUnserved } from '../deploy/read.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Choice, ChosenModule } from '../release/choice.ts';
import { CHOICE, choiceInForce } from '../release/choice.ts';
import { requestIn } from '../release/self-service/request.ts';

const COPIED_LABELS = ['runtime-id', 'global-account-id', 'subaccount-id'].map((name) => `kyma-project.io/${name}`);

/** Undefined if the runtime lacks the Kyma, or its CRD. */
export function readRuntimeKyma(runtime: Cluster): Promise<Kyma | undefined> {
  return runtime.get({ ...KYMA, ...RUNTIME_KYMA }).catch(ifUnserved);
}

function marksFor({ metadata }: Kyma): Required<Pick<ObjectMeta, 'labels' | 'annotations'>> {
  const copied = Object.entries(metadata.labels ?? {}).filter(([name]) => COPIED_LABELS.includes(name));
  return {
    labels: { ...Object.fromEntries(copied), ...MANAGED_BY_KYMA, [KLM_LABEL.watchedBy]: 'kyma' },
    annotations: { [KLM_ANNOTATION.ownedBy]: `${metadata.namespace}/${metadata.name}` },
  };
}

/** Makes the runtime's Kyma from the last choice or, the first time, from what is `presumed`. */
export function createRuntimeKyma(runtime: Cluster, kyma: Kyma, presumed: Choice): Promise<Kyma> {
  const [choice, marks] = [choiceInForce(kyma), marksFor(kyma)];
  const annotations = { ...marks.annotations, ...(choice && { [ANNOTATION.restored]: 'true' }) };
  return runtime.create({
    ...KYMA,
    metadata: { ...RUNTIME_KYMA, ...marks, annotations },
    spec: choice ?? presumed,
  } as Kyma);
}

/**
 * Adds the modules that run to a Kyma that lacks them. That Kyma was there before self-service began, so their absence
 * is no request to uninstall them.
 */
export async function addRunning(runtime: Cluster, live: Kyma, running: ChosenModule[]): Promise<Kyma> {
  const { channel, modules } = requestIn(live);
  const missing = running.filter(({ name }) => !namesOf(modules).includes(name));
  if (missing.length === 0) return live;
  const added = missing.map((entry) => (entry.channel === channel ? { ...entry, channel: undefined } : entry));
  const patch = {
    metadata: { resourceVersion: live.metadata.resourceVersion },
    spec: { modules: [...(live.spec?.modules ?? []), ...added] },
  };
  return runtime.patch<Kyma>(refOf(live), patch);
}

/** The name of the control plane's Kyma that last wrote this one, if that is another than `kyma`. */
export function otherOwnerOf(live: Kyma, { metadata }: Kyma): string | undefined {
  const [namespace, name = ''] = (live.metadata.annotations?.[KLM_ANNOTATION.ownedBy] ?? '').split('/');
  return namespace === metadata.namespace && name !== metadata.name ? name : undefined;
}

/** Tells the customer that their Kyma is no longer followed, since its status would otherwise say Ready for good. */
export async function signOff(runtime: Cluster, kyma: Kyma, now: number): Promise<void> {
  const live = await readRuntimeKyma(runtime);
  if (!live || otherOwnerOf(live, kyma)) return;
  const ended = failed(CHOICE, 'Ended', 'self-service has ended, so this Kyma has no effect');
  const status = { state: 'Unmanaged', conditions: conditionsFor(live, [ended], now) };
  await runtime.patch(refOf(live), [{ op: 'add', path: '/status', value: status }], 'status');
}

/** Whether the Kyma is as it was restored, so that its customer may wonder why it is back. */
export function isJustRestored({ metadata }: Kyma): boolean {
  return metadata.annotations?.[ANNOTATION.restored] !== undefined && metadata.generation === 1;
}

/** Writes the labels and the status, where they differ. */
export async function updateRuntimeKyma(
  runtime: Cluster,
  live: Kyma,
  kyma: Kyma,
  status: Kyma['status'],
): Promise<void> {
  const marks = marksFor(kyma);
  if (canonicalJson(withMetadata(live, marks).metadata) !== canonicalJson(live.metadata))
    await runtime.patch(refOf(live), { metadata: marks }, undefined, KLM_MANAGER.context);
  if (canonicalJson(status) !== canonicalJson(live.status))
    await runtime.patch(refOf(live), [{ op: 'add', path: '/status', value: status }], 'status');
}
