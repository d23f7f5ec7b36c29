import { randomUUID } from 'node:crypto';
import { groupBy } from '../../api/collections.ts';
import type { Rollout, RolloutSpec } from '../../api/generated/types.ts';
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

/** What the versions before this target have shown. */
function pastOf(
  { version }: Target,
  earlier: Rollout | undefined,
  members: Member[],
): Pick<RolloutSpec, 'lastGoodVersion' | 'unprovenVersions'> {
  if (!earlier) {
    const byVersion = groupBy(
      members.filter((member) => member.version !== version),
      (member) => member.version,
    );
    return {
      lastGoodVersion: sortedBy(byVersion, ([number]) => number).sort(([, a], [, b]) => b.length - a.length)[0]?.[0],
    };
  }
  const { version: last, lastGoodVersion, unprovenVersions = [] } = earlier.spec;
  const others = unprovenVersions.filter((number) => number !== last).slice(-20);
  const isProven = last === lastGoodVersion || (progressOf(earlier)?.phase === 'Completed' && !isRollingBack(earlier));
  return isProven
    ? { lastGoodVersion: last, unprovenVersions: others }
    : { lastGoodVersion, unprovenVersions: [...others, last] };
}

/** A new version replaces whatever ran before, with none of its pauses or aborts. */
function begin(fleet: Fleet, target: Target, earlier: Rollout | undefined, members: Member[]): Promise<Rollout> {
  const { cluster, rollouts, namespace } = fleet;
  const spec = { ...target, id: randomUUID(), ...pastOf(target, earlier, members) };
  const fresh = {
    ...ROLLOUT,
    metadata: { namespace, name: rolloutName(target.module, target.channel) },
    spec,
  } as Rollout;
  return rollouts.track(earlier ? cluster.replace({ ...earlier, spec }) : cluster.create(fresh));
}

/** `key` is `module/channel`. */
export async function reconcileRollout(fleet: Fleet, key: string, startedAt: number): Promise<Outcome> {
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
  if (!found && members.every((member) => member.version === version)) return REST;
  // Writing it wakes us again.
  if (found?.spec.version !== version) return begin(fleet, target, found, members).then(() => REST);
  const situation = { rollout: found, policy, participants: members, now: pacing.now, startedAt };
  const progress = advance(situation);
  await fleet.reporter.status(fleet.rollouts, found, rolloutStatus(found, progress));
  const alarm = members.reduce(
    (soonest, { opensAt }) => Math.min(soonest, opensAt ?? soonest),
    nextAlarm(progress, situation),
  );
  return { next: 'check', afterMs: Math.min(RECHECK_MS, alarm - pacing.now) };
}
