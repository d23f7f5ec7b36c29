import { fine } from '../api/conditions.ts';
import type { Kyma, Manifest, ManifestSpec } from '../api/generated/types.ts';
import { KYMA, MANIFEST } from '../api/kinds.ts';
import { KLM, KLM_ANNOTATION, KLM_MANAGER } from '../api/lifecycle-manager.ts';
import { ANNOTATION, LABEL, MODULE_NAMESPACE } from '../api/names.ts';
import type { ObjectRef } from '../api/object.ts';
import { groupOf, refOf, withMetadata } from '../api/object.ts';
import { valueAt, withValue } from '../base/fields.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Context } from '../kube/context.ts';
import type { ModuleContent } from '../modules/content.ts';
import { MANDATORY } from '../release/channels.ts';
import { installedBy, kymaNameOf, moduleNameOf } from '../release/manifest.ts';
import { timestamp } from '../release/rollout/model.ts';
import type { ManifestSource } from '../release/source.ts';
import { declaredDefault } from '../release/source.ts';
import { parseRegistry } from '../sources/oci/address.ts';
import type { TransferDeps } from './changes.ts';

// What lifecycle-manager must find on the control plane to carry on with a Kyma. It empties a field by leaving it out of
// an apply, so each field is applied under the name that it uses itself.

/** Our Manifest, changed to give what lifecycle-manager would apply for the same version. */
export type Rendered = Manifest & { source: ManifestSource & { labelAs: string } };

function theirSpec({ contents, catalogue }: TransferDeps, rendered: Rendered, content: ModuleContent): ManifestSpec {
  const { version, manager, customResourcePolicy } = rendered.spec ?? {};
  const registry = contents.ocm && parseRegistry(contents.ocm.registry);
  const layer = registry && { ref: content.digest, repo: [registry.host, registry.prefix].filter(Boolean).join('/') };
  const name = catalogue.release(moduleNameOf(rendered))?.spec?.ocmComponentName;
  const [declared, place] = [declaredDefault(rendered), ['metadata', 'namespace']];
  return {
    // With no version, lifecycle-manager writes the whole spec anew, as it must where the layer is not known.
    version: layer && version,
    remote: false,
    install: {
      name: 'raw-manifest',
      source: { name, type: content.mediaType === 'application/x-tar' ? 'oci-dir' : 'oci-ref', ...layer },
    },
    localizedImages: content.images?.length ? content.images : undefined,
    resource: declared.kind ? withValue(declared, place, valueAt(declared, place) || MODULE_NAMESPACE) : undefined,
    ...{ manager, customResourcePolicy },
  };
}

/** lifecycle-manager sets these conditions only when a Manifest's state changes. */
function theirManifestStatus(
  { status }: Manifest,
  refs: ObjectRef[],
  hasDefault: boolean,
  now: number,
): Manifest['status'] {
  const reasons = [
    ['Resources', 'ResourcesAvailable'],
    ...(status?.state === 'Ready' ? [['Installation', 'Ready']] : []),
    ...(hasDefault ? [['ModuleCR', 'ModuleCRCreated']] : []),
  ];
  return {
    state: status?.state ?? 'Processing',
    conditions: reasons.map(([type = '', reason = '']) => ({
      ...fine(type, reason, 'handed back by Sluice'),
      lastTransitionTime: timestamp(now),
    })),
    synced: refs.map(({ apiVersion, kind, namespace = '', name }) => ({
      group: groupOf(apiVersion),
      version: apiVersion.split('/').at(-1) ?? '',
      kind,
      namespace,
      name,
    })),
  };
}

/** `refs` are the module's objects, and `hasDefault` says that its default resource is not to be made again. */
export function theirManifest(
  deps: TransferDeps,
  rendered: Rendered,
  content: ModuleContent,
  refs: ObjectRef[],
  hasDefault: boolean,
): Manifest {
  const [{ apiVersion, kind, metadata, source }, { channel, isMandatory }] = [rendered, installedBy(rendered)];
  const spec = theirSpec(deps, rendered, content);
  const labels = {
    [LABEL.managedBy]: KLM.name,
    [LABEL.kymaName]: kymaNameOf(rendered),
    [LABEL.moduleName]: moduleNameOf(rendered),
    ...(isMandatory ? { [LABEL.mandatory]: 'true' } : channel && { [LABEL.channel]: channel }),
  };
  const component = String(spec.install.source.name);
  const annotations = { [KLM_ANNOTATION.fqdn]: component, [KLM_ANNOTATION.component]: component };
  const ownerReferences = metadata.ownerReferences?.map((owner) => ({ ...owner, blockOwnerDeletion: true }));
  return {
    ...{ apiVersion, kind, spec },
    metadata: { name: source.labelAs, namespace: metadata.namespace, labels, annotations, ownerReferences },
    status: theirManifestStatus(rendered, refs, hasDefault, deps.clock.now()),
  };
}

/** Creates the Manifest, stopped. One that `isFrozen` stays stopped after the handback. */
export async function createTheirs(
  cluster: Cluster,
  theirs: Manifest,
  isFrozen: boolean,
  earlier: Manifest | undefined,
): Promise<void> {
  if (earlier?.status?.synced) return;
  const [{ status, ...manifest }, { name, namespace }] = [theirs, theirs.metadata];
  const labels = { [LABEL.skipReconciliation]: 'true' };
  const applied =
    earlier ?? (await cluster.apply(withMetadata(manifest, { labels }), { fieldManager: KLM_MANAGER.main }));
  const { resource, customResourcePolicy, install } = manifest.spec ?? {};
  const finalizers = [
    ...KLM.manifestFinalizers,
    ...(resource && customResourcePolicy !== 'Ignore' ? [KLM.resourceFinalizer] : []),
  ];
  // Without the layer that runs, it would take the next version's for it, and then refuse to prune.
  const annotations = {
    [KLM_ANNOTATION.syncedLayer]: String(install?.source.ref ?? 'unknown'),
    ...(!isFrozen && { [ANNOTATION.stopped]: 'true' }),
  };
  // These stand under our own name, since lifecycle-manager's next apply of the spec would drop them.
  if (!applied.metadata.finalizers)
    await cluster.apply({ ...MANIFEST, metadata: { name, namespace, labels, annotations, finalizers } });
  await cluster.apply(
    { ...MANIFEST, metadata: { name, namespace }, status },
    { fieldManager: KLM_MANAGER.modules, subresource: 'status' },
  );
}

/** lifecycle-manager finds a disabled module's Manifest only through the Kyma's status. Resolves to the Kyma as stored. */
export async function writeTheirStatus({ cluster, clock }: Context, kyma: Kyma, theirs: Manifest[]): Promise<Kyma> {
  const [{ name, namespace }, operation] = [kyma.metadata, 'handed back by Sluice'];
  const { state, activeChannel, conditions, lastOperation, modules: ours = [] } = kyma.status ?? {};
  if (lastOperation?.operation === operation) return kyma;
  const modules = ours.flatMap((module) => {
    const manifest = theirs.find((one) => moduleNameOf(one) === module.name);
    if (module.channel === MANDATORY || !module.manifest || !manifest)
      return module.state === 'Unmanaged' ? [module] : [];
    return [withValue(module, ['manifest', 'metadata', 'name'], manifest.metadata.name)];
  });
  if (conditions) await cluster.patch(refOf(kyma), { status: { conditions: null } }, 'status');
  const status = {
    state,
    activeChannel,
    modules,
    lastOperation: { operation, lastUpdateTime: timestamp(clock.now()) },
  };
  return cluster.apply({ ...KYMA, metadata: { name, namespace }, status } as Kyma, {
    fieldManager: KLM_MANAGER.main,
    subresource: 'status',
  });
}
