import type { ValidateFunction } from 'ajv';
import { type Crd, definedKind } from '../api/builtin.ts';
import { remember } from '../base/collections.ts';
import { valueAt } from '../base/fields.ts';
import type { CrdValidator } from '../crd/validator.ts';
import type { Item } from '../files/objects/read.ts';
import type { Problem } from '../files/problem.ts';
import { schemaProblems } from '../files/schema/explain.ts';
import { ownValidator } from '../files/schema/own-kinds.ts';
import { holdsToken } from '../files/sops/tokens.ts';
import { nameProblems } from './names.ts';
import type { Sourced } from './sourced.ts';

export interface Verdict {
  problems: Problem[];
  /** Rules that could not be evaluated. */
  unchecked: string[];
}

/** Wraps a validator so that it does not report unknown fields. */
export function allowingUnknownFields(validate: ValidateFunction): ValidateFunction {
  const lenient = ((value: unknown): boolean => {
    lenient.errors = validate(value)
      ? []
      : validate.errors?.filter(({ keyword }) => keyword !== 'additionalProperties');
    return lenient.errors?.length === 0;
  }) as ValidateFunction;
  return lenient;
}

function judge({ object, locate }: Item, isCrdDeclared: boolean, validator: CrdValidator | undefined): Verdict {
  const own = ownValidator(object);
  // The repo's own CRD for one of our kinds may be newer than our schema.
  const problems = own ? schemaProblems(isCrdDeclared ? allowingUnknownFields(own) : own, object, locate) : [];
  if (problems.length === 0 && (own || validator)) problems.push(...nameProblems({ object, locate }));
  if (problems.length > 0 || !validator) return { problems, unchecked: [] };
  const verdict = validator.check(object, locate);
  // The server checks an encrypted value once it is decrypted.
  return { ...verdict, problems: verdict.problems.filter(({ path = [] }) => !holdsToken(valueAt(object, path))) };
}

/** Checks each object against the schema of its kind, ours or a CRD's, once. */
export class KindChecker {
  private readonly validators = new WeakMap<Crd, CrdValidator>();
  private readonly verdicts = new WeakMap<Item, { against: unknown; verdict: Verdict }>();

  /** With `useCrds` off, only what Sluice itself relies on is checked. */
  async forRepo(sources: Sourced[], crds: Crd[], useCrds: boolean): Promise<(source: Sourced) => Verdict> {
    const byKind = new Map(crds.map((crd) => [definedKind(crd), crd]));
    const isNeeded = useCrds && byKind.size > 0 && sources.some(({ kind }) => byKind.has(kind));
    // Imported late, because ajv's compiler and CEL are slow to load.
    const loaded = isNeeded ? await import('../crd/validator.ts') : undefined;
    return ({ item, kind }) => {
      const crd = byKind.get(kind);
      const validator = crd && loaded && remember(this.validators, crd, () => new loaded.CrdValidator(crd));
      const known = this.verdicts.get(item);
      if (known && known.against === (validator ?? crd)) return known.verdict;
      const verdict = judge(item, crd !== undefined, validator);
      this.verdicts.set(item, { against: validator ?? crd, verdict });
      return verdict;
    };
  }
}
