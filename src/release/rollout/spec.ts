import type { Rollout, RolloutSpec } from '../../api/generated/types.ts';
import { occurrences } from '../../base/collections.ts';
import { MANDATORY } from '../channels.ts';
import { isProven, isStopped } from '../pacing.ts';
import { direction } from '../version.ts';
import type { RolloutTarget } from './members.ts';
import type { Member } from './model.ts';

type Past = Pick<RolloutSpec, 'lastGoodVersion' | 'unprovenVersions' | 'failedVersions'>;

const VERSIONS_KEPT = 20;

function pastAfter(earlier: Rollout): Past {
  const { version, lastGoodVersion, unprovenVersions = [], failedVersions = [] } = earlier.spec;
  const isGood = version === lastGoodVersion || isProven(earlier);
  const others = (versions: string[]): string[] => versions.filter((one) => one !== version).slice(-VERSIONS_KEPT);
  const [unproven, failed] = [others(unprovenVersions), others(failedVersions)];
  if (isGood) return { lastGoodVersion: version, unprovenVersions: unproven, failedVersions: failed };
  return {
    lastGoodVersion,
    unprovenVersions: [...unproven, version],
    failedVersions: isStopped(earlier) ? [...failed, version] : failedVersions,
  };
}

/** The version that a member counts as good: its previous version, if the current one may be from a failed rollout. */
function vouchedFor({ version, previous, wasPaced, isHealthy, isOnTrial }: Member, target: string): string | undefined {
  const isInDoubt = version === target ? wasPaced || !isHealthy : wasPaced && !isHealthy;
  return isInDoubt || isOnTrial ? previous : version;
}

/** Whether a member lacks the target, or got it from a rollout and is not healthy on it. */
function isShortOf(target: string, { version, stage, wasPaced }: Member): boolean {
  return version !== target || (wasPaced === true && stage !== 'healthy');
}

/** With no earlier Rollout, the last good version is the one that most of the fleet has. */
function pastOfFleet({ version: target, channel }: RolloutTarget, members: Member[]): Past {
  const having = members.filter(({ version }) => version !== undefined);
  if (having.length === 0) return channel === MANDATORY ? {} : { lastGoodVersion: target };

  const isNewToSome = channel === MANDATORY && having.length < members.length;
  if (!isNewToSome && !having.some((member) => isShortOf(target, member))) return { lastGoodVersion: target };
  const votes = occurrences(having.flatMap((member) => vouchedFor(member, target) ?? []));
  const lowerFirst = (a: string, b: string): number => (direction(a, b) === 'upgrade' ? -1 : 1);
  const [lastGoodVersion] = votes.sort(([a, x], [b, y]) => y - x || lowerFirst(a, b))[0] ?? [];
  const isAhead = (version: string): boolean =>
    version !== target && version !== lastGoodVersion && lowerFirst(lastGoodVersion ?? '', version) < 0;
  const paced = new Set(
    having.flatMap(({ version = '', wasPaced }) => (wasPaced && isAhead(version) ? [version] : [])),
  );
  return { lastGoodVersion, unprovenVersions: [...paced].slice(-VERSIONS_KEPT) };
}

/**
 * The spec of a new Rollout, without its id, if the channel needs one. Pauses and aborts do not carry over. A mandatory
 * module always has a Rollout, which records the release's selector. So does a channel that `isShown` to self-service
 * customers, whose catalogue takes the last good version from it, and one in which new values wait for a place.
 */
export function nextSpec(
  target: RolloutTarget,
  earlier: Rollout | undefined,
  members: Member[],
  isShown = false,
): Omit<RolloutSpec, 'id'> | undefined {
  if (earlier) {
    const isWidened = isProven(earlier) && members.some(({ isNewlySelected }) => isNewlySelected);
    if (earlier.spec.version === target.version && !isWidened) return undefined;
    // No Kyma has the module, as after it was retired, so there is no version to roll back to.
    const isGone = target.channel === MANDATORY && members.length > 0 && members.every(({ version }) => !version);
    return { ...target, ...pastAfter(earlier), ...(isGone && { lastGoodVersion: undefined }) };
  }

  return isShown ||
    target.channel === MANDATORY ||
    members.some((member) => member.newValues || isShortOf(target.version, member))
    ? { ...target, ...pastOfFleet(target, members) }
    : undefined;
}
