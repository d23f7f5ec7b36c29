import { conditionOf, currentReady } from '../api/conditions.ts';
import type { Kyma, Manifest, ManifestSpec, ModuleEntry, ModuleTemplate } from '../api/generated/types.ts';
import { KLM } from '../api/lifecycle-manager.ts';
import { ANNOTATION, FINALIZER, LABEL } from '../api/names.ts';
import { isDeleting, withMetadata } from '../api/object.ts';
import { canonicalJson, hashOf } from '../base/hash.ts';
import type { ChosenModule } from './choice.ts';
import { isSelfService } from './choice.ts';
import type { Installed, SetDecision } from './decision.ts';
import { hasBegun, installationOf } from './installed.ts';
import { isClaimed, isFrozen } from './management.ts';
import type { Requirements } from './requires.ts';
import { recordedRequirements, requirementsOf, requirementsRecord } from './requires.ts';
import type { ContentSettings } from './source.ts';
import { desiredSource } from './source.ts';

const MANAGER = 'sluice';

export function isManagedBySluice(manifest: Manifest): boolean {
  return manifest.metadata.labels?.[LABEL.managedBy] === MANAGER;
}

/** Whether deleting the Manifest leaves the module running. */
export function isUnmanaged(manifest: Manifest | undefined): boolean {
  return manifest?.metadata.annotations?.[ANNOTATION.unmanaged] !== undefined;
}

export function kymaNameOf(manifest: Manifest): string {
  return manifest.metadata.labels?.[LABEL.kymaName] ?? '';
}

export function moduleNameOf(manifest: Manifest): string {
  return manifest.metadata.labels?.[LABEL.moduleName] ?? '';
}

/** Index terms: the Kyma's name and, for a Manifest being deleted, its module, which no Kyma's spec names any more. */
export function manifestTerms(manifest: Manifest): string[] {
  return [kymaNameOf(manifest), ...(isDeleting(manifest) ? [`leaving ${moduleNameOf(manifest)}`] : [])];
}

export function installedBy(manifest: Manifest): Installed {
  const { labels, annotations } = manifest.metadata;
  const [movedBy, inputs] = [annotations?.[ANNOTATION.rollout], manifest.spec?.install?.source.inputs];
  return {
    version: manifest.spec?.version ?? '',
    channel: labels?.[LABEL.channel],
    movedBy,
    isPending: movedBy !== undefined && !hasBegun(manifest),
    previous: annotations?.[ANNOTATION.previousVersion],
    isMandatory: labels?.[LABEL.mandatory] === 'true',
    inputs: inputs ? hashOf(inputs) : undefined,
    isFrozen: isFrozen(manifest),
  };
}

function otherVersionsOf(manifest: Manifest): string[] {
  const { installed, applying } = installationOf(manifest);
  // A status from before the last change does not tell what has been written since. A deletion writes no version.
  const [seen = 0, generation = 0] = [conditionOf(manifest, 'Ready')?.observedGeneration, manifest.metadata.generation];
  const unreported =
    seen + Number(isDeleting(manifest)) >= generation
      ? []
      : [installedBy(manifest).previous, ...recordedRequirements(manifest).keys()];
  return [...new Set([installed, applying, ...unreported])].flatMap((one) =>
    one && one !== manifest.spec?.version ? one : [],
  );
}

/** `installedBy`, with all that the Kyma's other modules need to know of this one. */
export function installedWithState(manifest: Manifest): Installed {
  const [ready, requirements, isLeaving] = [
    currentReady(manifest)?.status,
    recordedRequirements(manifest),
    isDeleting(manifest),
  ];
  return Object.assign(installedBy(manifest), {
    otherVersions: otherVersionsOf(manifest),
    condition: ready === 'False' ? 'failing' : ready === 'True' && !isLeaving ? undefined : 'progressing',
    isLeaving,
    requirements: requirements.size > 0 ? requirements : undefined,
  } satisfies Partial<Installed>);
}

/** What Sluice's Manifests say that a Kyma has, by module. */
export function installedIn(manifests: Manifest[]): Map<string, Installed> {
  return new Map(
    manifests.filter(isManagedBySluice).map((manifest) => [moduleNameOf(manifest), installedWithState(manifest)]),
  );
}

/** Other versions leave the record only at the next move, which saves a write after each upgrade. */
function requirementsAfter(
  current: Manifest | undefined,
  version: string,
  template: ModuleTemplate,
): string | undefined {
  const recorded = current ? recordedRequirements(current) : new Map<string, Requirements>();
  const set = current?.spec?.version ?? version;
  const kept = current && set !== version ? [set, ...otherVersionsOf(current)] : [...recorded.keys()];
  return requirementsRecord([
    ...kept.filter((one) => one !== version).map((one): [string, Requirements | undefined] => [one, recorded.get(one)]),
    [version, requirementsOf(template)],
  ]);
}

export function isRemote(kyma: Kyma): boolean {
  return kyma.metadata.labels?.[LABEL.runtime] !== 'local';
}

function contentHash(spec: ManifestSpec | undefined, labels: Record<string, string> = {}): string {
  return hashOf([
    spec,
    [LABEL.managedBy, LABEL.kymaName, LABEL.moduleName, LABEL.channel, LABEL.mandatory].map((label) => labels[label]),
  ]);
}

/** False once anyone but the kyma controller has edited the Manifest. */
export function matchesItsHash({ spec, metadata }: Manifest): boolean {
  return metadata.annotations?.[ANNOTATION.hash] === contentHash(spec, metadata.labels);
}

function manifestName(kyma: string, module: string): string {
  // The hash keeps Kyma a-b with module c apart from Kyma a with module b-c.
  return `${kyma}-${module}-${hashOf([kyma, module]).slice(0, 8)}`;
}

export interface ManifestSettings extends ContentSettings {
  /** The Manifest CRD is lifecycle-manager's, which would reconcile our Manifests too. */
  hasTheirCrd?: boolean;
}

export function desiredManifest(
  kyma: Kyma,
  decision: SetDecision,
  settings: ManifestSettings = {},
  current?: Manifest,
): Manifest {
  const { module, channel, version, template, entry, isMandatory } = decision;
  const { name, namespace, uid = '' } = kyma.metadata;
  const shard = kyma.metadata.labels?.[LABEL.shard];
  const source = { ...desiredSource(kyma, decision, settings, current) };
  const spec: ManifestSpec = {
    version,
    remote: isRemote(kyma),
    install: { name: 'raw-manifest', source },
    resource: template.spec?.data,
    manager: template.spec?.manager,
    customResourcePolicy: entry.customResourcePolicy ?? 'CreateAndDelete',
  };
  const labels = {
    [LABEL.managedBy]: MANAGER,
    [LABEL.kymaName]: name,
    [LABEL.moduleName]: module,
    ...(channel && { [LABEL.channel]: channel }),
    ...(shard && { [LABEL.shard]: shard }),
    ...(isMandatory && { [LABEL.mandatory]: 'true' }),
    ...(isSelfService(kyma) && { [LABEL.selfService]: 'true' }),
    ...((settings.hasTheirCrd || isClaimed(kyma)) && { [LABEL.skipReconciliation]: 'true' }),
  };
  const ownerReferences = [{ apiVersion: kyma.apiVersion, kind: kyma.kind, name, uid, controller: true }];
  const requirements = requirementsAfter(current, version, template);
  const annotations = {
    [ANNOTATION.hash]: contentHash(spec, labels),
    ...(requirements && { [ANNOTATION.requirements]: requirements }),
    ...(decision.movedBy && { [ANNOTATION.rollout]: decision.movedBy }),
  };
  const metadata = { name: manifestName(name, module), namespace, labels, annotations, ownerReferences };
  return { apiVersion: kyma.apiVersion, kind: 'Manifest', metadata, spec };
}

/** lifecycle-manager adds its finalizers to any Manifest that it sees, and removes none from one that it skips. */
export const THEIR_FINALIZERS: string[] = [...KLM.manifestFinalizers, KLM.resourceFinalizer];

/** `current` brought in line with `desired`, keeping what others added to its metadata; or nothing if it already is. */
export function updatedManifest(current: Manifest, desired: Manifest): Manifest | undefined {
  const { [LABEL.channel]: channel, [LABEL.mandatory]: mandatory, ...labels } = current.metadata.labels ?? {};
  const {
    [ANNOTATION.unmanaged]: unmanaged,
    [ANNOTATION.requirements]: _,
    ...annotations
  } = current.metadata.annotations ?? {};
  const { version: from, isPending } = installedBy(current);
  const isMove = from !== '' && from !== desired.spec?.version;
  // A version that never reached the runtime is no rollback target.
  if (isMove && !isPending) annotations[ANNOTATION.previousVersion] = from;
  // A new channel's Rollout must not revert a version it did not set. A pinned Kyma may return, so it keeps the id.
  const hasLeft =
    channel !== undefined && channel !== (desired.metadata.labels?.[LABEL.channel] ?? channel) && !isPending;
  if (isMove || hasLeft) delete annotations[ANNOTATION.rollout];
  const { ownerReferences } = desired.metadata;
  const finalizers = current.metadata.finalizers?.filter((name) => !THEIR_FINALIZERS.includes(name));
  const metadata = { ...current.metadata, labels, annotations, ownerReferences, finalizers };
  const next = withMetadata({ ...current, metadata, spec: desired.spec }, desired.metadata);
  if (isMove) return next;
  const isSame = canonicalJson([next.metadata, next.spec]) === canonicalJson([current.metadata, current.spec]);
  return isSame ? undefined : next;
}

/** Replaces a deleted Manifest. The name stays the same, so the new Manifest takes over the objects on the runtime. */
export function successorOf({ apiVersion, kind, metadata, spec }: Manifest): Manifest {
  const { name, namespace, labels, ownerReferences } = metadata;
  const { [ANNOTATION.unmanaged]: _, ...annotations } = metadata.annotations ?? {};
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, labels, annotations, ownerReferences, finalizers: [FINALIZER.uninstall] },
    spec,
  };
}

/** The Manifest with what its version's template now requires, or nothing if it has that on record. */
export function withRequirements(current: Manifest, template: ModuleTemplate): Manifest | undefined {
  const { [ANNOTATION.requirements]: recorded, ...others } = current.metadata.annotations ?? {};
  const wanted = requirementsAfter(current, current.spec?.version ?? '', template);
  const annotations = wanted ? { ...others, [ANNOTATION.requirements]: wanted } : others;
  return wanted === recorded ? undefined : { ...current, metadata: { ...current.metadata, annotations } };
}

/** The Manifest with another policy for its default resource, or nothing if it has that one. */
export function withPolicy(
  current: Manifest,
  customResourcePolicy: ModuleEntry['customResourcePolicy'] = 'CreateAndDelete',
): Manifest | undefined {
  if (!current.spec || (current.spec.customResourcePolicy ?? 'CreateAndDelete') === customResourcePolicy)
    return undefined;
  const spec = { ...current.spec, customResourcePolicy };
  const annotations = matchesItsHash(current)
    ? { [ANNOTATION.hash]: contentHash(spec, current.metadata.labels) }
    : undefined;
  return withMetadata({ ...current, spec }, { annotations });
}

/** The entries that would keep these Manifests as they are. Mandatory modules need none. */
export function entriesOf(manifests: Manifest[]): ChosenModule[] {
  return manifests
    .filter((manifest) => !isDeleting(manifest) && !installedBy(manifest).isMandatory)
    .map((manifest) => ({
      name: moduleNameOf(manifest),
      channel: installedBy(manifest).channel,
      customResourcePolicy: manifest.spec?.customResourcePolicy,
    }));
}
