import type { ChannelChange, HistoryEntry } from '../../api/generated/types.ts';
import { count, shortCommit } from '../../base/text.ts';
import type { AgentView } from '../../explain/agents.ts';
import type { AppView } from '../../explain/apps.ts';
import type { ExtensionView } from '../../explain/overview.ts';
import { agentName, qualifiedName, unreadyFirst } from '../../explain/phrases.ts';
import type { SyncView } from '../../explain/syncs.ts';
import type { Summary } from '../protocol.ts';
import { type Child, el } from './dom.ts';
import { code, folded, isEmptyNamespace, lacks, note, quiet, section, stateTag, when } from './parts.ts';

const MOST_CHANGES = 5;
const MOST_COMMITS = 3;

function change({ module, channel, type, from, to }: ChannelChange): HTMLElement {
  const versions = [from, to].filter(Boolean).join(' → ');
  return el('p', el('small.quiet', `${module} ${channel} `, code(versions), type !== 'upgrade' && ` (${type})`));
}

function commit({ revision, subject, appliedAt, changes }: HistoryEntry): HTMLElement {
  return el(
    'div.item.commit',
    { 'data-key': `${revision} ${appliedAt}` },
    el('code', { title: revision }, shortCommit(revision)),
    el('span', subject),
    el('small.quiet', when(appliedAt)),
    el('div', folded(changes.map(change), MOST_CHANGES)),
  );
}

interface Card {
  remark?: Child;
  /** In place of the state. */
  label?: string | false;
  facts?: unknown[];
}

/** A line with the object's name and state, its facts, and its message unless it is ready. */
function card(
  view: SyncView | ExtensionView | AppView,
  { namespace }: Summary,
  { remark, label, facts = [] }: Card,
): HTMLElement {
  const [name, { state, message }] = [qualifiedName(view, namespace), view];
  return el(
    'div.item',
    { 'data-key': name },
    el('div.line', el('h3', name), remark, el('span.end', stateTag(label || state))),
    el('small.quiet', facts.filter(Boolean).join(' · ')),
    state !== 'Ready' && el('p.message', message),
  );
}

function sync(view: SyncView, overview: Summary): HTMLElement {
  const { suspended, mode, url, ref, path, history } = view;
  const remark = mode === 'Detect' && quiet('detects only');
  return el(
    'div.group',
    { 'data-key': qualifiedName(view, overview.namespace) },
    card(view, overview, { remark, label: suspended && 'Suspended', facts: [url, ref, path] }),
    history.length > 0 ? folded(history.map(commit), MOST_COMMITS) : note('No commit has been applied.'),
  );
}

export function history(overview: Summary): Child {
  const items = unreadyFirst(overview.syncs).map((view) => sync(view, overview));
  return section(overview, ['GitSync'], items, 'No GitSync.');
}

function extension(view: ExtensionView, overview: Summary): HTMLElement {
  const { installedVersion: installed, resolvedVersion: resolved, paused } = view;
  const versions = [installed ?? 'not installed', resolved !== installed && resolved].filter(Boolean).join(' → ');
  const facts = [view.package, view.channel, view.range];
  return card(view, overview, { remark: code(versions), label: paused && 'Paused', facts });
}

export function extensions(overview: Summary): Child {
  const items = unreadyFirst(overview.extensions).map((view) => extension(view, overview));
  return section(overview, ['Extension'], items);
}

export function apps(overview: Summary): Child {
  const items = unreadyFirst(overview.apps).map((view) => card(view, overview, { label: view.paused && 'Paused' }));
  return section(overview, ['App'], items);
}

function agent(view: AgentView): HTMLElement {
  const { state, kymas, message } = view;
  return el(
    'div.item',
    { 'data-key': agentName(view) },
    el(
      'div.line',
      el('h3', agentName(view)),
      kymas > 0 && quiet(count(kymas, 'Kyma')),
      el('span.end', stateTag(state)),
    ),
    el('small.quiet', message),
  );
}

export function agents(overview: Summary): Child {
  const isUntold = lacks(overview, 'Lease') || isEmptyNamespace(overview);
  return section(overview, ['Lease'], isUntold ? [] : overview.agents.map(agent));
}
