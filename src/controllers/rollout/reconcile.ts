import { randomUUID } from 'node:crypto';
import type { Kyma, Manifest, Rollout, RolloutSpec } from '../../api/generated/types.ts';
import { KYMA, ROLLOUT } from '../../api/kinds.ts';
import { keyOf } from '../../api/object.ts';
import { sleep } from '../../base/clock.ts';
import { messageOf, sortedBy } from '../../base/text.ts';
import { type Fleet, followersOf, kymaView } from '../../fleet/caches.ts';
import { type Outcome, REST } from '../../kube/controller.ts';
import type { RolloutHistories } from '../../records/rollout-history.ts';
import { offerFor } from '../../release/catalogue.ts';
import { chartOf } from '../../release/chart.ts';
import { isSelfService } from '../../release/choice.ts';
import { pinTerm } from '../../release/followers.ts';
import { isManagedBySluice, moduleNameOf } from '../../release/manifest.ts';
import { pacingPolicy, policyToKeep, progressOf, rolloutName } from '../../release/pacing.ts';
import { advance, nextAlarm } from '../../release/rollout/advance.ts';
import { checksOf } from '../../release/rollout/checks.ts';
import { memberOf, pinnedMemberOf, type Surroundings, selectorOf } from '../../release/rollout/members.ts';
import type { Member, Situation } from '../../release/rollout/model.ts';
import { behindNewValues, reapplying } from '../../release/rollout/reapplying.ts';
import { nextSpec } from '../../release/rollout/spec.ts';
import { moduleOf } from '../../release/template.ts';
import type { Sampler } from './samples.ts';
import { rolloutStatus } from './status.ts';

/** The followers that are to get the target, by name. */
function membersOf(fleet: Fleet, around: Surroundings): Member[] {
  const { module, channel } = around.target;
  const members = followersOf(fleet, module, channel).flatMap((kyma) => {
    const manifests = fleet.manifests.store.find(kyma.metadata.name).filter((one) => moduleNameOf(one) === module);
    // Sluice installs nothing beside a Manifest that it did not make.
    if (!manifests.every(isManagedBySluice)) return [];
    return memberOf(kyma, manifests[0], around, !fleet.shard.has(kyma)) ?? [];
  });
  return sortedBy(members, ({ name }) => name);
}

/** The Kymas that pin a version of the module that is a chart. */
function pinnedOf({ templates, kymas, manifests }: Fleet, around: Surroundings): Member[] {
  const { module } = around.target;
  const charts = templates.store.all().filter((template) => moduleOf(template) === module && chartOf(template));
  return charts
    .flatMap(({ metadata }) => kymas.store.find(pinTerm(metadata.name)))
    .flatMap((kyma) => {
      const manifest = manifests.store.find(kyma.metadata.name).find((one) => moduleNameOf(one) === module);
      return (manifest && pinnedMemberOf(kyma, manifest, around)) ?? [];
    });
}

interface RolloutDeps extends Fleet {
  startedAt: number;
  sampler: Sampler;
  histories: RolloutHistories;
}

/** No watch event marks the end of a maintenance window, so check again this often. */
const RECHECK_MS = 5 * 60_000;

/** The channel's version, once the policies are at least as recent as the object that names it. */
async function versionOf(fleet: Fleet, module: string, channel: string): Promise<string | undefined> {
  const { version, source } = offerFor(fleet.catalogue, module, channel) ?? {};
  if (!version || !source) return undefined;
  return fleet.freshPolicies.pendingFor(source)?.then(() => versionOf(fleet, module, channel)) ?? version;
}

/**
 * Watches on different kinds are not ordered, so the cache may lack a label or a pin that was written just before the
 * release. The Kymas are therefore read from the server once, before a rollout admits anybody.
 */
async function refreshKymas({ cluster, namespace, kymas }: Fleet): Promise<void> {
  for await (const { items } of cluster.pages(KYMA, { namespace }))
    for (const kyma of items)
      if (kymaView(kyma) !== kymaView(kymas.store.get(keyOf(kyma)))) await kymas.track(Promise.resolve(kyma));
}

function begin(fleet: Fleet, next: Omit<RolloutSpec, 'id'>, earlier: Rollout | undefined): Promise<Rollout> {
  const { cluster, rollouts, namespace } = fleet;
  const spec = { ...next, id: randomUUID() };
  const fresh = { ...ROLLOUT, metadata: { namespace, name: rolloutName(spec.module, spec.channel) }, spec } as Rollout;
  return rollouts.track(earlier ? cluster.replace({ ...earlier, spec }) : cluster.create(fresh));
}

const HISTORY_RETRY_MS = 5000;

/** False if the history could not be written, which must hold up neither a rollback nor a fix. */
function addToHistory({ histories, clock, log }: RolloutDeps, rollout: Rollout): Promise<boolean> {
  return histories.record(rollout, clock.now()).then(
    () => true,
    (error: unknown) => {
      log.warn({ rollout: keyOf(rollout), error: messageOf(error) }, 'cannot record the history');
      return false;
    },
  );
}

/** A rollout that completes in its first step must not keep the time at which the one before it completed. */
function withOwnConditions(rollout: Rollout): Rollout {
  const isInherited = !progressOf(rollout) && rollout.status?.phase === 'Completed';
  return isInherited ? { ...rollout, status: { ...rollout.status, conditions: [] } } : rollout;
}

async function step(deps: RolloutDeps, key: string, present: Situation, pinned: Member[]): Promise<Outcome> {
  const { rollout } = present;
  const checks = checksOf(present);
  const members = behindNewValues(present, pinned);
  const situation = { ...present, members, samples: deps.sampler.samplesOf(key, rollout, checks) };
  const progress = advance({
    ...situation,
    startedAt: deps.startedAt,
    keptPolicy: policyToKeep(deps.pacing().policy(rollout.spec.module, rollout.spec.channel), rollout),
    kymaSelector: selectorOf(rollout.spec, deps.catalogue),
  });
  const values = reapplying({ ...situation, members: [...situation.members, ...pinned] }, progress);
  const isRunning = progress.phase === 'Progressing' || progress.phase === 'Paused';
  const isJudging = isRunning || (progress.phase === 'Completed' && values.checks !== undefined);
  deps.sampler.keepPolling(key, rollout, isJudging ? checks : []);
  const written = await deps.reporter.status(
    deps.rollouts,
    withOwnConditions(rollout),
    rolloutStatus(situation, progress, values),
  );
  const recheckMs = (await addToHistory(deps, written ?? rollout)) ? RECHECK_MS : HISTORY_RETRY_MS;
  // A step goes over all members, and each change of a Manifest asks for one. A pause lets the changes gather.
  if (written && progress.admitted?.length)
    await sleep(deps.clock, Math.min(1000, present.members.length / 2), deps.signal);
  // Who is behind new values is read from the status, whose change queues nothing.
  const isOutdated = written && members.some((member, index) => member !== present.members[index]);
  const alarm = Math.min(values.until, nextAlarm(situation, progress));
  return {
    next: 'check',
    afterMs: Math.min(isOutdated ? 1000 : recheckMs, alarm - deps.clock.now()),
  };
}

/** `key` is `module/channel`. */
export async function reconcileRollout(deps: RolloutDeps, key: string): Promise<Outcome> {
  const [module = '', channel = ''] = key.split('/');
  const version = await versionOf(deps, module, channel);
  const [pacing, { catalogue }] = [deps.pacing(), deps];
  const [policy, rollout] = [pacingPolicy(pacing, module, channel), pacing.rollout(module, channel)];
  // Without a version the Rollout stays as it is, so that a halted release is still halted if it comes back.
  if (!version || !rollout) deps.sampler.stop(key);
  if (!version || (!policy && !rollout)) return REST;
  const target = { module, channel, version };
  const manifestsOf = ({ metadata }: Kyma): Manifest[] => deps.manifests.store.find(metadata.name);
  const around = { target, catalogue, pacing, policy, rollout, manifestsOf };
  const [members, pinned] = [membersOf(deps, around), pinnedOf(deps, around)];
  const isNeeded =
    !rollout && (pinned.some(({ newValues }) => newValues) || deps.kymas.store.all().some(isSelfService));
  const next = nextSpec(target, rollout, members, isNeeded);
  if (next && policy && members.some((member) => member.version !== version)) await refreshKymas(deps);
  if (next && rollout) await addToHistory(deps, rollout);
  // Writing the Rollout queues this key again.
  if (next) await begin(deps, next, rollout);
  if (next || !rollout) return REST;

  return step(deps, key, { rollout, policy, members, now: pacing.now }, pinned);
}
