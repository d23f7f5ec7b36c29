import { groupBy, namesOf } from '../../base/collections.ts';
import { durationMs } from '../../base/duration.ts';
import { count, listSome } from '../../base/text.ts';
import { isPaused } from '../pacing.ts';
import { checksOf } from './checks.ts';
import {
  ANSWER_WITHIN_MS,
  amountOf,
  type Member,
  MOST,
  type Progress,
  type Situation,
  timestamp,
  underWay,
} from './model.ts';
import { checkIntervalMs } from './reading.ts';

// A witness runs the target, has run it through the soak, and was found healthy by a check made after the soak ended.
// Under a policy with metric checks, it also has a good reading of each from after the soak.

export type WaveState = Pick<Progress, 'soakSince' | 'soakUntil' | 'checkAfter' | 'watched' | 'waitsFor'>;

/** What the open wave still waits for or, once the wave has passed, whether it had a witness. */
type Verdict = { waits: WaveState } | { isWitnessed: boolean };

function witnessesNeeded({ policy }: Situation, inWave: Member[], { wave, reached = 0, witnessed }: Progress): number {
  const waves = policy?.spec?.waves ?? [];
  if (wave > waves.length) return witnessed ? 0 : 1;
  const size = Math.max(inWave.length, reached);
  if (size === 0) return wave === 1 ? 1 : 0;
  const reachable = inWave.filter(({ stage }) => stage !== 'unreachable').length;
  return Math.max(1, Math.min(size, Math.ceil(amountOf(waves[wave - 1]?.minReady ?? 1, reachable))));
}

function whyNoWitness(member: Member, { failures, forgiven }: Progress): string {
  if (forgiven?.includes(member.name))
    return 'forgiven by a resume, and so no witness until abort and resume start the rollout over';
  if (failures?.some(({ name }) => name === member.name)) return 'failed';
  if (member.stage === 'unreachable') return 'cannot be reached';
  return member.isExcused ? 'unhealthy for a reason that is not the release' : 'in state Warning';
}

function tooFew(inWave: Member[], healthy: Member[], needed: number, progress: Progress): string {
  const fine = new Set(healthy);
  const groups = groupBy(
    inWave.filter((member) => !fine.has(member)),
    (member) => whyNoWitness(member, progress),
  );
  const reasons = Array.from(groups, ([why, group]) => `${why}: ${listSome(namesOf(group))}`);
  if ((progress.reached ?? 0) > inWave.length) reasons.push('a Kyma that had the release has left the wave');
  else if (inWave.length === 0) reasons.push('it is empty, and no other Kyma may stand in now');
  return `wave ${progress.wave} has ${healthy.length} of the ${count(needed, 'healthy Kyma')} that it needs (${reasons.join('; ')})`;
}

function soakedSince(healthy: Member[], since: string): Member[] {
  const start = Date.parse(since);
  return healthy.filter(({ appliedAt = 0 }) => appliedAt <= start);
}

/** A reading that is taken as soon as a runtime has moved was scraped before, so a soak lasts at least one interval. */
export function soakMs(situation: Situation, wave: number): number {
  const soak = situation.policy?.spec?.waves?.[wave - 1]?.soak;
  return Math.max(soak ? durationMs(soak) : 0, ...checksOf(situation).map(checkIntervalMs));
}

/** Why checks keep these members from being witnesses. Nothing while a reading from after `since` is still to come. */
export function whyUnmeasured(members: Member[], since: number): string | undefined {
  const read = members.filter(({ readAt = 0, whyUnmeasured }) => readAt >= since && whyUnmeasured);
  const groups = groupBy(read, (member) => member.whyUnmeasured);
  return (
    listSome(
      Array.from(groups, ([why, group]) => `${why} for ${listSome(namesOf(group), 3)}`),
      3,
      '; ',
    ) || undefined
  );
}

/** A run of bad readings that is neither ended nor completed holds up its wave, for as long as the data is missing. */
function unconfirmed(holding: Member[]): string | undefined {
  const [silent, inherited] = ['silent', 'inherited'].map((kind) =>
    whyUnmeasured(
      holding.filter(({ suspicion }) => suspicion === kind),
      1,
    ),
  );
  if (silent) return `after a bad reading, ${silent}`;
  return inherited && `with no good reading since an earlier, unproven version, ${inherited}`;
}

/** A soak starts once the wave has upgraded with enough healthy members, and restarts if too few stay healthy. */
function soakStart(healthy: Member[], needed: number, since: string | undefined, now: number): string {
  if (since && soakedSince(healthy, since).length >= needed) return since;
  // Another shard's clock may be ahead of ours.
  return timestamp(healthy.reduce((latest, { appliedAt = 0 }) => Math.max(latest, appliedAt), now));
}

/** Asks for a check of the members watched during the soak, and of more if needed. Undefined once all have answered. */
function checksAfterSoak(soaked: Member[], needed: number, checkAfter: string, now: number): WaveState | undefined {
  const isUnchecked = ({ checked }: Member): boolean => checked !== checkAfter;
  const [sampled, others] = [soaked.slice(0, MOST.sampled), soaked.slice(MOST.sampled)];
  const lacking = needed - sampled.length - others.filter((member) => !isUnchecked(member)).length;
  const more = others.filter(isUnchecked).slice(0, Math.max(0, lacking));
  const watched = namesOf([...sampled.filter(isUnchecked), ...more].slice(0, MOST.checked));
  if (watched.length === 0) return undefined;
  const isLate = Date.parse(checkAfter) + ANSWER_WITHIN_MS <= now;
  return {
    checkAfter,
    watched,
    waitsFor: isLate ? `no agent has checked ${listSome(watched)} since the soak ended` : undefined,
  };
}

interface Soak {
  soaked: Member[];
  needed: number;
  soakSince: string;
  end: number;
}

/** Readings come first, so that the check of health is not old by the time that an outage of metrics ends. */
function afterSoak({ now }: Situation, progress: Progress, { soaked, needed, soakSince, end }: Soak): Verdict {
  const measured = soaked.filter(({ measuredAt = end }) => measuredAt >= end);
  if (measured.length < needed) return { waits: { soakSince, waitsFor: whyUnmeasured(soaked, end) } };
  const asked = soakSince === progress.soakSince ? progress.checkAfter : undefined;
  const checks = checksAfterSoak(measured, needed, asked ?? timestamp(now), now);
  return checks ? { waits: { soakSince, ...checks } } : { isWitnessed: true };
}

/** The open wave passes when it has its witnesses and no member of it or of an earlier wave is under way. */
export function judgeWave(situation: Situation, progress: Progress): Verdict {
  const { members, policy, rollout, now } = situation;
  const inWave = members.filter(({ wave }) => wave === progress.wave - 1);
  const holding = underWay(members, progress).filter(({ wave }) => wave < progress.wave);
  const isThrough = holding.length === 0;
  const needed = witnessesNeeded(situation, inWave, progress);
  if (needed === 0) return isThrough ? { isWitnessed: false } : { waits: { waitsFor: unconfirmed(holding) } };
  const forgiven = new Set(progress.forgiven);
  const healthy = inWave.filter(({ stage, name }) => stage === 'healthy' && !forgiven.has(name));
  const isReady = isThrough && healthy.length >= needed;
  const waitsFor = isThrough && !isReady ? tooFew(inWave, healthy, needed, progress) : unconfirmed(holding);
  const soakSince = isReady ? soakStart(healthy, needed, progress.soakSince, now) : progress.soakSince;
  if (!soakSince) return { waits: { waitsFor } };

  const soaked = soakedSince(healthy, soakSince);
  const end = Date.parse(soakSince) + soakMs(situation, progress.wave);
  if (now < end && end > Date.parse(soakSince))
    return {
      waits: { soakSince, soakUntil: timestamp(end), watched: namesOf(soaked.slice(0, MOST.sampled)), waitsFor },
    };
  if (!isReady || isPaused(rollout, policy)) return { waits: { soakSince, waitsFor } };
  return afterSoak(situation, progress, { soaked, needed, soakSince, end });
}
