import { currentReady } from '../../api/conditions.ts';
import type { Kyma, Manifest, RolloutPolicy } from '../../api/generated/types.ts';
import { isDeleting } from '../../api/object.ts';
import { sortedBy } from '../../api/text.ts';
import { installedBy, isOurs, moduleNameOf } from '../../release/manifest.ts';
import { type Pacing, windowWait } from '../../release/pacing.ts';
import { isFrozen, isLifecycleManagers, resolveModule } from '../../release/resolve.ts';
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

function stageOnTarget(manifest: Manifest): Participant['stage'] | undefined {
  const ready = currentReady(manifest);
  if (ready?.status === 'True') return 'done';
  // A first install is not the rollout's to pace or to answer for.
  if (!installedBy(manifest).previous) return undefined;
  if (ready?.status !== 'False') return 'moving';
  return UNREACHABLE.has(ready.reason) || manifest.status?.state === 'Warning' ? 'skipped' : 'failed';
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
  if (decision.action !== 'set' || decision.channel !== channel || decision.version !== version) return undefined;
  const ready = currentReady(manifest);
  const base = { name, version: installed.version, isOnTarget: installed.version === version, message: ready?.message };
  if (base.isOnTarget) return { ...base, stage: stageOnTarget(manifest) ?? 'skipped' };
  if (UNREACHABLE.has(ready?.reason ?? '')) return { ...base, stage: 'skipped' };
  const wait = windowWait(kyma, decision, pacing);
  return wait?.action === 'wait' ? { ...base, stage: 'blocked', opensAt: wait.until } : { ...base, stage: 'waiting' };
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
