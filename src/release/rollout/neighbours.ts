import type { Kyma, Manifest } from '../../api/generated/types.ts';
import { ANNOTATION } from '../../api/names.ts';
import { remember } from '../../base/collections.ts';
import type { Catalogue } from '../catalogue.ts';
import type { Decision } from '../decision.ts';
import { dependencyWait } from '../dependencies.ts';
import { installedIn } from '../manifest.ts';
import type { Pacing } from '../pacing.ts';
import { resolveModules } from '../resolve.ts';

/** `isStuck` if the decision waits for a module that is failing. */
interface Verdict {
  decision: Decision;
  isStuck?: boolean;
}

// A cache: a step looks at every follower, and nearly all are as they were at the last. An entry holds for the same
// Manifests and the same links, which a catalogue makes anew whenever a release or a template changes.
const VERDICTS = new WeakMap<Kyma, Map<string, { inputs: unknown[]; verdict: Verdict }>>();

function hasRecord({ metadata }: Manifest): boolean {
  return metadata.annotations?.[ANNOTATION.requirements] !== undefined;
}

/** One module's decision, once the Kyma's other modules have had their say. */
export function amongOthers(
  kyma: Kyma,
  alone: Decision,
  manifests: Manifest[] | undefined,
  { catalogue, pacing }: { catalogue: Catalogue; pacing: Pacing },
): Verdict {
  const links = catalogue.linkedTo(alone.module);
  if (alone.action !== 'set' || !manifests || (links.size === 0 && !manifests.some(hasRecord)))
    return { decision: alone };
  const [cache, inputs] = [remember(VERDICTS, kyma, () => new Map()), [links, ...manifests]];
  const known = cache.get(alone.module);
  if (known?.inputs.length === inputs.length && known.inputs.every((one, index) => one === inputs[index]))
    return known.verdict;
  const installed = installedIn(manifests);
  const goals = resolveModules(kyma, installed, catalogue);
  const goal = goals.find(({ module }) => module === alone.module) ?? alone;
  const verdict = dependencyWait(goal, goals, { installed, catalogue, pacing }) ?? { decision: goal };
  // What an unhealthy module allows depends on its Rollout too.
  if (links.size > 0 && [...installed.values()].every(({ condition }) => !condition))
    cache.set(alone.module, { inputs, verdict });
  return verdict;
}
