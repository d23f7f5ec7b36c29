export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

export function cut(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** `1 Kyma`, `1,204 Kymas`. */
export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${number(amount)} ${amount === 1 ? noun : plural}`;
}

const GROUPED = /\B(?=(\d{3})+$)/g;

export function number(amount: number): string {
  return String(amount).replace(GROUPED, ',');
}

/** `a, b, c and 7 more`. */
export function listSome(items: readonly string[], most = 5, separator = ', '): string {
  const shown = items.slice(0, most).join(separator);
  return items.length > most ? `${shown} and ${number(items.length - most)} more` : shown;
}

/** Compares by code unit, so that order does not depend on the machine's locale. */
export function compareText(a = '', b = ''): number {
  return a < b ? -1 : Number(a > b);
}

export function sortedBy<T>(items: Iterable<T>, key: (item: T) => string): T[] {
  const keyed = Array.from(items, (item) => ({ item, key: key(item) }));
  return keyed.sort((a, b) => compareText(a.key, b.key)).map(({ item }) => item);
}

export function shortCommit(id: string): string {
  return id.slice(0, 7);
}

/** A time in UTC without its fraction of a second, from ISO text or from milliseconds. */
export function toSecond(time: string | number): string {
  return `${(typeof time === 'number' ? new Date(time).toISOString() : time).slice(0, 19)}Z`;
}

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** JSON may hold these characters as they are, but a YAML parser refuses them or takes them for line breaks. */
export function asYaml(json: string): string {
  return json.replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, unicodeEscape);
}

export function oneLine(text: string, length = 120): string {
  return cut(text.replace(/[\s\p{Cc}]+/gu, ' ').trim(), length);
}

export function mebibytes(bytes: number): string {
  return `${bytes / 2 ** 20} MiB`;
}
