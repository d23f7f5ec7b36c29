import { groupBy } from '../../api/collections.ts';
import type { Rollout } from '../../api/generated/types.ts';
import { ROLLOUT } from '../../api/kinds.ts';
import { sortedBy } from '../../api/text.ts';
import { type Outcome, REST } from '../../kube/controller.ts';
import { assignmentsOf } from '../../release/channels.ts';
import { isRollingBack, progressOf, rolloutName } from '../../release/pacing.ts';
import { advance, nextAlarm } from '../../release/rollout.ts';
import type { Fleet } from '../fleet.ts';
import { type Member, participantsOf, type Target } from './participants.ts';
import { rolloutStatus } from './status.ts';

/** Windows close, and nothing says so. */
const RECHECK_MS = 5 * 60_000;

function versionOf({ catalogue }: Fleet, module: string, channel: string): string | undefined {
  const release = catalogue.release(module);
  return assignmentsOf(release ? [release] : [], catalogue.channelTemplates(module)).find(
    (one) => one.channel === channel,
  )?.version;
}

function lastGoodVersion(earlier: Rollout | undefined, members: Member[]): string | undefined {
  if (earlier)
    return progressOf(earlier)?.phase === 'Completed' && !isRollingBack(earlier)
      ? earlier.spec.version
      : earlier.spec.lastGoodVersion;
  const byVersion = groupBy(
    members.filter(({ isOnTarget }) => !isOnTarget),
    ({ version }) => version,
  );
  return sortedBy(byVersion, ([version]) => version).sort(([, a], [, b]) => b.length - a.length)[0]?.[0];
}

/** A new version replaces whatever ran before, with none of its pauses or aborts. */
function begin(fleet: Fleet, target: Target, earlier: Rollout | undefined, members: Member[]): Promise<Rollout> {
  const { cluster, rollouts, namespace } = fleet;
  const spec = { ...target, lastGoodVersion: lastGoodVersion(earlier, members) };
  const fresh = {
    ...ROLLOUT,
    metadata: { namespace, name: rolloutName(target.module, target.channel) },
    spec,
  } as Rollout;
  return rollouts.track(earlier ? cluster.replace({ ...earlier, spec }) : cluster.create(fresh));
}

/** `key` is `module/channel`. */
export async function reconcileRollout(fleet: Fleet, key: string): Promise<Outcome> {
  const [module = '', channel = ''] = key.split('/');
  const pacing = fleet.pacing();
  const [version, policy, found] = [
    versionOf(fleet, module, channel),
    pacing.policy(module, channel),
    pacing.rollout(module, channel),
  ];
  // With no version the record stays as it is, so that a release which comes back is still halted.
  if (!version || (!policy && !found)) return REST;
  const target = { module, channel, version };
  const members = participantsOf(fleet, target, policy);
  if (!found && members.every(({ isOnTarget }) => isOnTarget)) return REST;
  const rollout = found?.spec.version === version ? found : await begin(fleet, target, found, members);
  const progress = advance({ rollout, policy, participants: members, now: pacing.now });
  await fleet.reporter.status(fleet.rollouts, rollout, rolloutStatus(rollout, progress));
  const alarm = members.reduce(
    (soonest, { opensAt }) => Math.min(soonest, opensAt ?? soonest),
    nextAlarm(progress, policy, pacing.now),
  );
  return { next: 'check', afterMs: Math.min(RECHECK_MS, alarm - pacing.now) };
}
