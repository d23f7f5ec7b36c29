// JavaScript would round an int64 past 2^53, so such a number goes through the rules as marked text.
const MARK = String.raw`\u0000int64:`;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const MARKED = /(?<=[:,[])"\\u0000int64:(-?\d+)"/g;

export function parseExactly(json: string): unknown {
  const isLarge = (token: string): boolean => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
  const marked =
    /\d{16}/.test(json) && json.replace(STRING_OR_NUMBER, (token) => (isLarge(token) ? `"${MARK}${token}"` : token));
  return JSON.parse(marked || json);
}

export function stringifyExactly(value: unknown): string {
  return JSON.stringify(value).replace(MARKED, '$1');
}

/** The number that `parseExactly` has marked, if this is one. */
export function largeInteger(value: unknown): bigint | undefined {
  const digits = typeof value === 'string' && value.startsWith('\0') && /^.int64:(-?\d+)$/.exec(value)?.[1];
  return digits ? BigInt(digits) : undefined;
}
