import { CONFIG_MAP } from '../api/builtin.ts';
import { heartbeatName, leaseName } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import type { Snapshot, UnreadableKind } from './snapshot.ts';
import { isHidden } from './snapshot.ts';

export function agentNamespaces({ agentMarkers }: Snapshot): string[] {
  return agentMarkers.flatMap(({ metadata }) => metadata.namespace ?? []).sort();
}

function isAboutMarkers({ kind }: UnreadableKind): boolean {
  return kind === CONFIG_MAP.kind;
}

/** Whether an agent of this namespace serves others. For a viewer who may not read the markers, a Lease must tell. */
export function hasOwnAgent(snapshot: Snapshot): boolean {
  const { namespace, gaps, leases } = snapshot;
  if (agentNamespaces(snapshot).includes(namespace)) return true;
  return (
    gaps.some(isAboutMarkers) && leases.some(({ metadata }) => [leaseName(), heartbeatName()].includes(metadata.name))
  );
}

/** The snapshot with all that its agent serves in its lists, and with only the gaps that may hide some of that. */
export function withServed(snapshot: Snapshot): Snapshot {
  const [servesOthers, taken] = [hasOwnAgent(snapshot), new Set(agentNamespaces(snapshot))];
  const served = <T extends KubeObject>(others: T[]): T[] =>
    servesOthers ? others.filter(({ metadata }) => !taken.has(metadata.namespace ?? '')) : [];
  const own = snapshot.gaps.filter(({ otherNamespaces }) => !otherNamespaces);
  const further = snapshot.gaps.filter(
    (gap) => servesOthers && !isAboutMarkers(gap) && !own.some(({ kind }) => kind === gap.kind),
  );
  return {
    ...snapshot,
    gitSyncs: [...snapshot.gitSyncs, ...served(snapshot.otherGitSyncs)],
    extensions: [...snapshot.extensions, ...served(snapshot.otherExtensions)],
    apps: [...snapshot.apps, ...served(snapshot.otherApps)],
    gaps: [...own, ...further],
  };
}

/** Whether the namespace was seen to hold nothing that Sluice deploys or deploys to. */
export function isEmpty(snapshot: Snapshot): boolean {
  const lists = {
    GitSync: snapshot.gitSyncs,
    ModuleReleaseMeta: snapshot.releases,
    ModuleTemplate: snapshot.templates,
    Kyma: snapshot.kymas,
    Rollout: snapshot.rollouts,
    Extension: snapshot.extensions,
    App: snapshot.apps,
  };
  return Object.entries(lists).every(([kind, { length }]) => length === 0 && !isHidden(snapshot, kind));
}
