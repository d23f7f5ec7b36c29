import type { Rollout, RolloutAction, RolloutStatus } from '../../api/generated/types.ts';
import { cut } from '../../base/text.ts';
import { progressOf } from '../pacing.ts';
import { MOST, timestamp } from './model.ts';

/** One rollout, as it is remembered after the next has replaced it. */
export interface PastRollout {
  id: string;
  version: string;
  /** The last good version when it began. */
  from?: string;
  startedAt: string;
  endedAt?: string;
  /** `Superseded` if another began before it had ended. */
  outcome: NonNullable<RolloutStatus['phase']> | 'Superseded';
  cause?: string;
  actions: RolloutAction[];
  /** What its spec last asked for, by which an edit that names nobody is noticed. */
  steering: string[];
}

const ENDED = ['Completed', 'Halted', 'RolledBack'];

/** Each verb that the spec shows, with what tells one use of it from the next. */
function steeringOf({ spec }: Rollout): string[] {
  const { paused, aborted, expedited, resumes, approved } = spec;
  return [
    paused && 'pause',
    aborted && 'abort',
    expedited && 'expedite',
    resumes && `resume ${resumes}`,
    approved && `approve ${approved}`,
  ].flatMap((verb) => verb || []);
}

/** `sluice rollout` notes its actions in the spec. An edit by other means gets an entry with no name. */
function actionsOf(rollout: Rollout, known: PastRollout | undefined, now: number): RolloutAction[] {
  const [earlier, was, is] = [known?.actions ?? [], known?.steering ?? [], steeringOf(rollout)];
  const noted = (rollout.spec.actions ?? []).filter(({ id }) => !earlier.some((one) => one.id === id));
  const isLifted = ['pause', 'abort'].some((verb) => was.includes(verb) && !is.includes(verb));
  const verbs = new Set([
    ...is.filter((one) => !was.includes(one)).map((one) => one.split(' ')[0]),
    ...(isLifted ? ['resume'] : []),
  ]);
  const unnoted = [...verbs].filter((verb) => !noted.some(({ action }) => action === verb));
  return [...earlier, ...noted, ...unnoted.map((action) => ({ action, at: timestamp(now) }) as RolloutAction)].slice(
    -MOST.actions,
  );
}

/** The history, newest first, with this Rollout as it is now. */
export function withRollout(history: PastRollout[], rollout: Rollout, now: number): PastRollout[] {
  const [{ id, version, lastGoodVersion }, { phase = 'Progressing', cause } = {}] = [rollout.spec, progressOf(rollout)];
  const known = history.find((one) => one.id === id);
  const entry: PastRollout = {
    ...{ id, version, from: lastGoodVersion === version ? undefined : lastGoodVersion },
    startedAt: known?.startedAt ?? timestamp(now),
    endedAt: ENDED.includes(phase) ? (known?.outcome === phase && known.endedAt) || timestamp(now) : undefined,
    outcome: phase,
    // A resume clears the cause, and what halted the rollout is still worth knowing.
    cause: cause ? cut(cause, 1000) : known?.cause,
    actions: actionsOf(rollout, known, now),
    steering: steeringOf(rollout),
  };
  if (known) return history.map((one) => (one === known ? entry : one));
  const earlier = history.map(
    (one): PastRollout => (one.endedAt ? one : { ...one, outcome: 'Superseded', endedAt: timestamp(now) }),
  );
  return [entry, ...earlier].slice(0, MOST.history);
}
