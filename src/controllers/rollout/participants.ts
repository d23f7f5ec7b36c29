import { currentReady } from '../../api/conditions.ts';
import type { Kyma, Manifest, RolloutPolicy } from '../../api/generated/types.ts';
import { isDeleting } from '../../api/object.ts';
import { sortedBy } from '../../api/text.ts';
import { appliedOperation, installedBy, isOurs, moduleNameOf } from '../../release/manifest.ts';
import { type Pacing, wasMovedBy, windowWait } from '../../release/pacing.ts';
import { type Decision, isFrozen, isLifecycleManagers, resolveModule } from '../../release/resolve.ts';
import type { Participant } from '../../release/rollout.ts';
import { waveOf } from '../../release/waves.ts';
import { type Fleet, followersOf } from '../fleet.ts';

export interface Target {
  module: string;
  channel: string;
  version: string;
}

export type Member = Participant & { version: string; opensAt?: number };

/** Troubles of the runtime, for which no release is to blame. */
const UNREACHABLE = new Set(['RuntimeUnreachable', 'NoKubeconfig', 'BadKubeconfig']);

function stageOnTarget(manifest: Manifest, isMoved: boolean): Participant['stage'] {
  const ready = currentReady(manifest);
  if (ready?.status === 'True') return 'done';
  // A first install, or a version that it had anyway, is not the rollout's to answer for.
  if (!isMoved || !installedBy(manifest).previous) return 'skipped';
  if (ready?.status !== 'False') return 'moving';
  // A runtime that fell silent after the release reached it must come back before the deadline.
  if (ready.reason === 'RuntimeUnreachable' && manifest.status?.lastOperation?.operation === appliedOperation(manifest))
    return 'moving';
  return UNREACHABLE.has(ready.reason) || manifest.status?.state === 'Warning' ? 'skipped' : 'failed';
}

function stageBefore(
  kyma: Kyma,
  manifest: Manifest,
  decision: Decision,
  pacing: Pacing,
): Pick<Member, 'stage' | 'opensAt'> | undefined {
  if (decision.action === 'hold' && decision.reason === 'TemplateMissing') return { stage: 'blocked' };
  if (decision.action !== 'set') return undefined;
  if (UNREACHABLE.has(currentReady(manifest)?.reason ?? '')) return { stage: 'skipped' };
  const wait = windowWait(kyma, decision, pacing);
  return wait?.action === 'wait' ? { stage: 'blocked', opensAt: wait.until } : { stage: 'waiting' };
}

function memberOf(
  fleet: Fleet,
  kyma: Kyma,
  { module, channel, version }: Target,
  pacing: Pacing,
): Omit<Member, 'wave'> | undefined {
  const { name } = kyma.metadata;
  const manifest = fleet.manifests.store.find(name).find((one) => isOurs(one) && moduleNameOf(one) === module);
  if (!manifest || isDeleting(manifest) || isDeleting(kyma) || isFrozen(kyma) || isLifecycleManagers(kyma))
    return undefined;
  const installed = installedBy(manifest);
  const entry = kyma.spec?.modules?.find((one) => one.name === module) ?? { name: module };
  const decision = resolveModule(kyma, entry, installed, fleet.catalogue);
  if (decision.channel !== channel) return undefined;
  const rollout = pacing.rollout(module, channel);
  const base = {
    name,
    version: installed.version,
    isElsewhere: !fleet.shard.has(kyma),
    message: currentReady(manifest)?.message,
    isMoved: rollout !== undefined && wasMovedBy(rollout, installed),
  };
  const stage =
    installed.version === version
      ? { stage: stageOnTarget(manifest, base.isMoved) }
      : stageBefore(kyma, manifest, decision, pacing);
  return stage && { ...base, ...stage };
}

/** The followers that have the module and are to get the target, by name. Ready on another version is not done. */
export function participantsOf(fleet: Fleet, target: Target, policy: RolloutPolicy | undefined): Member[] {
  const pacing = fleet.pacing();
  const members = followersOf(fleet, target.module, target.channel).flatMap((kyma) => {
    const member = memberOf(fleet, kyma, target, pacing);
    return member ? [{ ...member, wave: waveOf(kyma, policy) }] : [];
  });
  return sortedBy(members, ({ name }) => name);
}
