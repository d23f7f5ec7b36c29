import type { Kyma, Manifest } from '../api/generated/types.ts';
import { KLM, KLM_MANAGER, klmManifestName } from '../api/lifecycle-manager.ts';
import { describe } from '../api/object.ts';
import { markOn } from '../api/owner.ts';
import { withValue } from '../base/fields.ts';
import { asChanges, differencesOf } from '../deploy/changes.ts';
import { handOver } from '../deploy/hand-over.ts';
import type { Desired } from '../deploy/model.ts';
import { inParallel, summaryOf } from '../deploy/model.ts';
import { place } from '../deploy/place.ts';
import { readOne } from '../deploy/read.ts';
import { refusalOf } from '../deploy/refusal.ts';
import type { Fleet } from '../fleet/caches.ts';
import type { Runtime } from '../fleet/runtimes.ts';
import type { Cluster } from '../kube/cluster.ts';
import { isTransient } from '../kube/errors.ts';
import { sendable } from '../marks/sendable.ts';
import { inheritedDefault } from '../modules/default-resource.ts';
import type { ModuleTarget } from '../modules/record.ts';
import { targetOf } from '../modules/target.ts';
import { asTheyRead, windowsOnly, withoutConsent } from '../release/as-theirs.ts';
import { presumedChoice, withChoice } from '../release/choice.ts';
import type { Decision, Installed } from '../release/decision.ts';
import { isFrozen } from '../release/management.ts';
import { installedIn, kymaNameOf, moduleNameOf } from '../release/manifest.ts';
import type { Pacing } from '../release/pacing.ts';
import { gateFor } from '../release/pacing.ts';
import { resolveEach } from '../release/resolve.ts';
import { requestIn } from '../release/self-service/request.ts';
import { manifestSource } from '../release/source.ts';
import { readRuntimeKyma } from '../self-service/runtime-kyma.ts';
import type { TransferDeps } from './changes.ts';
import { aboutModule, fieldChanges, runtimeOf, versionChanges } from './changes.ts';
import { createTheirs, type Rendered, theirManifest } from './their-records.ts';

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

/** A window or a freeze only puts off the moves that a policy paces, and lifecycle-manager would then make them unpaced. */
function theirDecisions({ catalogue, pacing }: Fleet, kyma: Kyma, installed: Map<string, Installed>): string[] {
  const decide = (inForce?: Pacing): Decision[] =>
    resolveEach(kyma, installed, asTheyRead(catalogue), inForce).map((decision) => {
      const isGatedOut = decision.action === 'hold' && decision.reason === 'NotAllowed';
      return isGatedOut ? { module: decision.module, action: 'uninstall' } : withoutConsent(decision, installed);
    });
  const paced = decide().filter((decision) => decision.action === 'set' && gateFor(pacing(), decision).policy);
  if (isFrozen(kyma)) return versionChanges(paced, installed);
  const restricted = [...installed].filter(
    ([module, { isMandatory }]) => !isMandatory && catalogue.release(module)?.spec?.kymaSelector,
  );
  return [
    ...new Set(versionChanges([...decide(windowsOnly(pacing())), ...paced], installed)),
    ...restricted.map(
      ([module]) => `${module}: uninstall, for its kymaSelector, unless --restricted-default-modules names it`,
    ),
  ];
}

function asTheyRender({ catalogue, settings }: Fleet, ours: Manifest): Rendered {
  const [module, was] = [moduleNameOf(ours), manifestSource(ours)];
  const component = catalogue.release(module)?.spec?.ocmComponentName;
  if (!component) throw new Error('lifecycle-manager needs spec.ocmComponentName in its ModuleReleaseMeta');
  if (was.chart && !settings.prefersOcm) throw new Error('it is a Helm chart, which lifecycle-manager cannot install');
  const source = {
    ...was,
    ...(settings.prefersOcm && { chart: undefined, component, localizeImages: true as const }),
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
  return { changes: [...moves, ...modules.flatMap(({ changes }) => changes)], modules };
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
      theirs,
      isFrozen(module.ours),
      existing.find(({ metadata }) => metadata.name === theirs.metadata.name),
    );
    const refs = [...target.inventory.entries.values(), ...(target.inventory.record.defaults ?? [])].map(
      ({ ref }) => ref,
    );
    await inParallel(refs, (ref) => handOver(target, ref, KLM_MANAGER.modules));
  }
}
