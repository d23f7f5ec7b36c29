import { compareText, count, number } from '../../base/text.ts';
import { sluiceCommand } from '../../explain/advice.ts';
import { versionText } from '../../explain/phrases.ts';
import type { ModuleCell, Row, Summary } from '../protocol.ts';
import { hintsFor, search } from '../search.ts';
import type { View } from './address.ts';
import { command } from './commands.ts';
import { byId, type Child, el, show } from './dom.ts';
import { code, lacks, narrow, quiet, SIGNS, section, showSection, stateTag, toneOf } from './parts.ts';

export const PAGE_SIZE = 50;

function urgency({ state }: Row): number {
  return state === 'Error' ? 2 : Number(state === 'Warning');
}

/** What fails comes first. Other states do not count, so that a rollout does not shuffle the list. */
export function inOrder(rows: Iterable<Row>): Row[] {
  return [...rows].sort((a, b) => urgency(b) - urgency(a) || compareText(a.name, b.name));
}

function chip(cell: ModuleCell): HTMLElement {
  const [{ name, state }, version] = [cell, versionText(cell)];
  const tone = toneOf(state);
  if (tone === 'good') return el('span.chip', `${name} `, quiet(version));
  return el(`span.chip.${tone}`, [SIGNS[tone], name, version, state].filter(Boolean).join(' '));
}

function detail({ name, labels, modules }: Row, overview: Summary): HTMLElement {
  const tags = Object.entries(labels).map(([key, value]) =>
    narrow(`${key}=${value}`, el('span.chip', `${key}=${value}`)),
  );
  return el(
    'div',
    modules.map((cell) =>
      el(
        'p.line',
        el('b', cell.name),
        code(versionText(cell)),
        quiet(cell.channel),
        stateTag(cell.state),
        cell.message,
      ),
    ),
    el('p.chips', tags),
    el('div', quiet('Why it is on these versions:'), command(sluiceCommand(overview, 'explain', `kyma/${name}`))),
  );
}

function item(row: Row, overview: Summary): HTMLElement {
  const { name, state, channel, modules } = row;
  const cells = [el('b', name), el('span', stateTag(state)), quiet(channel), el('span.chips', modules.map(chip))];
  return el('details', { 'data-key': name }, el('summary', cells), detail(row, overview));
}

/** An open row is drawn even past the limit, so that a link to it works. */
function list(overview: Summary, rows: Row[], { open }: View, limit: number): HTMLElement {
  const heads: Child = ['Kyma', 'State', 'Channel', 'Modules'].map((head) => el('span', head));
  const drawn = rows.filter(({ name }, index) => index < limit || open.includes(name));
  const rest = rows.length - drawn.length;
  return el(
    'div',
    el('div.heads', { 'aria-hidden': true }, heads),
    drawn.map((row) => item(row, overview)),
    rest > 0 && el('button.more', `Show ${Math.min(rest, PAGE_SIZE)} more of ${number(rest)}`),
  );
}

function noMatch(rows: Row[], query: string): HTMLElement {
  const hints = hintsFor(rows, query).map((hint) => el('p.quiet', hint));
  return el('div.item', el('p', 'No Kyma matches.'), hints);
}

/** Searches every row, and draws only the first `limit` that match. */
export function showFleet(overview: Summary, rows: Row[], view: View, limit: number): void {
  const found = search(rows, view.query);
  const total = count(rows.length, 'Kyma');
  const content =
    rows.length === 0 ? [] : [found.length > 0 ? list(overview, found, view, limit) : noMatch(rows, view.query)];
  show('matches', !lacks(overview, 'Kyma') && (view.query.trim() ? `${number(found.length)} of ${total}` : total));
  showSection('fleet', section(overview, ['Kyma'], content));
  for (const row of byId('fleet').querySelectorAll('details')) row.open = view.open.includes(row.dataset.key ?? '');
}
