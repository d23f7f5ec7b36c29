import type { BundleRef, Extension } from '../../api/generated/types.ts';
import type { Bundle } from '../../olm/model.ts';
import type { Goal } from '../../olm/plans.ts';
import { plansBetween } from '../../olm/plans.ts';
import type { ContentPair, Deployed } from '../content/model.ts';
import { effectOf } from './impact.ts';
import { type ExtensionPrediction, type Planners, packageOf } from './simulate.ts';
import type { UpgradePlanner } from './upgrade-path.ts';

function deployedBy(
  planner: UpgradePlanner,
  bundle: Bundle | undefined,
  extension: Extension,
): (Deployed & { triggers: ReadonlyMap<string, string> }) | undefined {
  const rendered = bundle && planner.render(bundle, extension).rendered;
  return rendered && { ...rendered, namespace: extension.metadata.namespace ?? '' };
}

function goalOf(bundle: BundleRef, { spec }: Extension): Goal {
  return { bundle, parameters: spec.parameters ?? {} };
}

/** A bundle that stays is rendered again, with the new parameters and content. */
function mayChange(prediction: ExtensionPrediction): boolean {
  const { installed, atHead, isElsewhere } = prediction;
  if (isElsewhere) return false;
  return atHead?.steps.length === 0
    ? installed !== undefined && atHead.obstacles.length === 0
    : effectOf(prediction) !== undefined;
}

/** One end of a step. `deployed` is absent where the repo lacks the bundle's objects. */
interface Stop {
  goal: Goal;
  deployed: ReturnType<typeof deployedBy>;
}

function pairOf(
  { extension, declared }: ExtensionPrediction,
  from: Stop | undefined,
  to: Stop | undefined,
): ContentPair[] {
  if ([from, to].some((stop) => stop && !stop.deployed) || (!from && !to)) return [];
  const plans = from && to?.deployed ? plansBetween(from.goal, to.goal, to.deployed.triggers) : ['deploy'];
  return [
    {
      kind: 'Extension',
      module: packageOf(extension),
      ...{ from: from?.goal.bundle.version, to: to?.goal.bundle.version, before: from?.deployed, after: to?.deployed },
      names: [`${extension.metadata.namespace}/${extension.metadata.name}`],
      plans: [...new Set(plans)],
      on: declared,
      field: ['spec', 'source', 'package'],
    },
  ];
}

/** Each step of an Extension's upgrade path is installed in turn, so each is compared with the one before. */
export function extensionPairs(prediction: ExtensionPrediction, { base, head }: Planners): ContentPair[] {
  const { extension, earlier = extension, installed, atHead } = prediction;
  if (!mayChange(prediction)) return [];
  const start = installed && {
    goal: goalOf(installed, earlier),
    deployed:
      deployedBy(base, base.bundleOf(earlier, installed), earlier) ??
      deployedBy(head, head.bundleOf(earlier, installed), earlier),
  };
  if (!atHead) return pairOf(prediction, start, undefined);
  const bundles = atHead.steps.length > 0 ? atHead.steps : [head.bundleOf(extension, installed) ?? []].flat();
  const stops = bundles.map((bundle) => ({
    goal: goalOf(bundle, extension),
    deployed: deployedBy(head, bundle, extension),
  }));
  return stops.flatMap((stop, index) => pairOf(prediction, stops[index - 1] ?? start, stop));
}
