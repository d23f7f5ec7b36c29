import { CRD, isKind } from '../api/builtin.ts';
import { type Declared, declaredOfKind } from '../config/declared.ts';
import { compareCrds } from '../crd/compare.ts';
import type { Baseline } from './baseline.ts';
import { type Raised, raise } from './raised.ts';

export function checkCrds(declared: Declared, baseline: Baseline): Raised[] {
  return declaredOfKind(declared, CRD).flatMap((crd) => {
    const before = baseline.get(crd.id);
    if (!before || before.hash === crd.hash || !isKind(before.object, CRD)) return [];
    return compareCrds(before.object, crd.object).map(({ path, ...finding }) => raise(crd, path, finding));
  });
}
