import type { Kyma, ObjectMeta } from '../api/generated/types.ts';
import { KYMA } from '../api/kinds.ts';
import { KLM_ANNOTATION, KLM_LABEL, KLM_MANAGER, MANAGED_BY_KYMA, RUNTIME_KYMA } from '../api/lifecycle-manager.ts';
import { ANNOTATION } from '../api/names.ts';
import { refOf, withMetadata } from '../api/object.ts';
import { canonicalJson } from '../base/hash.ts';
import { ifUnserved } from '../deploy/read.ts';
import type { Cluster } from '../kube/cluster.ts';
import { choiceOf, presumedChoice } from '../release/choice.ts';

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

/** Makes the runtime's Kyma from the last choice or, the first time, from the control plane's Kyma. */
export function createRuntimeKyma(runtime: Cluster, kyma: Kyma): Promise<Kyma> {
  const [choice, marks] = [choiceOf(kyma), marksFor(kyma)];
  const annotations = { ...marks.annotations, ...(choice && { [ANNOTATION.restored]: 'true' }) };
  const metadata = { ...RUNTIME_KYMA, ...marks, annotations };
  return runtime.create({ ...KYMA, metadata, spec: choice ?? presumedChoice(kyma) } as Kyma);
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
