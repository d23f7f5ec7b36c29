import { ConditionError, conditionOf } from '../api/conditions.ts';
import type { Kyma, Manifest, ModuleTemplate } from '../api/generated/types.ts';
import { TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import { describe, idOf, withMetadata } from '../api/object.ts';
import { occurrences } from '../base/collections.ts';
import { listSome } from '../base/text.ts';
import { deploy } from '../deploy/deploy.ts';
import type { Result } from '../deploy/model.ts';
import { inParallel, resultsOf, summaryOf } from '../deploy/model.ts';
import { ensureNamespace } from '../deploy/namespaces.ts';
import { shopOf } from '../fleet/caches.ts';
import type { Runtime } from '../fleet/runtimes.ts';
import { inheritedDefault } from '../modules/default-resource.ts';
import type { ModuleTarget, SettledDefault } from '../modules/record.ts';
import { noteApplying } from '../modules/record.ts';
import { targetOf } from '../modules/target.ts';
import { storedAs } from '../release/annotations.ts';
import type { Catalogue } from '../release/catalogue.ts';
import { MANDATORY } from '../release/channels.ts';
import type { Choice } from '../release/choice.ts';
import { asChosen, presumedChoice, withChoice } from '../release/choice.ts';
import type { Decision, Installed, SetDecision } from '../release/decision.ts';
import { isFrozen } from '../release/management.ts';
import { desiredManifest, entriesOf, installedBy, moduleNameOf } from '../release/manifest.ts';
import { resolveEach } from '../release/resolve.ts';
import { menuFor } from '../release/self-service/offers.ts';
import { judgeRequest, requestIn } from '../release/self-service/request.ts';
import { templateName } from '../release/template.ts';
import { readRuntimeKyma } from '../self-service/runtime-kyma.ts';
import type { TransferDeps } from './changes.ts';
import { aboutModule, fieldChanges, runtimeOf, versionChanges } from './changes.ts';
import { createInstalled, discard, wasSkipped } from './manifests.ts';

/** One module as lifecycle-manager has left it, and the Manifest that takes its place. */
interface Inheritance {
  theirs: Manifest;
  ours: Manifest;
  settled?: SettledDefault;
}

export interface TakeoverPlan {
  /** All that would happen on the runtime, beyond a change of owner. */
  changes: string[];
  choice: Choice;
  runtime: Runtime;
  modules: Inheritance[];
}

/** The decision that keeps a module as it is. lifecycle-manager's Manifest stands in for a template that is gone. */
function asInstalled(theirs: Manifest, decision: Decision | undefined, catalogue: Catalogue): SetDecision {
  const [module, { version, channel, isMandatory = false }] = [moduleNameOf(theirs), installedBy(theirs)];
  if (decision?.action === 'set' && decision.version === version) return { ...decision, movedBy: undefined };
  const { resource: data, manager, customResourcePolicy, install } = theirs.spec ?? {};
  const name = templateName(module, version);
  return {
    ...{ action: 'set', module, version, isMandatory },
    channel: isMandatory ? MANDATORY : channel,
    entry: { name: module, customResourcePolicy },
    component: typeof install?.source.name === 'string' ? install.source.name : undefined,
    template:
      catalogue.template(name) ?? ({ ...TEMPLATE, metadata: { name }, spec: { data, manager } } as ModuleTemplate),
  };
}

/** The module's target, with the inventory that lifecycle-manager keeps in its Manifest's status. */
async function inheritedTarget(
  deps: TransferDeps,
  runtime: Runtime,
  { theirs, ours }: Inheritance,
): Promise<ModuleTarget> {
  const target = await targetOf(ours, runtime, deps);
  const { inventory } = target;
  inventory.startOverAt(undefined);
  inventory.setRecord({});
  // lifecycle-manager applies hooks as ordinary objects, so none is due.
  inventory.knowsHooks = false;
  for (const { group, version, kind, namespace, name } of theirs.status?.synced ?? []) {
    const ref = { apiVersion: [group, version].filter(Boolean).join('/'), kind, name, ...(namespace && { namespace }) };
    inventory.set(idOf(ref), { ref, isInherited: true });
  }
  return target;
}

function changesIn(result: Result): string[] {
  if (result.action === 'created') return [`create ${describe(result.ref)}`];
  if (result.action === 'deleted') return [`delete ${describe(result.ref)}`];
  if (result.action === 'replaced') return [`replace ${describe(result.ref)}: ${result.message}`];
  return fieldChanges(result.ref, result.fields);
}

/** A dry run of the first pass that the manifest controller will make. */
async function rehearse(
  deps: TransferDeps,
  runtime: Runtime,
  module: Inheritance,
): Promise<Inheritance & { changes: string[] }> {
  const { theirs, ours } = module;
  const [target, { objects }] = await Promise.all([inheritedTarget(deps, runtime, module), deps.contents.of(ours)]);
  const { results, untried } = await deploy(target, objects, { prune: {}, isDryRun: true });
  const failures = resultsOf(results, 'failed');
  if (failures.length > 0) throw new Error(`Sluice could not apply it: ${summaryOf(failures)}`);
  if (untried.length > 0)
    throw new Error(`the runtime's kubeconfig may not apply ${listSome(untried.map(describe), 3)}`);
  const { settled, isMissing } = await inheritedDefault(
    target,
    ours,
    conditionOf(theirs, 'ModuleCR')?.status === 'True',
  );
  const changes = [...results.flatMap(changesIn), ...(isMissing ? ['create its default resource'] : [])];
  return { ...module, settled, changes: changes.map((change) => `${moduleNameOf(ours)}: ${change}`) };
}

/** A Kyma that cannot be read must not keep its runtime from being served, so what runs is then taken for the choice. */
async function choiceOn(
  deps: TransferDeps,
  runtime: Runtime,
  kyma: Kyma,
  theirs: Manifest[],
  installed: Map<string, Installed>,
): Promise<Choice> {
  const live = await readRuntimeKyma(runtime.cluster);
  // The stored spec has the default modules, which the customer may have turned off.
  const presumed = presumedChoice(
    live ? withChoice(kyma, { channel: kyma.spec?.channel ?? '', modules: [] }) : kyma,
    entriesOf(theirs),
  );
  const menu = menuFor(kyma, installed, shopOf(deps));
  try {
    return live ? judgeRequest(requestIn(live), presumed, menu).choice : presumed;
  } catch (error) {
    if (error instanceof ConditionError) return presumed;
    throw error;
  }
}

/** Compares what Sluice would apply with what runs. It writes nothing. `kyma` must be as stored, with its own spec. */
export async function planTakeover(deps: TransferDeps, kyma: Kyma, theirs: Manifest[]): Promise<TakeoverPlan> {
  const twice = occurrences(theirs.map(moduleNameOf)).find(([, amount]) => amount > 1);
  if (twice)
    throw new Error(
      `lifecycle-manager has two Manifests for ${twice[0]}: delete the one that the Kyma's status does not name`,
    );
  const installed = new Map(
    theirs.map((manifest) => [moduleNameOf(manifest), { ...installedBy(manifest), isFrozen: wasSkipped(manifest) }]),
  );
  const runtime = await runtimeOf(deps, kyma);
  const choice = await choiceOn(deps, runtime, kyma, theirs, installed);
  const annotations = { [ANNOTATION.choice]: storedAs(choice), [ANNOTATION.management]: storedAs({ state: 'Ours' }) };
  const future = asChosen(withMetadata(kyma, { labels: { [LABEL.selfService]: 'true' }, annotations }));
  const decisions = resolveEach(future, installed, deps.catalogue, deps.pacing());
  const modules = await inParallel(theirs, (manifest) => {
    const name = moduleNameOf(manifest);
    const decision = asInstalled(
      manifest,
      decisions.find(({ module }) => module === name),
      deps.catalogue,
    );
    const desired = desiredManifest(future, decision, deps.settings);
    const ours = wasSkipped(manifest) ? withMetadata(desired, { labels: { [LABEL.frozen]: 'true' } }) : desired;
    return rehearse(deps, runtime, { theirs: manifest, ours }).catch(aboutModule(name));
  });
  const moves = isFrozen(kyma) ? [] : versionChanges(decisions, installed);
  return { changes: [...moves, ...modules.flatMap(({ changes }) => changes)], choice, runtime, modules };
}

/**
 * Gives Sluice a Manifest and an inventory for each module. No object of a module is written: the manifest controller's
 * first pass takes over their fields, once the Kyma is ours.
 */
export async function prepareTakeover(
  deps: TransferDeps,
  { runtime, modules }: TakeoverPlan,
  existing: Manifest[],
): Promise<void> {
  const earlier = new Map(existing.map((manifest) => [manifest.metadata.name, manifest]));
  for (const module of modules) {
    const ours = await createInstalled(deps, module.ours, earlier.get(module.ours.metadata.name));
    const { inventory } = await inheritedTarget(deps, runtime, module);
    inventory.setRecord({ defaults: module.settled && [module.settled] });
    noteApplying(inventory, ours);
    await ensureNamespace(runtime.cluster, inventory.namespace);
    await inventory.save();
    earlier.delete(ours.metadata.name);
  }
  for (const manifest of earlier.values()) await discard(deps.cluster, manifest);
}
