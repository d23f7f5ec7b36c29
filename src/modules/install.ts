import { CRD, crdsIn, isKind, NAMESPACE, sameKind } from '../api/builtin.ts';
import { ConditionError } from '../api/conditions.ts';
import type { Manifest } from '../api/generated/types.ts';
import { ANNOTATION, MODULE_NAMESPACE } from '../api/names.ts';
import { cut } from '../base/text.ts';
import { refuseUnsafeCrds, tighteningsOf } from '../crd/gate.ts';
import { liveCrds } from '../deploy/crds.ts';
import { deploy, saveOrFail } from '../deploy/deploy.ts';
import { unfinishedHealth } from '../deploy/health.ts';
import { type Desired, type Result, resultsOf, summaryOf } from '../deploy/model.ts';
import { ensureNamespace } from '../deploy/namespaces.ts';
import { storedVerdicts } from '../deploy/stored.ts';
import { type Health, READY } from '../health/model.ts';
import { NAMESPACE_CHANGED, whyNamespaceStays } from '../release/chart.ts';
import { installedBy } from '../release/manifest.ts';
import { manifestSource } from '../release/source.ts';
import { direction } from '../release/version.ts';
import type { ModuleContent } from './content.ts';
import type { Tell } from './record.ts';
import { imagesHashOf, isRollback, type ModuleTarget, noteApplying } from './record.ts';

/** Saves the inventory, and throws if any object failed. Resolves to what is still unfinished. */
async function finish({ inventory }: ModuleTarget, results: Result[], reason: string): Promise<Health> {
  const mayPass = reason === 'ApplyFailed' && resultsOf(results, 'failed').every(({ isTransient }) => isTransient);
  await saveOrFail(inventory, results, mayPass ? 'ApplyInterrupted' : reason);
  return unfinishedHealth(results);
}

/** Modules count on namespaces that they do not ship, such as kyma-system. */
async function ensureNamespaces(
  { cluster, inventory }: ModuleTarget,
  objects: Desired[],
  ofChart = MODULE_NAMESPACE,
): Promise<void> {
  const needed = new Set([
    MODULE_NAMESPACE,
    ofChart,
    ...objects.flatMap(({ object }) => object.metadata.namespace || []),
  ]);
  for (const { object } of objects) if (isKind(object, NAMESPACE)) needed.delete(object.metadata.name);
  // The inventory has just been read there, if it exists.
  needed[inventory.exists ? 'delete' : 'add'](inventory.namespace);
  await Promise.all([...needed].map((name) => ensureNamespace(cluster, name)));
}

/** Only upgrades are checked: a rollback must not be blocked, and it removes what the newer release added. */
async function checkCrdUpgrade(
  { cluster, inventory }: ModuleTarget,
  { spec }: Manifest,
  { objects }: ModuleContent,
): Promise<void> {
  const from = inventory.record.applied?.version;
  if (!spec?.version || !from || from === spec.version || direction(from, spec.version) !== 'upgrade') return;
  const { allow, template } = spec.install.source;
  const after = crdsIn(objects.map(({ object }) => object));
  const before = await liveCrds(
    cluster,
    after.map(({ metadata }) => metadata.name),
  );
  const upgrade = { before, after, allowed: [allow].flat(), deletesDropped: false };
  const stored = await storedVerdicts(cluster, tighteningsOf(upgrade), `ModuleTemplate ${template}`);
  refuseUnsafeCrds({ ...upgrade, stored }, `ModuleTemplate ${template}`);
}

/** A Kyma also changes version through its channel or a pin, which no check of a commit sees. A move may be taken back. */
function checkNamespace({ inventory: { record } }: ModuleTarget, manifest: Manifest): void {
  const [{ chart, allow }, version] = [manifestSource(manifest), manifest.spec?.version ?? ''];
  const why = whyNamespaceStays(record.namespace, chart?.namespace);
  const isBack =
    chart?.namespace === record.formerNamespace && direction(record.applied?.version ?? '', version) === 'downgrade';
  if (why && !isBack && !allow?.includes(NAMESPACE_CHANGED))
    throw new ConditionError('NamespaceChanged', `${version} is not applied: ${why}`);
}

/** Throws if this version must not replace what the runtime has. */
export async function checkUpgrade(target: ModuleTarget, manifest: Manifest, content: ModuleContent): Promise<void> {
  checkNamespace(target, manifest);
  await checkCrdUpgrade(target, manifest, content);
}

/** The CRDs that a downgrade leaves alone: the server refuses to drop a stored version, as objects would be lost. */
async function crdsToKeep({ cluster }: ModuleTarget, content: ModuleContent): Promise<string[]> {
  const kept: string[] = [];
  for (const { metadata, spec } of crdsIn(content.objects.map(({ object }) => object))) {
    const stored = (await cluster.get({ ...CRD, name: metadata.name }))?.status?.storedVersions ?? [];
    if (stored.some((version) => !spec.versions.some(({ name }) => name === version))) kept.push(metadata.name);
  }
  return kept;
}

/** Resolves to what is unfinished. */
export async function install(
  target: ModuleTarget,
  manifest: Manifest,
  content: ModuleContent,
  tell: Tell,
): Promise<Health> {
  const [{ inventory }, { origin, digest, variant, output }] = [target, content];
  const isGoingBack = isRollback(manifest, content, inventory);
  noteApplying(inventory, manifest);
  const { version, previous = version } = installedBy(manifest);
  const hasGoneDown = previous !== version && direction(previous, version) === 'downgrade';
  const found = hasGoneDown && !inventory.record.keptCrds ? await crdsToKeep(target, content) : undefined;
  if (found) inventory.amendRecord({ keptCrds: found });
  const { keptCrds = [] } = inventory.record;
  const objects = content.objects.map((item) =>
    sameKind(item.ref, CRD) && keptCrds.includes(item.ref.name) ? { ...item, marks: { apply: 'once' as const } } : item,
  );
  await ensureNamespaces(target, objects, manifestSource(manifest).chart?.namespace);
  const request = manifest.metadata.annotations?.[ANNOTATION.requestedAt];
  const isUnchanged = inventory.record.content?.digest === digest && inventory.record.content.variant === variant;
  const options = {
    prune: {},
    awaitsJobs: true,
    isRollback: isGoingBack,
    isUnchanged,
    revision: variant ?? digest,
    request,
  };
  const { results, isApplied } = await deploy(target, objects, options);
  const rejected = resultsOf(results, 'failed').filter(({ isTransient }) => !isTransient);
  if (rejected.length > 0 || isApplied)
    inventory.amendRecord({ rejection: cut(summaryOf(rejected), 400) || undefined });
  if (isApplied)
    inventory.amendRecord({ content: { origin, digest, variant, output, version, imagesHash: imagesHashOf(content) } });
  const left = [
    summaryOf(resultsOf(results, 'released')),
    ...(found ?? []).map((name) => `CRD ${name}: objects were stored in its newer version`),
  ];
  await tell('LeftInPlace', left.filter(Boolean).join('; '));
  await tell('HookOmitted', summaryOf(resultsOf(results, 'omitted')));
  return finish(target, results, 'ApplyFailed');
}

/** Removes the module, short of what the deployer never deletes. A dependency may have finalizers on a dependent's objects. */
export async function uninstall(target: ModuleTarget, tell: Tell, isDependent = false): Promise<Health> {
  if (!target.inventory.exists) return READY;
  const { results } = await deploy(target, [], { prune: { awaitsAll: isDependent } });
  await tell('LeftInPlace', summaryOf(resultsOf(results, 'released')));
  const progress = await finish(target, results, 'UninstallFailed');
  if (progress.state === 'ready') await target.inventory.erase();
  return progress;
}
