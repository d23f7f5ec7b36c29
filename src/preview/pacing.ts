import { CONFIG_MAP, isKind } from '../api/builtin.ts';
import { groupBy, remember } from '../api/collections.ts';
import type { Kyma, RolloutPolicy } from '../api/generated/types.ts';
import { ROLLOUT_POLICY } from '../api/kinds.ts';
import { idIn } from '../api/object.ts';
import { count, number } from '../api/text.ts';
import { type Declared, declaredOfKind } from '../config/declared.ts';
import {
  type Pacing,
  type SetDecision,
  WINDOWS_CONFIG_MAP,
  type Windows,
  windowsIn,
  windowWait,
} from '../release/pacing.ts';
import { isLifecycleManagers } from '../release/resolve.ts';
import { policyFor, waveOf, waveSizes } from '../release/waves.ts';
import type { Fate } from './simulate.ts';

/** When a move happens: why it waits, or else in which waves. */
export interface Timing {
  waitsFor?: string;
  waves?: string;
}

export type Move = Fate & { atHead: SetDecision };

/** Judges each move by the windows and the policies that the repo declares. */
export function timingsOf(moves: Move[], head: Declared, now: number): Map<Fate, Timing> {
  const policies = groupBy(
    declaredOfKind(head, ROLLOUT_POLICY).map(({ object }) => object),
    ({ metadata }) => metadata.namespace,
  );
  const windows = new Map<string | undefined, Windows>();
  function pacingOf({ metadata: { namespace } }: Kyma): Pacing {
    const declared = head.objects.get(idIn(CONFIG_MAP, WINDOWS_CONFIG_MAP, namespace))?.object;
    return {
      now,
      rollout: () => undefined,
      policy: (module, channel) => policyFor(policies.get(namespace) ?? [], module, channel),
      windows: () =>
        remember(windows, namespace, () => windowsIn(declared && isKind(declared, CONFIG_MAP) ? declared : undefined)),
    };
  }
  function policyOf({ kyma, module, atHead: { channel } }: Move): RolloutPolicy | undefined {
    return channel && !isLifecycleManagers(kyma) ? pacingOf(kyma).policy(module, channel) : undefined;
  }
  const timings = new Map<Fate, Timing>();
  for (const group of groupBy(
    moves,
    (move) => `${move.kyma.metadata.namespace} ${move.module} ${move.atHead.channel} ${policyOf(move)?.metadata.name}`,
  ).values()) {
    const policy = policyOf(group[0] as Move);
    const sizes = waveSizes(
      group.map(({ kyma }) => waveOf(kyma, policy)),
      policy,
    ).filter(Boolean);
    const waves = policy && `in ${count(sizes.length, 'wave')} (${sizes.map(number).join(', ')})`;
    for (const move of group) {
      const wait = windowWait(move.kyma, move.atHead, pacingOf(move.kyma));
      const freeze = policy?.spec?.paused
        ? `${move.module} ${move.atHead.version} waits: RolloutPolicy ${policy.metadata.name} is paused`
        : undefined;
      timings.set(move, { waves, waitsFor: wait?.action === 'wait' ? wait.message : freeze });
    }
  }
  return timings;
}
