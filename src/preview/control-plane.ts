import { CONFIG_MAP, type Kind } from '../api/builtin.ts';
import type { Kyma, Manifest, Rollout, RolloutPolicy } from '../api/generated/types.ts';
import { RELEASE, ROLLOUT, ROLLOUT_POLICY, TEMPLATE } from '../api/kinds.ts';
import type { KubeObject } from '../api/object.ts';
import { sortedByName } from '../base/collections.ts';
import type { Running } from '../checks/fleet-state.ts';
import { assignmentsIn, type Declared, declaredAt, declaredOfKind } from '../config/declared.ts';
import { type Catalogue, catalogueOf } from '../release/catalogue.ts';
import {
  type Pacing,
  pacingFrom,
  pacingPolicy,
  policyToKeep,
  rolloutName,
  WINDOWS_CONFIG_MAPS,
} from '../release/pacing.ts';
import { advance } from '../release/rollout/advance.ts';
import { memberOf, type RolloutTarget, selectorOf } from '../release/rollout/members.ts';
import type { Member } from '../release/rollout/model.ts';
import { nextSpec } from '../release/rollout/spec.ts';

/** What the cluster has beside the repo's objects. */
export interface LiveState {
  rollouts: Rollout[];
  /** The policies that neither revision declares. */
  policies: RolloutPolicy[];
  running: Running[];
  now: number;
}

/** A Kyma that has a module, or is to get it. */
export interface Follower {
  kyma: Kyma;
  /** Of all its modules. */
  manifests: ReadonlyMap<string, Manifest>;
}

/** One namespace of the control plane as it is once a revision has been synced. */
export class ControlPlane {
  readonly catalogue: Catalogue;
  readonly pacing: Pacing;
  readonly running: Running[];
  private readonly rollouts: Map<string, Rollout>;

  constructor(
    private readonly declared: Declared,
    private readonly namespace: string | undefined,
    live: LiveState,
  ) {
    const isHere = ({ metadata }: KubeObject): boolean => metadata.namespace === namespace;
    const all = <T extends KubeObject>(kind: Kind<T>): T[] =>
      declaredOfKind(declared, kind)
        .map(({ object }) => object)
        .filter(isHere);
    const policies = [...all(ROLLOUT_POLICY), ...live.policies.filter(isHere)];

    const windows = WINDOWS_CONFIG_MAPS.map((name) => declaredAt(declared, CONFIG_MAP, name, namespace)?.object).find(
      Boolean,
    );
    this.catalogue = catalogueOf(all(RELEASE), all(TEMPLATE));
    this.rollouts = new Map(live.rollouts.filter(isHere).map((rollout) => [rollout.metadata.name, rollout]));
    this.running = live.running.filter((one) => one.namespace === namespace);
    this.pacing = pacingFrom(policies, this.rollouts, windows, live.now);
  }

  /** Takes each Rollout as far as the rollout controller would before any Kyma moves. */
  advanceRollouts(followersOf: (module: string, channel: string) => Follower[]): void {
    for (const { namespace, ...target } of assignmentsIn(this.declared)) {
      const { module, channel, version } = target;
      const isPaced = this.pacing.policy(module, channel) || this.pacing.rollout(module, channel);
      if (namespace !== this.namespace || !isPaced) continue;
      const followers = followersOf(module, channel);
      if (followers.some(({ manifests }) => manifests.get(module)?.spec?.version !== version))
        this.advanceRollout(target, followers);
    }
  }

  private membersOf(target: RolloutTarget, followers: Follower[]): Member[] {
    const { catalogue, pacing } = this;
    const { module, channel } = target;
    const [policy, rollout] = [pacingPolicy(pacing, module, channel), pacing.rollout(module, channel)];
    return sortedByName(
      followers.flatMap(({ kyma, manifests }) => {
        const around = { target, catalogue, pacing, policy, rollout, manifestsOf: () => [...manifests.values()] };
        return memberOf(kyma, manifests.get(module), around) ?? [];
      }),
    );
  }

  private advanceRollout(target: RolloutTarget, followers: Follower[]): void {
    const { catalogue, pacing, namespace } = this;
    const { module, channel } = target;
    const [name, earlier] = [rolloutName(module, channel), pacing.rollout(module, channel)];
    const members = this.membersOf(target, followers);
    const spec = nextSpec(target, earlier, members);
    const begun = spec && { ...ROLLOUT, metadata: { namespace, name }, ...earlier, spec: { ...spec, id: 'preview' } };
    const rollout = (begun as Rollout | undefined) ?? earlier;
    if (!rollout) return;
    this.rollouts.set(name, rollout);
    const status = advance({
      rollout,
      policy: pacingPolicy(pacing, module, channel),
      members: begun ? this.membersOf(target, followers) : members,
      now: pacing.now,
      // Counts the fleet file's age as downtime, so that no deadline passes because of it.
      startedAt: pacing.now,
      keptPolicy: policyToKeep(pacing.policy(module, channel), rollout),
      kymaSelector: selectorOf({ module, channel }, catalogue),
    });
    this.rollouts.set(name, { ...rollout, status });
  }
}
