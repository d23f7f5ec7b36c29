import { conditionOf, currentReady } from '../../api/conditions.ts';
import type { Kyma, LabelSelector, Manifest, Rollout, RolloutPolicy } from '../../api/generated/types.ts';
import { isDeleting } from '../../api/object.ts';
import { matchesSelector } from '../../api/selector.ts';
import type { Catalogue } from '../catalogue.ts';
import { channelsOf, MANDATORY } from '../channels.ts';
import { hasNewValues } from '../chart.ts';
import { awaitsChoice, entryOf } from '../choice.ts';
import type { Decision, Installed } from '../decision.ts';
import { hasBegun, installationOf } from '../installed.ts';
import { isSelected } from '../lookup.ts';
import { isFrozen, isOurs } from '../management.ts';
import { installedBy, isRemote } from '../manifest.ts';
import { pacingChannelOfPin } from '../pace.ts';
import { hasFailed, isAdmitted, isUnproven, type Pacing, wasMovedBy, windowWait } from '../pacing.ts';
import { isRetired, resolveModule } from '../resolve.ts';
import { templateName } from '../template.ts';
import { waveOf } from '../waves.ts';
import type { Member } from './model.ts';
import { amongOthers } from './neighbours.ts';
import { awaitsItsAgent, CONDITION, checkAnsweredBy, lacksAccess, REASON, stageOnTarget } from './reports.ts';

export interface RolloutTarget {
  module: string;
  channel: string;
  version: string;
}

export interface Surroundings {
  target: RolloutTarget;
  catalogue: Catalogue;
  pacing: Pacing;
  policy: RolloutPolicy | undefined;
  /** The Rollout may still have an earlier target. */
  rollout: Rollout | undefined;
  /** All of a Kyma's Manifests. Without them, no module is taken to wait for another. */
  manifestsOf?(kyma: Kyma): Manifest[];
}

/** No Kyma has this label. */
const NOBODY: LabelSelector = { matchLabels: { 'sluice.dev/retired': 'true' } };

/** The selector for a mandatory Rollout to record. A retired release selects no Kyma, so it returns as new to all. */
export function selectorOf(
  { module, channel }: Omit<RolloutTarget, 'version'>,
  catalogue: Catalogue,
): LabelSelector | undefined {
  const release = channel === MANDATORY ? catalogue.release(module) : undefined;
  return isRetired(release) ? NOBODY : release?.spec?.kymaSelector;
}

/** How far a Kyma has got towards the target. */
type Standing = Pick<Member, 'stage' | 'blockedBy' | 'opensAt' | 'appliedAt' | 'checked' | 'isExcused'>;

function waitingFor(kyma: Kyma, decision: Decision, pacing: Pacing): Standing | undefined {
  if (decision.action === 'wait' || (decision.action === 'hold' && decision.reason === 'TemplateMissing'))
    return { stage: 'blocked', blockedBy: decision.message };
  if (decision.action !== 'set') return undefined;
  const wait = windowWait(kyma, decision, pacing);
  return wait?.action === 'wait'
    ? { stage: 'blocked', blockedBy: wait.message, opensAt: wait.until }
    : { stage: 'waiting' };
}

function isMoving({ action }: Decision): boolean {
  return action === 'set' || action === 'wait';
}

/** The status outlives a change of target, so it still has the release's previous selector. */
function wasSelected({ metadata }: Kyma, rollout: Rollout | undefined): boolean | undefined {
  return rollout?.status && matchesSelector(rollout.status.kymaSelector ?? {}, metadata.labels);
}

/** A retired module may come back before its Manifests have gone. It is as new to those Kymas as to the others. */
function unlessRemnant(kyma: Kyma, manifest: Manifest | undefined, { rollout }: Surroundings): Manifest | undefined {
  return manifest && isDeleting(manifest) && wasSelected(kyma, rollout) === false ? undefined : manifest;
}

function withoutModule(kyma: Kyma, decision: Decision, { rollout, policy }: Surroundings): Member | undefined {
  const isDue = isMoving(decision) || (decision.action === 'hold' && decision.reason === 'TemplateMissing');
  if (!isDue || isFrozen(kyma)) return undefined;
  return {
    name: kyma.metadata.name,
    wave: waveOf(kyma, policy),
    stage: decision.action === 'set' ? 'waiting' : 'blocked',
    blockedBy: 'message' in decision ? decision.message : undefined,
    isHealthy: kyma.status?.state !== 'Error',
    isNewlySelected: decision.channel === MANDATORY && !wasSelected(kyma, rollout),
  };
}

function offTarget(kyma: Kyma, manifest: Manifest, decision: Decision, { pacing }: Surroundings): Standing | undefined {
  // Its version still tells which one was last good.
  if (decision.action === 'hold' && !['TemplateMissing', 'DowngradeHeld'].includes(decision.reason))
    return { stage: 'held' };
  const standing = waitingFor(kyma, decision, pacing);
  const isOutOfReach = lacksAccess(manifest) || manifest.spec?.remote !== isRemote(kyma);
  return isMoving(decision) && isOutOfReach ? { stage: 'unreachable' } : standing;
}

function isExcused(manifest: Manifest): boolean {
  return conditionOf(manifest, CONDITION.excused) !== undefined;
}

function appliedAtOf({ status }: Manifest): number {
  return Date.parse(status?.lastOperation?.lastUpdateTime ?? '') || 0;
}

function onTarget(kyma: Kyma, manifest: Manifest, decision: Decision, around: Surroundings): Standing | undefined {
  const { pacing, policy, rollout } = around;
  const isBegun = hasBegun(manifest);
  const stage = stageOnTarget(manifest, isBegun);
  const hasNoPlace = !isBegun && policy && !(rollout && isAdmitted(rollout, kyma.metadata.name));
  if (stage === 'waiting' || (stage === 'moving' && hasNoPlace)) return waitingFor(kyma, decision, pacing);
  const isWhole = isBegun && !installationOf(manifest).applying;
  const isEdited = currentReady(manifest)?.reason === REASON.edited;
  return {
    stage,
    appliedAt: isWhole ? appliedAtOf(manifest) : undefined,
    isExcused: stage !== 'healthy' && (isEdited || (isBegun && isExcused(manifest))),
    checked: checkAnsweredBy(manifest),
  };
}

/** While a deleted Manifest is being replaced, its Kyma stays a member, so the wave is not empty and does not pass. */
function beingReplaced(manifest: Manifest, decision: Decision, hasTarget: boolean): Standing | undefined {
  if (hasTarget && hasBegun(manifest)) return { stage: 'moving', isExcused: isExcused(manifest) };
  return isMoving(decision) ? { stage: 'blocked', blockedBy: 'its Manifest is being deleted' } : undefined;
}

function standingOf(kyma: Kyma, manifest: Manifest, decision: Decision, around: Surroundings): Standing | undefined {
  if (isFrozen(kyma) || isFrozen(manifest)) return { stage: 'frozen' };
  const hasTarget = manifest.spec?.version === around.target.version;
  if (isDeleting(manifest)) return beingReplaced(manifest, decision, hasTarget);
  return (hasTarget ? onTarget : offTarget)(kyma, manifest, decision, around);
}

/** Whether the installed version came from another channel, which has not proven it. */
function isOnTrial({ channel, version }: Installed, { target, pacing }: Surroundings): boolean {
  return (
    channel !== undefined && channel !== target.channel && isUnproven(pacing.rollout(target.module, channel), version)
  );
}

/** A query looks back over a range, so a runtime's readings show a version for a while after it has gone. */
const LINGERS_MS = 3_600_000;

function isTainted(manifest: Manifest, { previous }: Installed, { rollout, pacing }: Surroundings): boolean {
  const { applying, installed: running } = installationOf(manifest);
  const isInDoubt = (version: string | undefined): boolean => version !== undefined && isUnproven(rollout, version);
  if (isInDoubt(applying) || isInDoubt(running)) return true;
  return isInDoubt(previous) && pacing.now < appliedAtOf(manifest) + LINGERS_MS;
}

function withModule(
  kyma: Kyma,
  manifest: Manifest,
  installed: Installed,
  standing: Standing,
  around: Surroundings,
): Member {
  const { target, rollout, policy } = around;
  const ready = currentReady(manifest);
  const { applying, installed: running } = installationOf(manifest);
  const hasTarget = installed.version === target.version;
  const isMoved = rollout !== undefined && wasMovedBy(rollout, installed);
  // The Kyma had this version before the rollout began, and the version was good then.
  const isOldFault =
    hasTarget && !isMoved && ready?.status !== 'True' && rollout?.spec.lastGoodVersion === target.version;
  return {
    name: kyma.metadata.name,
    wave: waveOf(kyma, policy),
    stage: standing.stage,
    blockedBy: standing.blockedBy,
    opensAt: standing.opensAt,
    appliedAt: standing.appliedAt,
    checked: standing.checked,
    isExcused: isOldFault || standing.isExcused,
    version: installed.version,
    previous: installed.previous,
    values: installed.inputs,
    runsTarget: (applying ?? running) === target.version,
    wasPaced: installed.movedBy !== undefined,
    isOnTrial: isOnTrial(installed, around),
    isTainted: isTainted(manifest, installed, around),
    isMoved,
    isHealthy: ready?.status === 'True',
    message: ready?.message,
    isSpared: false,
    isUnattended: hasTarget && awaitsItsAgent(manifest),
  };
}

function hasFailedAnywhere({ target: { module, channel, version }, catalogue, pacing }: Surroundings): boolean {
  const channels = [channel, ...channelsOf(catalogue.release(module)).keys()];
  return channels.some((one) => hasFailed(pacing.rollout(module, one), version));
}

function newValuesOf(
  kyma: Kyma,
  decision: Decision,
  installed: Installed | undefined,
  pacing: Pacing,
): Member['newValues'] {
  if (decision.action !== 'set' || decision.version !== installed?.version) return undefined;
  if (!hasNewValues(kyma, decision.template, installed.inputs)) return undefined;
  return windowWait(kyma, decision, pacing) ? 'blocked' : 'due';
}

function bringsNewValues(kyma: Kyma, installed: Installed | undefined, { target, catalogue }: Surroundings): boolean {
  if (!installed?.inputs || installed.version === target.version) return false;
  const template = catalogue.template(templateName(target.module, installed.version));
  return template !== undefined && hasNewValues(kyma, template, installed.inputs);
}

/** A pinned Kyma takes no part in a move, but its new values need a place like any other's. */
export function pinnedMemberOf(kyma: Kyma, manifest: Manifest, around: Surroundings): Member | undefined {
  const { target, catalogue, pacing } = around;
  const [entry, installed] = [entryOf(kyma, target.module, catalogue.release(target.module)), installedBy(manifest)];
  if (!entry?.version || pacingChannelOfPin(kyma, entry) !== target.channel || isFrozen(kyma) || isFrozen(manifest))
    return undefined;
  const member = withModule(
    kyma,
    manifest,
    installed,
    { stage: lacksAccess(manifest) ? 'unreachable' : 'moving' },
    around,
  );
  return {
    ...member,
    newValues: newValuesOf(kyma, resolveModule(kyma, entry, installed, catalogue), installed, pacing),
  };
}

/** A move that has begun is judged by its own result, whatever the other modules have done since. */
function withDependencies(
  kyma: Kyma,
  manifest: Manifest | undefined,
  decision: Decision,
  around: Surroundings,
): ReturnType<typeof amongOthers> {
  if (manifest?.spec?.version === around.target.version && hasBegun(manifest)) return { decision };
  return amongOthers(kyma, decision, around.manifestsOf?.(kyma), around);
}

/** A follower's part in its channel's rollout, if it has one. `isElsewhere` is for a Kyma of another agent's shard. */
export function memberOf(
  kyma: Kyma,
  found: Manifest | undefined,
  around: Surroundings,
  isElsewhere = false,
): Member | undefined {
  const { target, catalogue } = around;
  const manifest = unlessRemnant(kyma, found, around);
  if (isDeleting(kyma) || !isOurs(kyma) || awaitsChoice(kyma)) return undefined;
  const entry = entryOf(kyma, target.module, catalogue.release(target.module));
  if (!entry && !manifest && !isSelected(kyma, catalogue.release(target.module))) return undefined;
  const installed = manifest && installedBy(manifest);
  const alone = resolveModule(kyma, entry ?? { name: target.module }, installed, catalogue);
  const { decision, isStuck } = withDependencies(kyma, manifest, alone, around);
  if (decision.channel !== target.channel || decision.action === 'unmanage' || decision.action === 'uninstall')
    return undefined;
  const standing = manifest && standingOf(kyma, manifest, decision, around);
  const member =
    manifest && installed
      ? standing && withModule(kyma, manifest, installed, standing, around)
      : withoutModule(kyma, decision, around);
  if (!member) return undefined;
  member.newValues = newValuesOf(kyma, decision, installed, around.pacing);
  member.bringsNewValues = bringsNewValues(kyma, installed, around);
  member.isExcused ||= isStuck;
  member.isSpared = member.stage === 'waiting' && hasFailedAnywhere(around);
  // Only the agent of the Kyma's shard writes its Manifest.
  member.isUnattended ||= isElsewhere && member.version !== target.version;
  return member;
}
