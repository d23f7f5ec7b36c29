import { groupBy } from '../api/collections.ts';
import type { Kyma, ModuleStatus } from '../api/generated/types.ts';
import { compareText, sortedBy } from '../api/text.ts';
import { assignmentsOf } from '../release/channels.ts';
import { compareCore } from '../release/version.ts';
import type { Picture } from './picture.ts';

/** How many are in each state. A state that none is in is left out, and `Pending` stands for no state. */
export type StateCounts = Record<string, number>;

export interface VersionView {
  /** Null for runtimes that ask for the module and have no version of it. */
  version: string | null;
  runtimes: number;
  states: StateCounts;
}

export interface ModuleView {
  name: string;
  channels: { channel: string; version: string }[];
  /** Highest first. */
  versions: VersionView[];
}

export function countStates(states: (string | undefined)[]): StateCounts {
  const groups = groupBy(states, (state) => state || 'Pending');
  return Object.fromEntries(sortedBy(groups, ([state]) => state).map(([state, { length }]) => [state, length]));
}

export function modulesOn({ spec, status }: Kyma): (Partial<ModuleStatus> & { name: string })[] {
  const reported = status?.modules ?? [];
  const unreported = spec?.modules?.filter(({ name }) => !reported.some((module) => module.name === name)) ?? [];
  return [...reported, ...unreported.map(({ name }) => ({ name }))];
}

function highestFirst({ version: a }: VersionView, { version: b }: VersionView): number {
  if (a === null || b === null) return a === null ? 1 : -1;
  return compareCore(b, a) || compareText(b, a);
}

export function modulesOf({ releases, templates, kymas }: Picture): ModuleView[] {
  const offered = groupBy(assignmentsOf(releases, templates), ({ module }) => module);
  const running = groupBy(kymas.flatMap(modulesOn), ({ name }) => name);
  return [...new Set([...offered.keys(), ...running.keys()])].sort().map((name) => ({
    name,
    channels: (offered.get(name) ?? []).map(({ channel, version }) => ({ channel, version })),
    versions: Array.from(
      groupBy(running.get(name) ?? [], ({ version }) => version || null),
      ([version, all]) => ({ version, runtimes: all.length, states: countStates(all.map(({ state }) => state)) }),
    ).sort(highestFirst),
  }));
}
