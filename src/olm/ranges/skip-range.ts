import type { SemVer } from 'semver';
import { overText, parseAlternatives, quote, type Test } from './alternatives.ts';
import { parseVersion } from './order.ts';

/** Where a version lies: -1 below what a term names, 0 within it, 1 above it. */
type Side = (version: SemVer) => number;

const SIDES: Record<string, number[]> = {
  '': [0],
  '=': [0],
  '==': [0],
  '!': [-1, 1],
  '!=': [-1, 1],
  '<': [-1],
  '<=': [-1, 0],
  '>': [1],
  '>=': [0, 1],
};

const WILDCARD = /^(\d+)(?:\.(\d+|x))?\.x$/;

/**
 * The grammar of blang/semver v4, in which a channel entry's `skipRange` is written. Prereleases are versions like any
 * other. What blang drops unread, such as the `-` of `1.0.0 - 2.0.0` or the `~` of `~1.2.x`, is refused.
 */
export function parseSkipRange(text: string): (version: string) => boolean {
  return overText(skipRangeTest(text));
}

/** For trying one parsed version against many ranges. */
export function skipRangeTest(text: string, name = 'skipRange'): Test {
  return parseAlternatives(text, { name, example: '>=1.2.0 <2.0.0', or: /(?<!\S)\|\|(?!\S)/, read });
}

function read(alternative: string): Test[] | string {
  if (alternative.includes(',')) return 'its parts are separated by spaces, not commas';
  if (alternative.includes('||')) return '"||" needs a space on each side';
  const tests: Test[] = [];
  for (const term of alternative.replace(/([<>=])\s+/g, '$1').split(/\s+/)) {
    const bound = term.replace(/^[<>=!~^]+/, '');
    const sign = term.slice(0, term.length - bound.length);
    const sides = SIDES[sign];
    if (!sides) return `${quote(sign)} is not an operator`;
    const sideOf = exactSide(bound) ?? wildcardSide(bound);
    if (!sideOf) return `${quote(term)} does not name a version such as 1.2.3 or 1.2.x`;
    // blang reads `!=1.x` as both below and above 1.x, which matches nothing. We allow no upgrade that OLM would not.
    const isEmpty = sign.startsWith('!') && WILDCARD.test(bound);
    tests.push((version) => !isEmpty && sides.includes(sideOf(version)));
  }
  return tests;
}

function exactSide(text: string): Side | undefined {
  const bound = parseVersion(text);
  return bound && ((version) => version.compare(bound));
}

/** blang reads `1.x.x` as `1.0.x`, not as `1.x`. */
function wildcardSide(text: string): Side | undefined {
  const [, major, second] = WILDCARD.exec(text) ?? [];
  const floor = parseVersion(`${major}.${second?.replace('x', '0') ?? 0}.0`);
  const next = floor && parseVersion(second ? `${floor.major}.${floor.minor + 1}.0` : `${floor.major + 1}.0.0`);
  return floor && next && ((version) => (version.compare(floor) < 0 ? -1 : Number(version.compare(next) >= 0)));
}
