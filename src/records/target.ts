import { definedKind } from '../api/builtin.ts';
import { APP, CATALOG, CONVERSION, EXTENSION, GIT_SYNC, RELEASE, ROLLOUT_POLICY, TEMPLATE } from '../api/kinds.ts';
import { groupKind, type TypeMeta } from '../api/object.ts';
import { ownCrds } from '../crd/own.ts';
import type { Inventory } from '../deploy/inventory.ts';
import type { KindRules } from '../deploy/kinds.ts';
import { ListedLive } from '../deploy/listed-live.ts';
import type { Live } from '../deploy/live.ts';
import type { Target } from '../deploy/target.ts';
import type { Cluster } from '../kube/cluster.ts';

const PARTICULAR: [TypeMeta, KindRules][] = [
  // The server may call for a conversion as soon as it has the CRD.
  [CONVERSION, { stage: 'first' }],
  [ROLLOUT_POLICY, { stage: 'config' }],
  [TEMPLATE, { stage: 'content' }],
  [CATALOG, { stage: 'content' }],
  [RELEASE, { stage: 'pointers', wholeList: 'channels' }],
  ...[APP, EXTENSION, GIT_SYNC].map((kind): [TypeMeta, KindRules] => [kind, { needsRightsToGo: true }]),
];

const RULES = new Map(
  ownCrds().map((crd): [string, KindRules] => {
    const [, rules] = PARTICULAR.find(([kind]) => groupKind(kind) === definedKind(crd)) ?? [];
    return [definedKind(crd), { ...rules, isNamespaced: crd.spec.scope === 'Namespaced' }];
  }),
);

/** Tells the deployer how Sluice's own kinds are applied and deleted. */
export function ownKinds(type: TypeMeta): KindRules | undefined {
  return RULES.get(groupKind(type));
}

/** A target that knows Sluice's kinds, and by default lists what is live in each pass. */
export function targetIn<R extends object>(
  cluster: Cluster,
  inventory: Inventory<R>,
  {
    clock,
    signal,
    defaultNamespace,
    ownership,
    live = new ListedLive(cluster, ownKinds),
  }: Pick<Target, 'clock' | 'signal' | 'defaultNamespace' | 'ownership'> & { live?: Live },
): Target<R> {
  return { cluster, inventory, live, defaultNamespace, ownership, kinds: ownKinds, clock, signal };
}
