import { type Component, failed, fine, pending } from '../../api/conditions.ts';
import type { Rollout } from '../../api/generated/types.ts';
import { count, number } from '../../api/text.ts';
import type { StatusReport } from '../../kube/reporter.ts';
import type { Progress } from '../../release/rollout.ts';

function component({ spec }: Rollout, { phase, cause, wave, waveSizes = [], soakUntil, counts }: Progress): Component {
  const what = `${spec.module} ${spec.version}`;
  if (phase === 'Completed') return fine('Rollout', phase, `${what} is on ${count(counts?.done ?? 0, 'Kyma')}`);
  if (phase === 'Halted') return failed('Rollout', phase, `${what} is halted: ${cause}`);
  if (phase === 'RollingBack' || phase === 'RolledBack')
    return failed('Rollout', phase, `${what} is ${phase === 'RolledBack' ? 'rolled' : 'rolling'} back: ${cause}`);
  const done = `${number(counts?.done ?? 0)} of ${number(counts?.total ?? 0)} done`;
  return pending(
    'Rollout',
    phase,
    `${what}: wave ${wave} of ${waveSizes.length}, ${done}${soakUntil ? `, soaking until ${soakUntil}` : ''}`,
  );
}

export function rolloutStatus(rollout: Rollout, progress: Progress): StatusReport<Rollout> {
  return {
    components: [component(rollout, progress)],
    fields: { ...progress, observedGeneration: rollout.metadata.generation },
  };
}
