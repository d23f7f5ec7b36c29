import type { Catalog, Extension } from '../api/generated/types.ts';
import type { KubeObject } from '../api/object.ts';
import { redact } from '../base/redact.ts';
import { sortedBy } from '../base/text.ts';
import { type AgentView, agentsOf } from './agents.ts';
import { type AppView, appView, standaloneApps } from './apps.ts';
import { type Unchecked, uncheckedStates } from './freshness.ts';
import { type HealthSummary, healthOf } from './health.ts';
import { countStates, type ModuleView, modulesOf, type StateCounts } from './modules.ts';
import { type Problem, problemsOf } from './problems.ts';
import { type RolloutView, rolloutView } from './rollouts.ts';
import { isEmpty, withServed } from './served.ts';
import type { Snapshot, UnreadableKind } from './snapshot.ts';
import { type SyncView, syncView } from './syncs.ts';

export interface ExtensionView extends HealthSummary {
  name: string;
  namespace?: string;
  package: string;
  channel?: string;
  range?: string;
  installedVersion?: string;
  resolvedVersion?: string;
  paused: boolean;
}

export interface CatalogView extends HealthSummary {
  name: string;
  source: string;
  digest?: string;
  packages?: number;
}

/** What `sluice status -o json` prints. Lists are sorted by name, and users' text in it is not escaped. */
export interface Overview {
  namespace: string;
  time: string;
  /** What could not be read, and so is missing below. */
  gaps: UnreadableKind[];
  /** Errors first. */
  problems: Problem[];
  agents: AgentView[];
  /** Set while no agent keeps some of the states below current. */
  unchecked?: Unchecked;
  syncs: SyncView[];
  /** The columns of the module by channel table. */
  channels: string[];
  modules: ModuleView[];
  fleet: { kymas: number; states: StateCounts };
  rollouts: RolloutView[];
  extensions: ExtensionView[];
  /** Without those of Extensions. */
  apps: AppView[];
  catalogs: CatalogView[];
  conversions: (HealthSummary & { name: string })[];
}

export function extensionView(extension: Extension): ExtensionView {
  const { metadata, spec, status } = extension;
  // Another project's CRD of this name allows an Extension with no package.
  const request = spec?.source?.package;
  return {
    name: metadata.name,
    namespace: metadata.namespace,
    ...healthOf(extension),
    package: request?.name ?? '',
    channel: request?.channel,
    range: request?.version,
    installedVersion: status?.installedBundle?.version,
    resolvedVersion: status?.resolvedBundle?.version,
    paused: spec?.paused === true,
  };
}

export function catalogView(catalog: Catalog): CatalogView {
  const { metadata, spec, status: { digest, packages } = {} } = catalog;
  return { name: metadata.name, ...healthOf(catalog), source: redact(spec.source), digest, packages };
}

export function byName<T extends KubeObject>(objects: T[]): T[] {
  return sortedBy(objects, ({ metadata }) => metadata.name);
}

export function overviewOf(read: Snapshot, now: number): Overview {
  const snapshot = withServed(read);
  const { namespace, gaps, kymas } = snapshot;
  const [agents, modules] = [agentsOf(snapshot, now), modulesOf(snapshot)];
  return {
    namespace,
    time: new Date(now).toISOString(),
    gaps,
    problems: problemsOf(snapshot, agents, now),
    agents,
    unchecked: isEmpty(snapshot) ? undefined : uncheckedStates(agents),
    syncs: byName(snapshot.gitSyncs).map(syncView),
    channels: [...new Set(modules.flatMap(({ channels }) => channels.map(({ channel }) => channel)))].sort(),
    modules,
    fleet: { kymas: kymas.length, states: countStates(kymas.map(({ status }) => status?.state)) },
    rollouts: byName(snapshot.rollouts).map((rollout) =>
      rolloutView(rollout, snapshot.policies, snapshot.clusterFlags),
    ),
    extensions: byName(snapshot.extensions).map(extensionView),
    apps: byName(standaloneApps(snapshot)).map(appView),
    catalogs: byName(snapshot.catalogs).map(catalogView),
    conversions: byName(snapshot.conversions).map((one) => ({ name: one.metadata.name, ...healthOf(one) })),
  };
}
