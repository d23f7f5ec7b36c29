import { isKind } from '../api/builtin.ts';
import type { ManagedFieldsEntry } from '../api/generated/types.ts';
import { RELEASE } from '../api/kinds.ts';
import { ANNOTATION, FIELD_MANAGER } from '../api/names.ts';
import { type KubeObject, refOf } from '../api/object.ts';
import { type FieldSet, unionOf } from '../crd/field-set.ts';
import type { Cluster } from '../kube/cluster.ts';
import { hasCode } from '../kube/errors.ts';
import { isOurApply } from './live.ts';

/** The field managers of kubectl, Argo CD and Flux. What `kubectl rollout restart` set stays, or pods would restart again. */
const EARLIER_TOOLS = /^(kubectl(?!-rollout)(-.*)?|before-first-apply|argocd(-.*)?|kustomize-controller)$/;

/** What protects an object, or ties it to another, outlives its adoption. */
const GUARDS = new Set([`f:${ANNOTATION.prune}`, 'f:finalizers', 'f:ownerReferences']);

function withoutGuards(fields: FieldSet): FieldSet {
  const metadata = JSON.stringify(fields['f:metadata'] ?? {}, (key, value) => (GUARDS.has(key) ? undefined : value));
  return { ...fields, 'f:metadata': JSON.parse(metadata) };
}

/** Makes the fields of earlier tools ours, so that the next apply removes those that are not declared. False if there are none. */
async function takeFields(cluster: Cluster, live: KubeObject): Promise<boolean> {
  const { managedFields = [], resourceVersion } = live.metadata;
  const isEarlier = ({ manager = '', subresource }: ManagedFieldsEntry): boolean =>
    !subresource && EARLIER_TOOLS.test(manager);
  if (!managedFields.some(isEarlier)) return false;
  const taken = managedFields.filter((entry) => isEarlier(entry) || isOurApply(entry));
  const fieldsV1 = withoutGuards(taken.map((entry) => entry.fieldsV1 ?? {}).reduce(unionOf));
  const ours = {
    manager: FIELD_MANAGER,
    operation: 'Apply',
    apiVersion: live.apiVersion,
    time: taken[0]?.time,
    fieldsType: 'FieldsV1',
    fieldsV1,
  };
  await cluster.patch(refOf(live), {
    metadata: { resourceVersion, managedFields: [ours, ...managedFields.filter((entry) => !taken.includes(entry))] },
  });
  return true;
}

/** Applies an object that another tool may have applied before. A new object costs no extra request. */
export async function adopt(
  cluster: Cluster,
  object: KubeObject,
  apply: () => Promise<KubeObject>,
): Promise<KubeObject> {
  const written = await apply().catch(async (error: unknown) => {
    // The old fields and the new ones together may be invalid, though each set alone is fine.
    const live = hasCode(error, 422) && (await cluster.getMetadata(refOf(object)));
    if (!live || !(await takeFields(cluster, live))) throw error;
    return apply();
  });
  return (await takeFields(cluster, written)) ? apply() : written;
}

/** Git owns all of a release's channels, but an apply leaves those that someone else has added. */
export async function withoutForeignChannels(
  cluster: Cluster,
  declared: KubeObject,
  written: KubeObject,
): Promise<KubeObject> {
  if (!isKind(declared, RELEASE) || !isKind(written, RELEASE)) return written;
  const channels = declared.spec?.channels;
  if (!channels || written.spec?.channels?.length === channels.length) return written;
  return cluster.patch(refOf(written), {
    metadata: { resourceVersion: written.metadata.resourceVersion },
    spec: { channels },
  });
}
