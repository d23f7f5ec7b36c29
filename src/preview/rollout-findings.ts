import type { Rollout } from '../api/generated/types.ts';
import { ROLLOUT_POLICY, TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import { groupBy } from '../base/collections.ts';
import { count, listSome } from '../base/text.ts';
import { assignerOf } from '../checks/moves.ts';
import { error, type Raised, raise, warning } from '../checks/raised.ts';
import { declaredAt } from '../config/declared.ts';
import { isAllowed } from '../marks/allow.ts';
import { MANDATORY } from '../release/channels.ts';
import { isOurs } from '../release/management.ts';
import { hasFailed } from '../release/pacing.ts';
import { templateName } from '../release/template.ts';
import { channelKey, isAffected, isMove } from './impact.ts';
import type { ModulePrediction } from './simulate.ts';
import type { Comparison } from './warnings.ts';

/** Up to this many runtimes can be looked after by hand, so they need no policy. */
const UNPACED_LIMIT = 10;

/** A policy paces upgrades of a channel's followers, and installs of a mandatory module on existing Kymas. */
function canBePaced(prediction: ModulePrediction): boolean {
  const channel = prediction.atHead?.decision.channel;
  const isFleetWide = prediction.has !== undefined || (channel === MANDATORY && prediction.earlier !== undefined);
  return channel !== undefined && isFleetWide && isOurs(prediction.kyma);
}

function unpaced({ head }: Comparison, moving: ModulePrediction[]): Raised[] {
  const predictions = moving.filter(({ atHead }) => !atHead?.policy);
  if (new Set(predictions.map(({ kyma }) => kyma)).size <= UNPACED_LIMIT) return [];
  return [...groupBy(predictions, channelKey).values()].map((group) => {
    const { kyma, module, atHead } = group[0] as ModulePrediction;
    const [namespace = '', channel = ''] = [kyma.metadata.namespace, atHead?.decision.channel];
    const message = `no RolloutPolicy covers channel ${channel} of ${module}, so the change reaches ${count(group.length, 'Kyma')} at once: add a policy to go in waves`;
    const { on, field = [] } = assignerOf(head, { namespace, module, channel }) ?? {};
    return raise(on, field, warning('unpaced', message));
  });
}

function emptyWaves({ head }: Comparison, moving: ModulePrediction[]): Raised[] {
  return [...groupBy(moving, channelKey).values()].flatMap((group) => {
    const { kyma, module, atHead } = group[0] as ModulePrediction;
    const { policy, rollout } = atHead ?? {};
    const { phase, wave, borrowed, waveSizes } = rollout?.status ?? {};
    const isEmpty = wave === 1 && phase !== 'Completed' && (borrowed !== undefined || waveSizes?.[0] === 0);
    if (!policy?.spec?.waves?.length || !isEmpty) return [];
    const message = `wave 1 of ${policy.metadata.name} has no Kyma that follows ${rollout?.spec.channel} of ${module}, so the first healthy Kyma of a later wave becomes the canary: check whom the wave selects`;
    const on = declaredAt(head, ROLLOUT_POLICY, policy.metadata.name, kyma.metadata.namespace);
    return [raise(on, ['spec', 'waves', 0], warning('empty-wave', message))];
  });
}

function failedVersions({ head, moves }: Comparison, rollouts: Rollout[]): Raised[] {
  const code = 'failed-version';
  return moves.flatMap((move) => {
    const { namespace, module, channel, to } = move;
    const related = rollouts.filter(({ metadata, spec }) => metadata.namespace === namespace && spec.module === module);
    const failed = related.filter((rollout) => to && hasFailed(rollout, to)).map(({ spec }) => spec.channel);
    // A channel may always return to its own last good version.
    const isWayBack = related.some(({ spec }) => spec.channel === channel && spec.lastGoodVersion === to);
    const assigner = failed.length > 0 && !isWayBack && assignerOf(head, move);
    if (!assigner || !to) return [];
    const template = declaredAt(head, TEMPLATE, templateName(module, to), namespace);
    const { on, field } = template && isAllowed(template.object, code) ? { on: template, field: [] } : assigner;
    const fix = isAllowed(on.object, code)
      ? ''
      : `: release a fixed version, or annotate its ModuleTemplate ${ANNOTATION.allow}: ${code}`;
    const message = `${channel} moves to ${module} ${to}, which was halted or rolled back in ${listSome(failed.sort())}${fix}`;
    return [raise(on, field, error(code, message))];
  });
}

/** What the policies and the Rollouts say of a change. Sync refuses no commit over these. */
export function rolloutFindings(situation: Comparison, rollouts: Rollout[]): Raised[] {
  const moving = situation.predictions.filter(
    (prediction) => isMove(prediction) && isAffected(prediction) && canBePaced(prediction),
  );
  return [...unpaced(situation, moving), ...emptyWaves(situation, moving), ...failedVersions(situation, rollouts)];
}
