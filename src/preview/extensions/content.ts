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

/** What an Extension has and what it ends up with, where the repo has the objects of both bundles. */
export function extensionPair(prediction: ExtensionPrediction, { base, head }: Planners): ContentPair | undefined {
  const { extension, earlier = extension, declared, installed, atHead } = prediction;
  if (!mayChange(prediction)) return undefined;
  const bundle = atHead && (atHead.steps.at(-1) ?? head.bundleOf(extension, installed));
  const before =
    deployedBy(base, base.bundleOf(earlier, installed), earlier) ??
    deployedBy(head, head.bundleOf(earlier, installed), earlier);
  const after = deployedBy(head, bundle, extension);
  if ((installed && !before) || (atHead && !after) || (!before && !after)) return undefined;
  const plans =
    installed && bundle && after
      ? plansBetween(goalOf(installed, earlier), goalOf(bundle, extension), after.triggers)
      : ['deploy'];
  return {
    ...{
      kind: 'Extension',
      module: packageOf(extension),
      from: installed?.version,
      to: bundle?.version,
      before,
      after,
    },
    names: [`${extension.metadata.namespace}/${extension.metadata.name}`],
    plans: [...new Set(plans)],
    on: declared,
    field: ['spec', 'source', 'package'],
  };
}
