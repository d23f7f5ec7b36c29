import { listSome, messageOf } from '../base/text.ts';
import { versionQuery } from '../explain/version-query.ts';
import type { Row } from './protocol.ts';

/** One word of a search. */
interface Term {
  matches(row: Row): boolean;
  /** What could be written instead, for when the term matches no row. */
  hint(rows: Row[]): string;
}

type Values = (row: Row) => (string | undefined)[];

function lower(text = ''): string {
  return text.toLowerCase();
}

const FIELDS = new Map<string, Values>([
  ['name', ({ name }) => [name]],
  ['state', ({ state }) => [state]],
  ['channel', ({ channel }) => [channel]],
  ['module', ({ modules }) => modules.map(({ name }) => name)],
  ['version', ({ modules }) => modules.map(({ installedVersion }) => installedVersion)],
  ['wanted', ({ modules }) => modules.map(({ wantedVersion }) => wantedVersion)],
  ['label', ({ labels }) => Object.keys(labels)],
  ['problem', ({ problems = [] }) => problems],
]);

const MOST_SUGGESTIONS = 8;

function known(rows: Row[], values: Values): string {
  return listSome(
    [...new Set(rows.flatMap(values))].filter((value): value is string => Boolean(value)).sort(),
    MOST_SUGGESTIONS,
  );
}

function textOf({ name, state, channel, labels, modules }: Row): string {
  const cells = modules.map(
    ({ name, installedVersion: version = '', state, message = '' }) => `${name} ${version} ${state} ${message}`,
  );
  return lower([name, state, channel, ...Object.entries(labels).map((label) => label.join('=')), ...cells].join(' '));
}

function textTerm(text: string): Term {
  return { matches: (row) => textOf(row).includes(text), hint: () => `Nothing has the text "${text}".` };
}

/** The range's test, or why it is no range. */
function rangeOf(text: string): ((version: string) => boolean) | string {
  try {
    return versionQuery(text);
  } catch (error) {
    return messageOf(error);
  }
}

function withoutV(version: string): string {
  return lower(version).replace(/^v/, '');
}

/** A whole version is compared as text. A range finds what it does for `sluice fleet list`. */
function versionTerm(subject: string, values: Values, wanted: string): Term {
  const range = /^(none|v?\d+\.\d+\.\d+((-[a-z]|\+)[\w.+-]*)?)?$/.test(wanted) ? undefined : rangeOf(wanted);
  const isWanted = (version: string): boolean =>
    !wanted || withoutV(version) === withoutV(wanted) || (typeof range === 'function' && range(version));
  return {
    matches: (row) => values(row).some((version) => version !== undefined && isWanted(version)),
    hint: (rows) => `${typeof range === 'string' ? `${range}. ` : ''}${subject}: ${known(rows, values) || 'none'}.`,
  };
}

function moduleTerm(module: string, wanted: string): Term {
  const values: Values = ({ modules }) =>
    modules.filter(({ name }) => lower(name) === module).map(({ installedVersion = 'none' }) => installedVersion);
  const { matches, hint } = versionTerm(`Installed versions of ${module}`, values, wanted);
  return { matches, hint: (rows) => (known(rows, values) ? hint(rows) : keyTerm('module', module).hint(rows)) };
}

/** `key:value` and `key=value` are the same: a field of that name, or a label. */
function keyTerm(key: string, wanted: string): Term {
  const field = FIELDS.get(key);
  if (field && (key === 'version' || key === 'wanted')) return versionTerm(`Values of ${key}`, field, wanted);
  const values: Values = (row) => [
    ...(field?.(row) ?? []),
    ...Object.keys(row.labels).flatMap((label) => (`/${lower(label)}`.endsWith(`/${key}`) ? [row.labels[label]] : [])),
  ];
  function hint(rows: Row[]): string {
    if (key === 'problem') return 'That problem is over.';
    if (field || known(rows, values)) return `Values of ${key}: ${known(rows, values) || 'none'}.`;
    const labels = known(rows, ({ labels }) => Object.keys(labels)) || 'none';
    return `There is no field or label ${key}. Fields: ${[...FIELDS.keys()].join(', ')}. Labels: ${labels}.`;
  }
  return { matches: (row) => values(row).some((value) => !wanted || lower(value) === wanted), hint };
}

function not({ matches }: Term, word: string): Term {
  return { matches: (row) => !matches(row), hint: () => `${word} leaves out every Kyma.` };
}

function termOf(word: string): Term {
  if (/^-[^-]/.test(word)) return not(termOf(word.slice(1)), word);
  const [, key = '', sign, value = ''] = /^([^:=@!]+)(!=|==|[:=@])(.*)$/.exec(word) ?? [];
  if (!sign) return textTerm(word);
  if (sign === '@') return moduleTerm(key, value);
  const term = keyTerm(key, value);
  if (sign === '!=') return not(term, word);
  if (sign !== ':' || FIELDS.has(key)) return term;
  // Messages have colons too, as in an address or an image.
  return { ...term, matches: (row) => term.matches(row) || textOf(row).includes(word) };
}

function wordsOf(query: string): string[] {
  return query.split(/\s+/).filter(Boolean);
}

/** The rows that match every term. docs/ui.md lists the forms of a term. */
export function search(rows: Row[], query: string): Row[] {
  const terms = wordsOf(lower(query)).map(termOf);
  return rows.filter((row) => terms.every(({ matches }) => matches(row)));
}

/** Why a search finds nothing. */
export function hintsFor(rows: Row[], query: string): string[] {
  const fruitless = wordsOf(lower(query))
    .map(termOf)
    .filter(({ matches }) => !rows.some(matches));
  return fruitless.length > 0
    ? [...new Set(fruitless.map(({ hint }) => hint(rows)))]
    : ['Each term matches some Kymas, but no Kyma matches them all.'];
}

/** The search with one more term. */
export function narrowed(query: string, term: string): string {
  return [...new Set([...wordsOf(query), term])].join(' ');
}
