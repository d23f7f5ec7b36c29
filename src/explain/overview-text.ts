import { type Colors, printable } from '../base/terminal.ts';
import { count, cut, listSome, number, shortCommit } from '../base/text.ts';
import { countHeld } from '../checks/holds.ts';
import { adviceLines } from './advice.ts';
import { age } from './agents.ts';
import type { AppView } from './apps.ts';
import type { VersionView } from './modules.ts';
import type { ExtensionView, Overview } from './overview.ts';
import { agentName, qualifiedName, shortfallsOf, standingOf, stateCounts, unreadyFirst } from './phrases.ts';
import type { Problem } from './problems.ts';
import { rolloutDetails } from './rollout-text.ts';
import type { RolloutView } from './rollouts.ts';
import type { SyncView } from './syncs.ts';
import { MAX_MESSAGE, MAX_ROWS, section, unreadableLines } from './text.ts';

const MAX_PROBLEMS = 8;
const MAX_ADVISED = 4;

function problemRow({ severity, kind, message, count: amount, names, modules }: Problem): string[] {
  const who =
    amount === 1
      ? `${kind} ${names[0]}`
      : `${count(amount, kind)} (${names.slice(0, 2).join(', ')}${amount > 2 ? ', …' : ''})`;
  return [severity, `${who}${modules.length > 0 ? `, ${listSome(modules, 3)}` : ''}: ${cut(message, MAX_MESSAGE)}`];
}

function syncRow(sync: SyncView, now: number): string[] {
  const { name, revision, attemptedRevision, held } = sync;
  const [latest] = sync.history;
  const remarks = [
    latest && `"${cut(latest.subject, 50)}", ${age(latest.appliedAt, now)} ago`,
    sync.mode === 'Detect'
      ? 'detects only'
      : attemptedRevision && attemptedRevision !== revision && `${shortCommit(attemptedRevision)} is not applied`,
    held && `${countHeld(held.count, held.adoptions)} held`,
    // No problem is listed for a sync that only waits.
    sync.state === 'Progressing' && !sync.suspended && cut(sync.message, 120),
  ];
  return [
    name,
    sync.suspended ? 'Suspended' : sync.state,
    shortCommit(revision ?? '-'),
    remarks.filter(Boolean).join('; '),
  ];
}

function runtimesText({ installedVersion, runtimes, states, wanted }: VersionView): string {
  const { Ready, ...others } = states;
  const remarks = [
    stateCounts(others).join(', '),
    wanted.map((one) => `${number(one.runtimes)} set to ${one.version}`).join(', '),
  ];
  const remark = remarks.filter(Boolean).join('; ');
  return `${number(runtimes)} on ${installedVersion ?? 'none'}${remark && ` (${remark})`}`;
}

function moduleRows({ modules, channels }: Overview): string[][] {
  const rows = modules.map((module) => [
    module.name,
    ...channels.map((name) => module.channels.find(({ channel }) => channel === name)?.version ?? '-'),
    listSome(module.versions.map(runtimesText)) || '-',
  ]);
  return rows.length > 0 ? [['MODULE', ...channels, 'RUNTIMES'], ...rows] : [];
}

function rolloutRow(view: RolloutView): string[] {
  const { name, version, phase, wave, waves, counts, soakUntil } = view;
  if (phase === 'Completed' && counts.total === 0) return [name, version, phase, '-', 'nobody took part'];
  const progress = [
    `${number(counts.done)}/${number(counts.total)} done`,
    counts.inFlight > 0 && `${number(counts.inFlight)} upgrading`,
    ...shortfallsOf(view),
    soakUntil && !view.waitingForEvidence && `soaks until ${soakUntil}`,
  ];
  const place = `wave ${wave}/${Math.max(wave, waves.length)}`;
  return [name, version, standingOf(view), place, progress.filter(Boolean).join(', ')];
}

function withShortfallsFirst(views: RolloutView[]): RolloutView[] {
  return views.toSorted((a, b) => shortfallsOf(b).length - shortfallsOf(a).length);
}

function extensionRow({ name, state, paused, installedVersion, resolvedVersion, ...request }: ExtensionView): string[] {
  const onward = resolvedVersion && resolvedVersion !== installedVersion ? ` → ${resolvedVersion}` : '';
  return [name, paused ? 'Paused' : state, `${request.package} ${installedVersion ?? 'none'}${onward}`];
}

/** The ways out of the first problems, and on for each rollout that only waits for a person. */
function nextRows({ problems, rollouts }: Overview): string[][] {
  const waiting = rollouts.filter(({ state }) => state !== 'Failing');
  return [
    ...problems.slice(0, MAX_ADVISED).map(({ kind, names, next }) => ({ who: `${kind} ${names[0]}`, next })),
    ...waiting.map(({ name, next }) => ({ who: `Rollout ${name}`, next })),
  ].flatMap(({ who, next }) => adviceLines(next).map((line, index) => [index === 0 ? who : '', line]));
}

function verdict({ problems, gaps, unchecked }: Overview, colors: Colors): string[] {
  if (unchecked) return ['', colors[unchecked.isTotal ? 'red' : 'yellow'](printable(unchecked.text))];
  if (problems.length > 0) return [];
  if (gaps.length > 0) return ['', colors.yellow('Not everything could be read, so something may be failing unseen.')];
  return ['', colors.green('Nothing is failing.')];
}

function rolloutLines({ rollouts }: Overview, colors: Colors): string[] {
  const views = unreadyFirst(withShortfallsFirst(rollouts));
  const details = views
    .slice(0, MAX_ROWS)
    .flatMap((view) => rolloutDetails(view).map((line, index) => [index === 0 ? view.name : '', line]));
  return [...section('Rollouts', views.map(rolloutRow), colors), ...section('Waves', details, colors, Infinity)];
}

function appRow({ name, state, paused, message }: AppView): string[] {
  return [name, paused ? 'Paused' : state, state === 'Progressing' && !paused ? cut(message, 120) : ''];
}

/** The problems and what to do come last, where a terminal leaves them in sight. */
export function overviewText(overview: Overview, colors: Colors): string {
  const { namespace, fleet, gaps } = overview;
  const now = Date.parse(overview.time);
  const kymas = `${count(fleet.kymas, 'Kyma')}${fleet.kymas > 0 ? ` (${stateCounts(fleet.states).join(', ')})` : ''}`;
  const agents = overview.agents.map(({ shard, state, kymas, message }) => [
    agentName({ shard }),
    state,
    overview.agents.length > 1 ? `${message}; ${count(kymas, 'Kyma')}` : message,
  ]);
  const listed = <T extends { name: string; namespace?: string; state: string }>(views: T[]): T[] =>
    unreadyFirst(views).map((view) => ({ ...view, name: qualifiedName(view, namespace) }));
  const syncs = listed(overview.syncs).map((sync) => syncRow(sync, now));
  return [
    colors.bold(printable(`Namespace ${namespace}${gaps.some(({ kind }) => kind === 'Kyma') ? '' : `: ${kymas}`}`)),
    ...section('Agents', agents, colors),
    ...section('Git', syncs, colors),
    ...section('Modules', moduleRows(overview), colors, Infinity),
    ...rolloutLines(overview, colors),
    ...section('Extensions', listed(overview.extensions).map(extensionRow), colors),
    ...section('Apps', listed(overview.apps).map(appRow), colors),
    ...unreadableLines(gaps, colors),
    ...section('Problems', overview.problems.map(problemRow), colors, MAX_PROBLEMS),
    ...section('Next', nextRows(overview), colors, Infinity),
    ...verdict(overview, colors),
  ].join('\n');
}
