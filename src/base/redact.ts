import { unicodeEscape } from './text.ts';

const USER_INFO = /(:\/\/)(?:[^/\s:[]+:(?!\d+\/)\S*|[^/\s]*)@/g;
const QUERY = /(:\/\/[^\s?"']*)\?[^\s"']*/g;
/** A shorter secret also occurs inside ordinary words, and the gaps in those words would reveal it. */
const SHORTEST_SECRET = 3;

/** The forms in which a server may repeat a value: whole, in base64, escaped as in JSON, or line by line. */
function formsOf(secret: string): string[] {
  const encoded = secret.trim().length < SHORTEST_SECRET ? [] : [Buffer.from(secret).toString('base64')];
  const json = JSON.stringify(secret).slice(1, -1);
  // Go escapes more than JavaScript does.
  const inGo = [/[<>&\u2028\u2029]/g, /[^ -~]/g].map((escaped) => json.replace(escaped, unicodeEscape));
  return [secret, ...encoded, json, ...inGo, secret.replaceAll("'", "\\'"), ...secret.split('\n')];
}

/**
 * Makes text safe to show. It hides each of `secrets`, and takes the credentials out of every URL: the part before `@`,
 * and the query, which may hold a signature.
 */
export function redact(text: string, secrets: readonly (string | undefined)[] = []): string {
  const longestFirst = secrets
    .flatMap((secret) => (secret ? formsOf(secret) : []))
    .filter((form) => form.trim().length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length);
  const hidden = longestFirst.reduce((rest, form) => rest.replaceAll(form, '***'), text);
  return hidden.replace(USER_INFO, '$1').replace(QUERY, '$1');
}
