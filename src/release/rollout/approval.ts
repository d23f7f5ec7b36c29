import { hashOf } from '../../base/hash.ts';
import { amended, type Progress, type Situation } from './model.ts';

/**
 * Closes the current wave until a person has approved it. The status makes a request, and the approval repeats it. Each
 * request is new, so an approval opens no other wave, and not this one again after an edit or a new start.
 */
export function withApproval({ policy, rollout, now }: Situation, progress: Progress): Progress {
  const [{ wave, approvedWave, approvalRequest }, { id, approved }] = [progress, rollout.spec];
  if (!policy?.spec?.waves?.[wave - 1]?.approval || approvedWave === wave)
    return approvalRequest ? amended(progress, { approvalRequest: undefined }) : progress;
  if (approvalRequest && approvalRequest === approved)
    return amended(progress, { approvedWave: wave, approvalRequest: undefined });
  return amended(progress, { approvalRequest: approvalRequest ?? hashOf([id, wave, now, approved]).slice(0, 12) });
}
