import type { Impact } from '../api/generated/types.ts';
import { groupBy, lazy, remember } from '../base/collections.ts';
import { compareText, count, number } from '../base/text.ts';
import type { SetDecision } from '../release/decision.ts';
import { direction } from '../release/version.ts';
import { waveOf, waveSizes } from '../release/waves.ts';
import type { VersionCount } from './model.ts';
import type { ModulePrediction, Prediction } from './simulate.ts';

export type Effect = Pick<Impact, 'outcome' | 'from' | 'to' | 'reason'>;

function resultOf(prediction: Prediction | undefined): string {
  if (!prediction) return '';
  const { decision, waitsFor, isPaused = false, stoppedBy } = prediction;
  if (decision.action === 'set') return stoppedBy ?? `${decision.version} ${waitsFor !== undefined} ${isPaused}`;
  return decision.action === 'hold' ? decision.message : decision.action;
}

export function isAffected({ atBase, atHead, isReapplied }: ModulePrediction): boolean {
  return isReapplied === true || resultOf(atBase) !== resultOf(atHead);
}

/** Whether the Manifest will eventually get the channel's or the pin's version. */
export function isMove({ has, atHead }: ModulePrediction): boolean {
  if (atHead?.decision.action !== 'set' || atHead.stoppedBy || atHead.unproven) return false;
  return has?.version !== atHead.decision.version;
}

/** Groups the predictions that one Rollout covers. */
export function channelKey({ kyma, module, atHead }: ModulePrediction): string {
  return `${kyma.metadata.namespace} ${module} ${atHead?.decision.channel}`;
}

/** A new Kyma installs at once, unless the module is new to the fleet. A completed rollout has no waves left. */
function goesInWaves(prediction: ModulePrediction): boolean {
  const { policy, rollout } = prediction.atHead ?? {};
  const { phase, fromNothing } = rollout?.status ?? {};
  return isMove(prediction) && policy !== undefined && phase !== 'Completed' && Boolean(prediction.has || fromNothing);
}

/** `in 2 waves (1, 9)`, for each of the moves that a policy paces. */
function wavesOf(predictions: ModulePrediction[]): Map<ModulePrediction, string> {
  const texts = new Map<ModulePrediction, string>();
  for (const group of groupBy(predictions.filter(goesInWaves), channelKey).values()) {
    const policy = group[0]?.atHead?.policy;
    const members = group.map(({ kyma, atHead }) => {
      // A borrowed Kyma stands in for an empty first wave.
      return { wave: atHead?.rollout?.status?.borrowed === kyma.metadata.name ? 0 : waveOf(kyma, policy) };
    });
    const sizes = waveSizes(members, policy).filter(Boolean);
    const text = `in ${count(sizes.length, 'wave')} (${sizes.map(number).join(', ')})`;
    for (const prediction of group) texts.set(prediction, text);
  }
  return texts;
}

function effectOfSet(
  prediction: ModulePrediction,
  { version: to }: SetDecision,
  waves: string | undefined,
): Effect | undefined {
  const { module, has, isReapplied, hasNewValues, atHead: { waitsFor, stoppedBy, unproven, after } = {} } = prediction;
  const from = has?.installed;
  if (stoppedBy) return { outcome: 'held', from, to, reason: stoppedBy };
  if (hasNewValues) {
    const reason = [`${module} ${to} is applied with the values that the new labels select`, waitsFor];
    return { outcome: 'reapply', from, to, reason: reason.filter(Boolean).join('; ') };
  }
  if (isReapplied) return { outcome: 'reapply', from, to, reason: `${module} ${to} is applied with new content` };
  if (from === to) return undefined;
  if (waitsFor) return { outcome: 'waiting', from, to, reason: waitsFor };
  const what = from ? `${module} ${from} → ${to}` : `${module} ${to} is installed`;
  const reason = [what, after && `after ${after.on}`, unproven ? `since ${unproven} is not proven` : waves]
    .filter(Boolean)
    .join(', ');
  return { outcome: from ? direction(from, to) : 'install', from, to, reason };
}

function effectOf(prediction: ModulePrediction, waves: string | undefined): Effect | undefined {
  const { module, isGatedOut } = prediction;
  const [from, decision] = [prediction.has?.installed, prediction.atHead?.decision];
  switch (decision?.action) {
    case 'set':
      if (prediction.refusal) return { outcome: 'broken', from, to: decision.version, reason: prediction.refusal };
      return effectOfSet(prediction, decision, waves);
    case 'hold':
      if (isGatedOut)
        return { outcome: 'uninstall', from, reason: `lifecycle-manager uninstalls ${module}: ${decision.message}` };
      return {
        outcome: decision.state === 'Warning' ? 'held' : 'broken',
        from,
        to: decision.wanted,
        reason: decision.message,
      };
    case 'uninstall':
      return from ? { outcome: 'uninstall', from, reason: `${module} ${from} is uninstalled` } : undefined;
    default:
      return undefined;
  }
}

/** A wait for another module is worth showing only if that one is not about to make way. */
function withLastingWaits(predictions: ModulePrediction[]): ModulePrediction[] {
  const byKyma = lazy(() => groupBy(predictions, ({ kyma }) => kyma));
  function isLasting({ kyma, atHead }: ModulePrediction, seen: string[] = []): boolean {
    const on = atHead?.after?.on;
    const other = byKyma()
      .get(kyma)
      ?.find(({ module }) => module === on);
    if (!on || !other || seen.includes(on)) return on !== undefined;
    const isGoing = isMove(other) || other.atHead?.unproven || other.atHead?.decision.action === 'uninstall';
    return !isGoing || Boolean(other.refusal ?? other.atHead?.waitsFor) || isLasting(other, [...seen, on]);
  }
  return predictions.map((prediction) => {
    const { atHead } = prediction;
    if (!atHead?.after || atHead.waitsFor || !isAffected(prediction) || !isLasting(prediction)) return prediction;
    return { ...prediction, atHead: { ...atHead, waitsFor: atHead.after.message } };
  });
}

/** Each Kyma and module whose result at the head differs from its result at the base. */
export function impactOf(predictions: ModulePrediction[]): Impact[] {
  const affected = withLastingWaits(predictions).filter(isAffected);
  const waves = wavesOf(affected);
  return affected.flatMap((prediction) => {
    const { namespace, name } = prediction.kyma.metadata;
    const effect = effectOf(prediction, waves.get(prediction));
    return effect ? [{ kind: 'Kyma', namespace, name, module: prediction.module, ...effect }] : [];
  });
}

function versionAfter(prediction: ModulePrediction): string | undefined {
  const [installed, decision] = [prediction.has?.installed, prediction.atHead?.decision];
  if (!isAffected(prediction) || prediction.atHead?.stoppedBy || prediction.refusal) return installed;
  if (decision?.action === 'set') return decision.version;
  return prediction.isGatedOut || decision?.action === 'uninstall' ? undefined : installed;
}

/** The version of a module that one member of the fleet has, before and after. */
export interface Holding {
  module: string;
  before?: string;
  after?: string;
}

export function holdingOf(prediction: ModulePrediction): Holding {
  return { module: prediction.module, before: prediction.has?.installed, after: versionAfter(prediction) };
}

export function versionCounts(holdings: Holding[]): VersionCount[] {
  const counts = new Map<string, VersionCount>();
  function tally(module: string, version: string | undefined, side: 'before' | 'after'): void {
    if (version) remember(counts, `${module} ${version}`, () => ({ module, version, before: 0, after: 0 }))[side]++;
  }
  for (const { module, before, after } of holdings) {
    tally(module, before, 'before');
    tally(module, after, 'after');
  }
  return [...counts.values()].sort(
    (a, b) => compareText(a.module, b.module) || (direction(a.version, b.version) === 'upgrade' ? -1 : 1),
  );
}
