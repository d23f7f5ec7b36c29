import type { Kyma, Manifest } from '../api/generated/types.ts';
import { MANIFEST } from '../api/kinds.ts';
import { KLM, KLM_ANNOTATION, KLM_MANAGER, klmManifestName } from '../api/lifecycle-manager.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import type { ObjectRef } from '../api/object.ts';
import { describe, groupOf, refOf, withMetadata } from '../api/object.ts';
import { markOn } from '../api/owner.ts';
import { valueAt } from '../base/fields.ts';
import { asChanges, differencesOf } from '../deploy/changes.ts';
import { withValue } from '../deploy/fields.ts';
import { handOver } from '../deploy/hand-over.ts';
import type { Desired } from '../deploy/model.ts';
import { inParallel, summaryOf } from '../deploy/model.ts';
import { place } from '../deploy/place.ts';
import { refusalOf, sendable } from '../deploy/prepare.ts';
import { readOne } from '../deploy/read.ts';
import type { Fleet } from '../fleet/caches.ts';
import { installedIn } from '../fleet/caches.ts';
import type { Runtime } from '../fleet/runtimes.ts';
import { MODULE_NAMESPACE } from '../fleet/runtimes.ts';
import type { Cluster } from '../kube/cluster.ts';
import { isTransient } from '../kube/errors.ts';
import type { ModuleContent } from '../modules/content.ts';
import { declaredDefault, inheritedDefault } from '../modules/default-resource.ts';
import { targetOf } from '../modules/install.ts';
import type { ModuleTarget } from '../modules/record.ts';
import { windowsOnly, withoutConsent, withoutSelectors } from '../release/as-theirs.ts';
import { MANDATORY } from '../release/channels.ts';
import { presumedChoice, withChoice } from '../release/choice.ts';
import type { Decision, Installed } from '../release/decision.ts';
import { isFrozen } from '../release/management.ts';
import { installedBy, kymaNameOf, moduleNameOf } from '../release/manifest.ts';
import { resolveModules } from '../release/resolve.ts';
import { timestamp } from '../release/rollout/model.ts';
import { requestIn } from '../release/self-service/request.ts';
import type { ManifestSource } from '../release/source.ts';
import { manifestSource } from '../release/source.ts';
import { readRuntimeKyma } from '../self-service/runtime-kyma.ts';
import { parseRegistry } from '../sources/oci/address.ts';
import type { TransferDeps } from './changes.ts';
import { aboutModule, fieldChanges, runtimeOf, versionChanges } from './changes.ts';

/** One module, and the Manifest that lifecycle-manager gets for it. */
interface Bequest {
  ours: Manifest;
  theirs: Manifest;
  target: ModuleTarget;
}

export interface HandbackPlan {
  /** All that lifecycle-manager would do on the runtime, beyond a change of owner. */
  changes: string[];
  modules: Bequest[];
}

/** The Kyma as lifecycle-manager will read it. Where the runtime has none, it starts again from the stored spec. */
async function asTheyWillSee(runtime: Cluster, kyma: Kyma): Promise<Kyma> {
  const live = await readRuntimeKyma(runtime);
  const { channel, modules } = live ? requestIn(live) : presumedChoice({ ...kyma, status: undefined });
  return withChoice(kyma, { channel, modules });
}

function theirDecisions({ catalogue, pacing }: Fleet, kyma: Kyma, installed: Map<string, Installed>): string[] {
  const decisions = resolveModules(kyma, installed, withoutSelectors(catalogue), windowsOnly(pacing())).map(
    (decision): Decision => {
      const isGatedOut = decision.action === 'hold' && decision.reason === 'NotAllowed';
      return isGatedOut ? { module: decision.module, action: 'uninstall' } : withoutConsent(decision, installed);
    },
  );
  const restricted = [...installed].filter(
    ([module, { isMandatory }]) => !isMandatory && catalogue.release(module)?.spec?.kymaSelector,
  );
  return [
    ...versionChanges(decisions, installed),
    ...restricted.map(
      ([module]) => `${module}: uninstall, for its kymaSelector, unless --restricted-default-modules names it`,
    ),
  ];
}

/** Our Manifest, changed to give what lifecycle-manager would apply for the same version. */
function asTheyRender(
  { catalogue, settings }: Fleet,
  ours: Manifest,
): Manifest & { source: ManifestSource & { labelAs: string } } {
  const [module, was] = [moduleNameOf(ours), manifestSource(ours)];
  const component = catalogue.release(module)?.spec?.ocmComponentName;
  if (!component) throw new Error('lifecycle-manager needs spec.ocmComponentName in its ModuleReleaseMeta');
  const source = {
    ...was,
    ...(settings.prefersOcm && { component, localizeImages: true as const }),
    pullSecret: settings.pullSecret,
    labelAs: klmManifestName(kymaNameOf(ours), module, component),
    defaultNamespace: KLM.defaultNamespace,
  };
  return { ...withValue(ours, ['spec', 'install', 'source'], source), source };
}

/** lifecycle-manager forces every field, and leaves none to an autoscaler or a mark. */
async function changeOf({ cluster, inventory }: ModuleTarget, { ref, object }: Desired): Promise<string[]> {
  const live = await readOne(cluster, ref);
  if (!live) return [`create ${describe(ref)}`];
  // Under our own name, the dry run also shows the fields that only Sluice has applied, which will go.
  const forced = await cluster.apply(sendable(object), { dryRun: true }).catch((error: unknown) => {
    throw isTransient(error) ? error : new Error(`${describe(ref)} would be refused: ${refusalOf(object, error)}`);
  });
  const taken = markOn(live) && !inventory.owns(live) ? [] : asChanges(differencesOf(live, forced));
  return fieldChanges(ref, taken);
}

function theirManifest(
  deps: TransferDeps,
  rendered: ReturnType<typeof asTheyRender>,
  content: ModuleContent,
  refs: ObjectRef[],
  hasDefault: boolean,
): Manifest {
  const [{ metadata, spec, source }, { version, channel, isMandatory }] = [rendered, installedBy(rendered)];
  const [module, registry] = [moduleNameOf(rendered), deps.contents.ocm && parseRegistry(deps.contents.ocm.registry)];
  const component = deps.catalogue.release(module)?.spec?.ocmComponentName ?? '';
  const layer = registry && { ref: content.digest, repo: [registry.host, registry.prefix].filter(Boolean).join('/') };
  const declared = declaredDefault(rendered);
  const resource = declared.kind
    ? withValue(declared, ['metadata', 'namespace'], valueAt(declared, ['metadata', 'namespace']) || MODULE_NAMESPACE)
    : undefined;
  const labels = {
    [LABEL.managedBy]: KLM.name,
    [LABEL.kymaName]: kymaNameOf(rendered),
    [LABEL.moduleName]: module,
    ...(isMandatory ? { [LABEL.mandatory]: 'true' } : channel && { [LABEL.channel]: channel }),
  };
  const annotations = { [KLM_ANNOTATION.fqdn]: component, [KLM_ANNOTATION.component]: component };
  const ownerReferences = metadata.ownerReferences?.map((owner) => ({ ...owner, blockOwnerDeletion: true }));
  const created = {
    type: 'ModuleCR',
    status: 'True' as const,
    reason: 'ModuleCRCreated',
    message: '',
    lastTransitionTime: timestamp(deps.clock.now()),
  };
  const synced = refs.map(({ apiVersion, kind, namespace = '', name }) => ({
    group: groupOf(apiVersion),
    version: apiVersion.split('/').at(-1) ?? '',
    kind,
    namespace,
    name,
  }));
  return {
    ...{ apiVersion: rendered.apiVersion, kind: rendered.kind },
    metadata: { name: source.labelAs, namespace: metadata.namespace, labels, annotations, ownerReferences },
    spec: {
      // With no version, lifecycle-manager writes the whole spec anew, as it must where the layer is not known.
      version: layer && version,
      remote: false,
      install: {
        name: 'raw-manifest',
        source: { name: component, type: content.mediaType === 'application/x-tar' ? 'oci-dir' : 'oci-ref', ...layer },
      },
      localizedImages: content.images?.length ? content.images : undefined,
      ...{ resource, manager: spec?.manager, customResourcePolicy: spec?.customResourcePolicy },
    },
    status: { state: rendered.status?.state ?? 'Processing', synced, conditions: hasDefault ? [created] : [] },
  };
}

async function bequest(deps: TransferDeps, runtime: Runtime, ours: Manifest): Promise<Bequest & { changes: string[] }> {
  const rendered = asTheyRender(deps, ours);
  const [target, content] = await Promise.all([targetOf(rendered, runtime, deps), deps.contents.of(rendered)]);
  const { objects, failures } = await place(target, content.objects);
  if (failures.length > 0) throw new Error(summaryOf(failures));
  const hasDefault = target.inventory.record.defaults?.some(({ isDeleted }) => !isDeleted) ?? false;
  const { isMissing } = await inheritedDefault(target, rendered, hasDefault);
  const changes = [
    ...(deps.settings.prefersOcm ? [] : ['its OCM component is not compared, since the agent has no --ocm-registry']),
    ...(await inParallel(objects.values(), (item) => changeOf(target, item))).flat(),
    ...(isMissing ? ['create its default resource'] : []),
  ];
  const theirs = theirManifest(
    deps,
    rendered,
    content,
    Array.from(objects.values(), ({ ref }) => ref),
    hasDefault,
  );
  return { ours, theirs, target, changes: changes.map((change) => `${moduleNameOf(ours)}: ${change}`) };
}

/** Compares what lifecycle-manager would apply with what runs. It writes nothing. `kyma` must be as stored. */
export async function planHandback(deps: TransferDeps, kyma: Kyma, ours: Manifest[]): Promise<HandbackPlan> {
  const runtime = await runtimeOf(deps, kyma);
  const moves = theirDecisions(deps, await asTheyWillSee(runtime.cluster, kyma), installedIn(ours));
  const modules = await inParallel(ours, (manifest) =>
    bequest(deps, runtime, manifest).catch(aboutModule(moduleNameOf(manifest))),
  );
  return { changes: [...(isFrozen(kyma) ? [] : moves), ...modules.flatMap(({ changes }) => changes)], modules };
}

async function createTheirs(cluster: Cluster, { ours, theirs }: Bequest, earlier: Manifest | undefined): Promise<void> {
  if (earlier?.status?.synced) return;
  const { status, ...manifest } = theirs;
  const skip = { [LABEL.skipReconciliation]: 'true' };
  // lifecycle-manager's own apply drops what stands under its name, so the skip label and the finalizers are ours too.
  const applied =
    earlier ?? (await cluster.apply(withMetadata(manifest, { labels: skip }), { fieldManager: KLM_MANAGER.main }));
  const hasResource = manifest.spec?.resource && manifest.spec.customResourcePolicy !== 'Ignore';
  const finalizers = [...KLM.manifestFinalizers, ...(hasResource ? [KLM.resourceFinalizer] : [])];
  const { name, namespace } = applied.metadata;
  const annotations = isFrozen(ours) ? undefined : { [ANNOTATION.stopped]: 'true' };
  if (!applied.metadata.finalizers)
    await cluster.apply({ ...MANIFEST, metadata: { name, namespace, labels: skip, annotations, finalizers } });
  await cluster.patch(refOf(applied), { status }, 'status', KLM_MANAGER.modules);
}

/** Gives lifecycle-manager a stopped Manifest for each module, and the fields of each object. */
export async function prepareHandback(
  deps: TransferDeps,
  { modules }: HandbackPlan,
  existing: Manifest[],
): Promise<void> {
  for (const module of modules) {
    const { theirs, target } = module;
    await createTheirs(
      deps.cluster,
      module,
      existing.find(({ metadata }) => metadata.name === theirs.metadata.name),
    );
    const refs = [...target.inventory.entries.values(), ...(target.inventory.record.defaults ?? [])].map(
      ({ ref }) => ref,
    );
    await inParallel(refs, (ref) => handOver(target, ref, KLM_MANAGER.modules));
  }
}

/** The Kyma's status as lifecycle-manager needs it: it finds a disabled module's Manifest only through the status. */
export function theirStatus(kyma: Kyma, theirs: Manifest[]): Kyma['status'] {
  const { state, activeChannel, modules = [] } = kyma.status ?? {};
  const entries = modules.flatMap((module) => {
    const manifest = theirs.find((one) => moduleNameOf(one) === module.name);
    if (module.channel === MANDATORY || !module.manifest || !manifest)
      return module.state === 'Unmanaged' ? [module] : [];
    return [withValue(module, ['manifest', 'metadata', 'name'], manifest.metadata.name)];
  });
  return { state, activeChannel, modules: entries };
}
