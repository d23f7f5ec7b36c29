// kubectl reads YAML 1.1 as go-yaml does, which no mode of the yaml package matches.

const WORDS = new Map<string, boolean | null>([
  ...'y Y yes Yes YES true True TRUE on On ON'.split(' ').map((word) => [word, true] as const),
  ...'n N no No NO false False FALSE off Off OFF'.split(' ').map((word) => [word, false] as const),
  ...['', '~', 'null', 'Null', 'NULL'].map((word) => [word, null] as const),
]);

const NOT_FINITE = /^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/;
const PREFIXED_INTEGER = /^([-+]?)(0[xX][\da-fA-F]+|0[oO][0-7]+|0[bB][01]+)$/;
const BARE_OCTAL = /^([-+]?)0([0-7]+)$/;
const DECIMAL = /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/;

function toNumber(digits: string): number | undefined {
  const prefixed = PREFIXED_INTEGER.exec(digits.replace(BARE_OCTAL, '$10o$2'));
  if (prefixed) return (prefixed[1] === '-' ? -1 : 1) * Number(prefixed[2]);
  return DECIMAL.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : undefined;
}

/** The value of an unquoted scalar. `.inf` and `.nan`, which JSON cannot hold, come back as NaN. */
export function plainValue(text: string): string | number | boolean | null {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text)) return text;
  if (NOT_FINITE.test(text)) return Number.NaN;
  const value = toNumber(text.startsWith('.') ? text : text.replaceAll('_', ''));
  // Adding zero turns -0 into 0.
  return value === undefined ? text : value + 0;
}

/** kustomize follows YAML 1.2 further than kubectl does: `yes` and `on` stay text, and a date becomes a time. */
export function kustomizeValue(text: string): string | number | boolean | null {
  const value = plainValue(text);
  if (typeof value === 'boolean' && !/^(true|false)$/i.test(text)) return text;
  const date = /^(\d{4})-(\d\d?)-(\d\d?)$/
    .exec(text)
    ?.slice(1)
    .map((part) => part.padStart(2, '0'))
    .join('-');
  const isRealDate = date && new Date(`${date}T00:00:00Z`).toJSON()?.startsWith(date);
  return isRealDate ? `${date}T00:00:00Z` : value;
}

/** Whose reading of unquoted values applies: kustomize's for the resources of a kustomization, else kubectl's. */
/** `helm` is for what a chart or template prints: values are read as by kubectl, and of two equal keys the last wins. */
export type Dialect = 'kubectl' | 'kustomize' | 'helm';
