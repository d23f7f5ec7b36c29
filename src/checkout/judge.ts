import type { Finding } from '../api/generated/types.ts';
import { listSome } from '../base/text.ts';
import { findingsOf, isError, sortFindings } from '../checks/findings.ts';
import { movesFrom } from '../checks/moves.ts';
import { warning } from '../checks/raised.ts';
import type { Declared } from '../config/declared.ts';
import type { Outside } from '../preview/report.ts';
import type { Draft } from '../promote/draft.ts';
import { otherLandscapes } from '../promote/landscapes.ts';
import { previewChange } from './preview.ts';

/** What the preview would find in a change that is not written yet, against each of its bases. */
export async function judge(bases: Declared[], head: Declared, outside: Outside = {}): Promise<Finding[]> {
  const all: Finding[] = [];
  for (const base of bases) {
    const { report } = await previewChange({ commit: null, declared: base }, { commit: null, declared: head }, outside);
    all.push(...report.findings);
  }
  return sortFindings(all);
}

/** A file can belong to several landscapes. This finds the errors that a change brings to the others, and their moves. */
export async function judgeOthers(draft: Draft, landscape: string): Promise<Finding[]> {
  const all: Finding[] = [];
  for (const { path, isGuessed } of await otherLandscapes(draft, landscape)) {
    const [before, after] = [await draft.unchanged(path), await draft.declared(path)];
    const known = new Set(
      findingsOf(before)
        .filter(isError)
        .map(({ message }) => message),
    );
    // A folder that was not valid on its own is probably no landscape, and must not stop every promotion.
    const found = isGuessed && known.size > 0 ? [] : findingsOf(after, before.objects);
    const errors = found.filter((one) => isError(one) && !known.has(one.message));
    const moves = movesFrom(before.objects, after).map(({ module, channel }) => `${module} ${channel}`);
    all.push(...errors.map((one) => ({ ...one, message: `in ${path}, which shares the file: ${one.message}` })));
    if (moves.length > 0)
      all.push(warning('shared-release', `${path} shares the file, so ${listSome(moves)} moves there too`));
  }
  return all;
}
