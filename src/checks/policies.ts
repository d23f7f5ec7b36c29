import type { Check } from '../api/generated/types.ts';
import { ROLLOUT_POLICY } from '../api/kinds.ts';
import { listSome } from '../base/text.ts';
import { assignmentsIn, type Declared, declaredOfKind } from '../config/declared.ts';
import { unknownVariableIn } from '../release/rollout/promql.ts';
import { error, type Raised, raise, warning } from './raised.ts';

/** A mistyped name leaves a channel unpaced. A folder with no release at all may pace those of another folder. */
function checkNames(declared: Declared): Raised[] {
  const policies = declaredOfKind(declared, ROLLOUT_POLICY);
  const assignments = policies.length > 0 && declared.errors.length === 0 ? assignmentsIn(declared) : [];
  return (assignments.length > 0 ? policies : []).flatMap((policy) => {
    const { metadata, spec: { modules = [], channels = [] } = {} } = policy.object;
    const here = assignments.filter(({ namespace }) => namespace === metadata.namespace);
    const covered = here.filter(({ module }) => modules.length === 0 || modules.includes(module));
    function unused(field: string, names: string[], known: string[], lack: string): Raised[] {
      const choices = listSome([...new Set(known)].sort(), 10);
      return names.flatMap((name, index) => {
        const message = `${metadata.name} paces nothing for ${name}, since ${lack}${choices && `: choose from ${choices}`}`;
        return known.includes(name) ? [] : [raise(policy, ['spec', field, index], warning('policy-unused', message))];
      });
    }
    const noModule = `namespace ${metadata.namespace} has no such module`;
    return [
      ...unused(
        'modules',
        modules,
        here.map(({ module }) => module),
        noModule,
      ),
      ...unused(
        'channels',
        covered.length > 0 || modules.length === 0 ? channels : [],
        covered.map(({ channel }) => channel),
        'none of its modules has such a channel',
      ),
    ];
  });
}

function whyUseless({ max, min, maxOverBaseline, prometheus }: Check): string | undefined {
  const unknown = unknownVariableIn(prometheus.query);
  if (unknown) return `has ${unknown} in its query, but the variables are module, channel and version`;
  if ((max ?? min ?? maxOverBaseline) === undefined) return 'has no bound: set max, min or maxOverBaseline';
  return max !== undefined && min !== undefined && min > max
    ? 'has a min above its max, so every reading would be bad'
    : undefined;
}

function checkBounds(declared: Declared): Raised[] {
  return declaredOfKind(declared, ROLLOUT_POLICY).flatMap((policy) =>
    (policy.object.spec?.checks ?? []).flatMap((check, index) => {
      const why = whyUseless(check);
      return why
        ? [raise(policy, ['spec', 'checks', index], error('invalid-object', `check ${check.name} ${why}`))]
        : [];
    }),
  );
}

export function checkPolicies(declared: Declared): Raised[] {
  return [...checkNames(declared), ...checkBounds(declared)];
}
