import type { Catalog, Extension, GitSync, HeldDeletes, HistoryEntry } from '../api/generated/types.ts';
import type { KubeObject } from '../api/object.ts';
import { redact } from '../base/redact.ts';
import { sortedBy } from '../base/text.ts';
import { type AgentView, agentsOf } from './agents.ts';
import { type HealthSummary, healthOf } from './health.ts';
import { countStates, type ModuleView, modulesOf, type StateCounts } from './modules.ts';
import { type Problem, problemsOf } from './problems.ts';
import { type RolloutView, rolloutView } from './rollouts.ts';
import type { Snapshot, UnreadableKind } from './snapshot.ts';

export interface SyncView extends HealthSummary {
  name: string;
  url: string;
  ref?: string;
  path?: string;
  mode: 'Apply' | 'Detect';
  suspended: boolean;
  /** The commit in force. */
  revision?: string;
  /** The commit last fetched. It differs from `revision` when sync has refused it. */
  attemptedRevision?: string;
  held?: HeldDeletes & { count: number };
  /** Newest first. */
  history: HistoryEntry[];
}

export interface ExtensionView extends HealthSummary {
  name: string;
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
  syncs: SyncView[];
  /** The columns of the module by channel table. */
  channels: string[];
  modules: ModuleView[];
  fleet: { kymas: number; states: StateCounts };
  rollouts: RolloutView[];
  extensions: ExtensionView[];
  catalogs: CatalogView[];
  conversions: (HealthSummary & { name: string })[];
}

export function syncView(sync: GitSync): SyncView {
  const { metadata, spec, status: { appliedRevision, attemptedRevision, held, counts, history = [] } = {} } = sync;
  return {
    name: metadata.name,
    ...healthOf(sync),
    url: redact(spec.url),
    ref: Object.values(spec.ref ?? {})[0],
    path: spec.path,
    mode: spec.mode ?? 'Apply',
    suspended: spec.suspend === true,
    revision: appliedRevision,
    attemptedRevision,
    held: held && { ...held, count: Math.max(counts?.held ?? 0, held.objects.length) },
    history: history.map((entry) => ({ ...entry, subject: redact(entry.subject) })),
  };
}

export function extensionView(extension: Extension): ExtensionView {
  const { metadata, spec, status } = extension;
  // Another project's CRD of this name allows an Extension with no package.
  const request = spec?.source?.package;
  return {
    name: metadata.name,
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

export function overviewOf(snapshot: Snapshot, now: number): Overview {
  const { namespace, gaps, kymas } = snapshot;
  const [agents, modules] = [agentsOf(snapshot, now), modulesOf(snapshot)];
  return {
    namespace,
    time: new Date(now).toISOString(),
    gaps,
    problems: problemsOf(snapshot, agents, now),
    agents,
    syncs: byName(snapshot.gitSyncs).map(syncView),
    channels: [...new Set(modules.flatMap(({ channels }) => channels.map(({ channel }) => channel)))].sort(),
    modules,
    fleet: { kymas: kymas.length, states: countStates(kymas.map(({ status }) => status?.state)) },
    rollouts: byName(snapshot.rollouts).map((rollout) => rolloutView(rollout, snapshot.policies)),
    extensions: byName(snapshot.extensions).map(extensionView),
    catalogs: byName(snapshot.catalogs).map(catalogView),
    conversions: byName(snapshot.conversions).map((one) => ({ name: one.metadata.name, ...healthOf(one) })),
  };
}
