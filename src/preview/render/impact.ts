import type { Impact } from '../../api/generated/types.ts';
import { groupBy } from '../../base/collections.ts';
import { compareText, count, number } from '../../base/text.ts';
import type { FleetVersions, Preview } from '../model.ts';
import { plain, SHOWN, sentence } from './plain.ts';

/** The Kymas and Extensions with the same outcome and reason, in `plain` text. */
export interface ImpactGroup {
  outcome: Impact['outcome'];
  reason: string;
  size: number;
  names: string[];
}

export interface FleetSummary {
  /** `1,204 of 5,000 Kymas change`. */
  headline: string;
  groups: ImpactGroup[];
}

const OUTCOMES = ['broken', 'uninstall', 'downgrade', 'reapply', 'upgrade', 'install', 'waiting', 'held'] as const;
const NAMED = 3;

function groupOf(outcome: Impact['outcome'], reason: string, members: Impact[]): ImpactGroup {
  const names = members.map(({ kind, namespace, name }) => plain(kind === 'Extension' ? `${namespace}/${name}` : name));
  return { outcome, reason: sentence(reason), size: members.length, names };
}

function groupsOf(outcome: Impact['outcome'], impact: Impact[]): ImpactGroup[] {
  const entries = impact.filter((entry) => entry.outcome === outcome);
  const all = [...groupBy(entries, ({ reason }) => reason)].sort(
    ([a, left], [b, right]) => right.length - left.length || compareText(a, b),
  );
  const groups = all.slice(0, SHOWN.reasonsPerOutcome).map(([reason, members]) => groupOf(outcome, reason, members));
  const rest = all.slice(SHOWN.reasonsPerOutcome).map(([, members]) => members);
  return rest.length > 0
    ? [...groups, groupOf(outcome, `for ${count(rest.length, 'other reason')}`, rest.flat())]
    : groups;
}

function sizeOf({ size, extensions = 0 }: FleetVersions): number {
  return size + extensions;
}

function changing(impact: Impact[], ofKind: string): number {
  const moving = impact.filter(({ kind, outcome }) => kind === ofKind && outcome !== 'held' && outcome !== 'broken');
  return new Set(moving.map(({ namespace = '', name }) => `${namespace}/${name}`)).size;
}

/** Nothing when no fleet is known, or nothing changes at all. */
export function fleetSummary({ report: { impact, changes, objects }, fleet }: Preview): FleetSummary | undefined {
  if (sizeOf(fleet) === 0 || impact.length + changes.length + objects.length === 0) return undefined;
  const shares = Object.entries({ Kyma: fleet.size, Extension: fleet.extensions ?? 0 })
    .filter(([, size]) => size > 0)
    .map(([kind, size]) => `${number(changing(impact, kind))} of ${count(size, kind)}`);
  return {
    headline: `${shares.join(' and ')} ${sizeOf(fleet) === 1 ? 'changes' : 'change'}`,
    groups: OUTCOMES.flatMap((outcome) => groupsOf(outcome, impact)),
  };
}

export function fleetHint({ report, fleet }: Preview): string | undefined {
  return sizeOf(fleet) === 0 && report.changes.length > 0
    ? 'Add --fleet FILE or --cluster to see who is hit.'
    : undefined;
}

/** `a, b, c and 28 more`. */
export function namesText(
  { names }: { names: string[] },
  most = NAMED,
  marked = (name: string): string => name,
): string {
  const rest = names.length - most;
  return names.slice(0, most).map(marked).join(', ') + (rest > 0 ? ` and ${number(rest)} more` : '');
}
