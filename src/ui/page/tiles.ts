import { count, number, shortCommit } from '../../base/text.ts';
import { qualifiedName, stateCounts } from '../../explain/phrases.ts';
import type { Summary } from '../protocol.ts';
import { type Child, el } from './dom.ts';
import { isEmptyNamespace, isForbidden, lacks, type Tone } from './parts.ts';

interface Tile {
  figure: string;
  detail: string;
  tone?: Tone;
}

const UNKNOWN: Tile = { figure: 'Unknown', detail: 'could not be read', tone: 'idle' };

function revision({ syncs, namespace }: Summary): Tile {
  const own = syncs.filter((view) => qualifiedName(view, namespace) === view.name);
  const sync = own.find(({ name }) => name === 'default') ?? own[0];
  if (!sync?.revision) return { figure: 'None', detail: sync ? 'no commit applied yet' : 'no GitSync', tone: 'idle' };
  const subject = sync.history.find((entry) => entry.revision === sync.revision)?.subject ?? sync.url;
  return { figure: shortCommit(sync.revision), detail: syncs.length > 1 ? `${sync.name}: ${subject}` : subject };
}

function runtimes({ fleet: { kymas, states } }: Summary): Tile {
  const { Ready = 0, ...others } = states;

  return {
    figure: `${number(Ready)} of ${number(kymas)}`,
    detail: stateCounts(others).join(' · ') || (kymas ? 'all of them' : 'no Kymas'),
  };
}

function rollouts({ rollouts: all }: Summary): Tile {
  const inPhase = (...phases: string[]): number => all.filter(({ phase }) => phases.includes(phase)).length;
  const sum = (views: typeof all, field: 'failed' | 'skipped' | 'stranded'): number =>
    views.reduce((total, { counts }) => total + (counts[field] ?? 0), 0);
  const completed = all.filter(({ phase }) => phase === 'Completed');
  const others = {
    'waiting for evidence': all.filter(({ waitingForEvidence }) => waitingForEvidence).length,
    'waiting for approval': all.filter(({ waitingForApproval }) => waitingForApproval).length,
    paused: inPhase('Paused'),
    stopped: inPhase('Halted', 'RolledBack'),
    completed: completed.length,
  };
  const left = { failed: sum(completed, 'failed'), skipped: sum(completed, 'skipped'), stranded: sum(all, 'stranded') };
  const detail = [
    ...Object.entries(others).flatMap(([word, amount]) => (amount ? [`${number(amount)} ${word}`] : [])),
    ...Object.entries(left).flatMap(([word, amount]) => (amount ? [`${count(amount, 'runtime')} ${word}`] : [])),
  ];
  return {
    figure: `${number(inPhase('Pending', 'Progressing', 'RollingBack'))} under way`,
    detail: detail.join(' · '),
  };
}

function failing({ problems, gaps, unchecked }: Summary): Tile {
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  const detail = `${count(problems.length - errors, 'warning')}${gaps.length > 0 ? ' in what could be read' : ''}`;
  if (errors > 0) return { figure: count(errors, 'error'), detail, tone: 'bad' };
  if (gaps.length > 0 || unchecked) return { figure: 'Unknown', detail: `no error and ${detail}`, tone: 'idle' };
  return { figure: 'No errors', detail, tone: problems.length > 0 ? 'caution' : 'good' };
}

export function tiles(overview: Summary): Child {
  if (isEmptyNamespace(overview)) return false;
  const ofKind = (title: string, kind: string, tile: (overview: Summary) => Tile): [string, Tile][] =>
    isForbidden(overview, kind) ? [] : [[title, lacks(overview, kind) ? UNKNOWN : tile(overview)]];
  const all: [string, Tile][] = [
    ...ofKind('Revision', 'GitSync', revision),
    ...ofKind('Runtimes ready', 'Kyma', runtimes),
    ...ofKind('Rollouts', 'Rollout', rollouts),
    ['Failing', failing(overview)],
  ];
  return all.map(([title, { figure, detail, tone }]) =>
    el('li', { class: tone }, el('p.quiet', title), el('b', figure), el('p.quiet', { title: detail }, detail)),
  );
}
