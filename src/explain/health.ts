import { conditionOf, currentReady, statusText, type WithConditions } from '../api/conditions.ts';

/** An object's `Ready` condition. `Pending` means no condition yet, and `Stale` a condition about an earlier spec. */
export interface HealthSummary {
  state: 'Ready' | 'Progressing' | 'Failing' | 'Pending' | 'Stale';
  reason: string;
  message: string;
  since?: string;
}

export const HEALTH_STATES = { True: 'Ready', Unknown: 'Progressing', False: 'Failing' } as const;

export function healthOf(object: WithConditions): HealthSummary {
  const ready = conditionOf(object, 'Ready');
  if (!ready) return { state: 'Pending', reason: 'NoStatus', message: 'no agent has reported on it' };
  const { status, reason, message = '', lastTransitionTime: since } = ready;
  if (currentReady(object)) return { state: HEALTH_STATES[status], reason, message: statusText(message), since };
  const last = statusText(message || reason);
  return { state: 'Stale', reason, message: `no agent has reported on its latest spec; before that: ${last}`, since };
}
