import type { Kyma, ModuleEntry, Rollout, RolloutPolicy } from '../api/generated/types.ts';
import { matchesSelector } from '../api/selector.ts';
import type { Catalogue } from './catalogue.ts';
import { offerFor } from './catalogue.ts';
import { hasNewValues } from './chart.ts';
import type { Decision, Installed, SetDecision } from './decision.ts';
import { gate } from './lookup.ts';
import {
  type Gate,
  gateFor,
  isAdmitted,
  isPaused,
  isProven,
  isRollingBack,
  isStopped,
  openWaves,
  type Pacing,
  pacingPolicy,
  placesForValues,
  progressOf,
  wait,
  wasMovedBy,
  wayBack,
  windowWait,
} from './pacing.ts';
import { templateName } from './template.ts';
import { waveOf } from './waves.ts';

function nowhereToGo(
  { module, channel }: Pick<Decision, 'module' | 'channel'>,
  version: string,
  why: string,
): Decision {
  const message = `the rollout of ${module} ${version} has stopped, and ${why}`;
  return { module, channel, action: 'hold', state: 'Error', reason: 'TemplateMissing', message };
}

function goBack(entry: ModuleEntry, { spec }: Rollout, version: string | undefined, catalogue: Catalogue): Decision {
  const { module, channel } = spec;
  const release = catalogue.release(module)?.spec;
  const template = version && catalogue.template(templateName(module, version));
  if (template) {
    const [isMandatory, component] = [release?.mandatory !== undefined, release?.ocmComponentName];
    return { module, channel, action: 'set', entry, version, template, isMandatory, component, isReturn: true };
  }
  const why = version ? `there is no ModuleTemplate ${templateName(module, version)}` : 'no earlier version is known';
  return nowhereToGo(spec, spec.version, why);
}

/** The earlier version for a Kyma that a Rollout has moved, if that Rollout is rolling back. */
export function rollback(
  entry: ModuleEntry,
  channel: string | undefined,
  installed: Installed | undefined,
  catalogue: Catalogue,
  pacing: Pacing,
): Decision | undefined {
  const rollout = channel === undefined ? undefined : pacing.rollout(entry.name, channel);
  if (!rollout || !isRollingBack(rollout) || !wasMovedBy(rollout, installed)) return undefined;
  const version = wayBack(rollout, installed);
  return version ? goBack(entry, rollout, version, catalogue) : undefined;
}

/** Under a policy, a Kyma waits until the Rollout of this exact version admits it. */
function onceAdmitted(kyma: Kyma, decision: SetDecision, { policy, rollout }: Gate): Decision {
  const what = `${decision.module} ${decision.version}`;
  if (rollout && isStopped(rollout)) return wait(decision, 'Rollout', `the rollout of ${what} has stopped`);
  const isOpen = !isPaused(rollout, policy) && (!policy || (rollout && isAdmitted(rollout, kyma.metadata.name)));
  return isOpen
    ? { ...decision, movedBy: rollout?.spec.id }
    : wait(decision, 'Rollout', `${what} waits for its rollout`);
}

function lastGood(kyma: Kyma, { entry }: SetDecision, rollout: Rollout, catalogue: Catalogue): Decision | undefined {
  const good = goBack(entry, rollout, rollout.spec.lastGoodVersion, catalogue);
  const mayHaveIt = good.action === 'set' && !gate(kyma, good.template, catalogue.release(entry.name));
  return mayHaveIt ? good : undefined;
}

/** Whether the Kyma lacks a mandatory module because the release only now selects it, not because the Kyma is new. */
function isNewlySelected(kyma: Kyma, rollout: Rollout): boolean {
  const { fromNothing, kymaSelector = {} } = progressOf(rollout) ?? {};
  return fromNothing === true || !matchesSelector(kymaSelector, kyma.metadata.labels);
}

function isWaveOpen(kyma: Kyma, rollout: Rollout, policy: RolloutPolicy | undefined): boolean {
  const { phase, borrowed, checks } = progressOf(rollout) ?? {};
  // Only the Rollout can tell whose admission a run of bad readings stops.
  if (checks?.some(({ badReadings }) => badReadings)) return false;
  if (isStopped(rollout) || isPaused(rollout, policy) || (policy && phase === 'Completed')) return false;
  return (borrowed === kyma.metadata.name ? 0 : waveOf(kyma, policy)) < openWaves(progressOf(rollout));
}

function firstInstall(kyma: Kyma, decision: SetDecision, paced: Gate, catalogue: Catalogue): Decision {
  const { policy, rollout } = paced;
  // Only the Rollout knows the last good version.
  if (!rollout || (policy && !progressOf(rollout))) return onceAdmitted(kyma, decision, paced);
  if (decision.isMandatory && isNewlySelected(kyma, rollout)) return onceAdmitted(kyma, decision, paced);
  const target = { ...decision, movedBy: rollout.spec.id };
  if (isProven(rollout) || isWaveOpen(kyma, rollout, policy)) return target;
  const good = lastGood(kyma, decision, rollout, catalogue);
  if (good) return good;
  const waitsForWave = decision.isMandatory && progressOf(rollout)?.phase !== 'Completed';
  if (!isStopped(rollout)) return waitsForWave ? onceAdmitted(kyma, decision, paced) : target;
  return nowhereToGo(decision, decision.version, 'this Kyma can have no earlier version');
}

/** One edit of labels can change the values of a whole fleet, so it waits for a window and a place as a version does. */
function paceValues(kyma: Kyma, decision: SetDecision, catalogue: Catalogue, pacing: Pacing): Decision {
  const { module } = decision;
  const channel = decision.channel ?? pacingChannelOfPin(kyma, decision.entry);
  const [policy, rollout] = [pacingPolicy(pacing, module, channel), pacing.rollout(module, channel)];
  const waiting = (why: string): Decision => wait(decision, 'Rollout', `the new values of ${module} wait: ${why}`);
  if (isPaused(rollout, policy)) return waiting('its rollout or its policy is paused');
  // A Kyma that has a place may change its values again, which is how bad ones are taken back.
  const hasPlace = placesForValues(rollout?.status).includes(kyma.metadata.name);
  if (!hasPlace && rollout && isStopped(rollout)) return waiting('its rollout has stopped');
  const isOpen = hasPlace || !policy || !offerFor(catalogue, module, channel);
  return (
    windowWait(kyma, decision, pacing) ??
    (isOpen ? decision : waiting('maxInFlight, a check or an earlier wave leaves no place for them yet'))
  );
}

/** A pin follows no channel for its version. Its values are paced with the channel that it would follow. */
export function pacingChannelOfPin(kyma: Kyma, entry: ModuleEntry): string {
  return entry.channel || (kyma.spec?.channel ?? '');
}

/** Delays a version change until the window and the Rollout allow it, and keeps new Kymas off unproven versions. */
export function pace(
  kyma: Kyma,
  decision: SetDecision,
  installed: Installed | undefined,
  catalogue: Catalogue,
  pacing: Pacing,
): Decision {
  // A Kyma often exists before its runtime, and the version for its first install can change meanwhile.
  const hasNothing = !installed || (installed.isPending && !installed.previous);
  if (!hasNothing && installed.version === decision.version)
    return !installed.isPending && hasNewValues(kyma, decision.template, installed.inputs)
      ? paceValues(kyma, decision, catalogue, pacing)
      : decision;
  const paced = gateFor(pacing, decision);
  if (hasNothing) return firstInstall(kyma, decision, paced, catalogue);
  const hasStopped = paced.rollout && isStopped(paced.rollout);
  return (!hasStopped && windowWait(kyma, decision, pacing)) || onceAdmitted(kyma, decision, paced);
}
