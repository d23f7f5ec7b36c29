import { count, number } from '../../base/text.ts';
import { unreadableByCause } from '../../explain/phrases.ts';
import type { UnreadableKind } from '../../explain/snapshot.ts';
import type { Summary } from '../protocol.ts';
import { type Child, el, show } from './dom.ts';

export type Tone = 'good' | 'bad' | 'caution' | 'note' | 'idle';

/** Each tone has a sign, so that nothing is told by colour alone. */
export const SIGNS: Record<Tone, string> = { good: '✓', bad: '✕', caution: '!', note: '↻', idle: '○' };

const STATES: [Tone, string[]][] = [
  ['good', ['Ready', 'Completed', 'Leading', 'Running', 'Passed', 'Good']],
  [
    'bad',
    [
      'Error',
      'Failing',
      'Halted',
      'RollingBack',
      'RolledBack',
      'WaitingForEvidence',
      'Expired',
      'Released',
      'Failed',
      'Bad',
    ],
  ],
  ['caution', ['Warning', 'Paused', 'Stale', 'Suspended', 'WaitingForApproval', 'NoLease', 'Skipped', 'NoData']],
  ['note', ['Processing', 'Progressing', 'Deleting']],
];

/** docs/ui.md states these limits. */
const [UNFOLDED_ITEMS, MOST_ITEMS] = [15, 200];

export function toneOf(state: string): Tone {
  return STATES.find(([, states]) => states.includes(state))?.[0] ?? 'idle';
}

export function tag(tone: Tone, label: string): HTMLElement {
  return el(`span.tag.${tone}`, el('span', { 'aria-hidden': true }, `${SIGNS[tone]} `), label);
}

export function stateTag(state: string): HTMLElement {
  return tag(toneOf(state), state);
}

export function code(text: string | undefined): HTMLElement {
  return el('code', text);
}

export function quiet(...children: Child[]): HTMLElement {
  return el('span.quiet', children);
}

/** A button that searches the fleet. */
export function find(query: string, ...children: Child[]): HTMLElement {
  return el(
    'button.find',
    { 'data-key': query, 'data-query': query, title: `Search the fleet for ${query}` },
    children,
  );
}

/** A button that adds a term to the search. */
export function narrow(term: string, ...children: Child[]): HTMLElement {
  return el('button.find', { 'data-query': term, 'data-narrows': true, title: `Add ${term} to the search` }, children);
}

export function when(time: string): HTMLElement {
  const style = { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
  return el('time', { datetime: time, title: time }, new Date(time).toLocaleString(undefined, style));
}

export interface Share {
  fill: string;
  size: number;
  label: Child;
  query?: string;
}

/** A stacked bar, and a legend that says the same in words. */
export function stack(shares: Share[]): Child {
  const present = shares.filter(({ size }) => size > 0);
  const segments = present.map(({ fill, size }) => el(`span.${fill}`, { style: `flex-grow: ${size};` }));
  const legend = present.map(({ fill, size, label, query }) => {
    const content = [el(`i.${fill}`), label, ' ', quiet(query && 'on ', number(size))];
    return el('li', { 'data-key': query }, query ? find(query, content) : content);
  });
  return present.length > 0 && [el('div.bar', { 'aria-hidden': true }, segments), el('ul.legend', legend)];
}

export function note(text: string): HTMLElement {
  return el('p.item.quiet', text);
}

/** The first of the items, and a button that shows the others. */
export function folded(items: HTMLElement[], shown: number): Child {
  const rest = items.slice(shown);
  return [
    items.slice(0, shown),
    rest.length > 0 && el('details.fold', el('summary', `and ${number(rest.length)} more`), rest),
  ];
}

export function unreadableText(gaps: UnreadableKind[]): string {
  return unreadableByCause(gaps)
    .map(([kinds, cause]) => `Cannot list and watch ${kinds}: ${cause}.`)
    .join(' ');
}

function gapsIn({ gaps }: Summary, kinds: string[]): UnreadableKind[] {
  return gaps.filter(({ kind, otherNamespaces }) => kinds.includes(kind) && !otherNamespaces);
}

export function lacks(overview: Summary, ...kinds: string[]): boolean {
  return gapsIn(overview, kinds).length > 0;
}

export function isForbidden(overview: Summary, ...kinds: string[]): boolean {
  return gapsIn(overview, kinds).some(({ reason }) => reason === 'Forbidden');
}

export function isEmptyNamespace({ problems }: Summary): boolean {
  return problems.some(({ kind }) => kind === 'Namespace');
}

/**
 * A section's content, with a warning if a kind that it needs could not be read. It is false for a section that is left
 * out: an empty one with no text for that, or one that the reader may not see, which the banner names.
 */
export function section(overview: Summary, kinds: string[], content: HTMLElement[], ifEmpty?: string): Child {
  const gaps = gapsIn(overview, kinds);
  if (content.length === 0 && (isForbidden(overview, ...kinds) || isEmptyNamespace(overview))) return false;
  if (gaps.length + content.length === 0) return ifEmpty !== undefined && note(ifEmpty);
  const rest = content.length - MOST_ITEMS;
  return [
    gaps.length > 0 && el('p.item', tag('caution', 'Unknown'), ' ', unreadableText(gaps)),
    folded(content.slice(0, MOST_ITEMS), UNFOLDED_ITEMS),
    rest > 0 && note(`… and ${count(rest, 'more', 'more')}. sluice status -o json lists them all.`),
  ];
}

/** Draws a section, or hides it with its title and its link. */
export function showSection(id: string, content: Child): void {
  show(id, content);
  for (const part of document.querySelectorAll(`[aria-labelledby=${id}-title], [href="#${id}-title"]`))
    part.toggleAttribute('hidden', content === false);
}
