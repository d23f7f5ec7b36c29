import { hashOf } from '../../base/hash.ts';
import { amended, isOnTarget, type Member, type Progress, type Situation } from './model.ts';

/** Whether a Kyma that stands in for the first wave would get the release ahead of an approval that guards its own. */
export function isGuarded({ policy }: Situation, standIn: Member | undefined): boolean {
  if (!standIn || isOnTarget(standIn)) return false;
  return policy?.spec?.waves?.slice(0, standIn.wave + 1).some(({ approval }) => approval) ?? false;
}

/**
 * Closes the current wave until a person has approved it. The status makes a request, and the approval repeats it. Each
 * request is new, so an approval opens no other wave, and not this one again after an edit or a new start.
 */
export function withApproval({ policy, rollout, now, hasGuardedStandIn }: Situation, progress: Progress): Progress {
  const [{ wave, approvedWave, approvalRequest }, { id, approved }] = [progress, rollout.spec];
  const isNeeded = policy?.spec?.waves?.[wave - 1]?.approval || (wave === 1 && hasGuardedStandIn);
  if (!isNeeded || approvedWave === wave)
    return approvalRequest ? amended(progress, { approvalRequest: undefined }) : progress;
  if (approvalRequest && approvalRequest === approved)
    return amended(progress, { approvedWave: wave, approvalRequest: undefined });
  return amended(progress, { approvalRequest: approvalRequest ?? hashOf([id, wave, now, approved]).slice(0, 12) });
}
