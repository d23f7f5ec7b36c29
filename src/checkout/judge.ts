import type { Finding } from '../api/generated/types.ts';
import { sortFindings } from '../checks/findings.ts';
import type { Declared } from '../config/declared.ts';
import type { Outside } from '../preview/report.ts';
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
