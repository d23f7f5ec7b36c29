import type { Crd } from '../api/builtin.ts';
import type { Unstructured } from '../api/object.ts';
import { count, listSome, number } from '../base/text.ts';
import { type CrdChange, compareCrds } from './compare.ts';

export const TIGHTENED = 'crd-constraint-tightened';

export interface CrdPair {
  before: Crd;
  after: Crd;
}

/** A change of a CRD that only its stored objects can show to be safe. */
export interface Tightening extends CrdPair {
  /** The versions that have a tighter constraint. */
  versions: string[];
  /** The CRD's objects that the same change declares, by id. */
  declared?: ReadonlyMap<string, { object: Unstructured; hash: string }>;
}

/** How many stored objects would newly fail, with the first few in words; or why that is not known. */
export type StoredVerdict = { failing: number; examples: string[] } | { unknown: string };

/** By the CRD's name. A CRD whose objects nobody looked at, as in an offline preview, has no entry. */
export type StoredVerdicts = ReadonlyMap<string, StoredVerdict>;

export function tighteningsIn(pairs: CrdPair[]): Tightening[] {
  return pairs.flatMap(({ before, after }) => {
    const versions = compareCrds(before, after).flatMap(({ code, version }) => (code === TIGHTENED && version) || []);
    return versions.length > 0 ? [{ before, after, versions: [...new Set(versions)] }] : [];
  });
}

function consequence(verdict: StoredVerdict | undefined): [CrdChange['severity'], string] {
  if (!verdict) return ['warning', 'stored objects were not checked'];
  if ('unknown' in verdict) return ['error', `stored objects cannot be checked: ${verdict.unknown}`];
  const { failing, examples } = verdict;
  if (failing === 0) return ['warning', 'no stored object is affected'];
  const rest = failing > examples.length ? ` and ${number(failing - examples.length)} more` : '';
  return ['error', `${count(failing, 'stored object')} would fail: ${examples.join(', ')}${rest}`];
}

/** One CRD's changes, with all its tightened constraints as one change that is as grave as the stored objects make it. */
export function withTightenedJudged(changes: CrdChange[], verdict: StoredVerdict | undefined): CrdChange[] {
  const tightened = changes.filter(({ code }) => code === TIGHTENED);
  const [first] = tightened;
  if (!first) return changes;
  const [severity, outcome] = consequence(verdict);
  const constraints = tightened.map(({ message }) => message);
  const message = `${listSome(constraints, 3, '; ')}; ${outcome}`;
  return [...changes.filter(({ code }) => code !== TIGHTENED), { ...first, severity, message }];
}
