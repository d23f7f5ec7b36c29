import type { ConfigMap } from '../api/builtin.ts';
import type { Kyma, ModuleEntry, Rollout, RolloutPolicy, RolloutStatus } from '../api/generated/types.ts';
import type { Catalogue } from './catalogue.ts';
import type { Decision, Installed } from './resolve.ts';
import { templateName } from './template.ts';
import { parseWindowPolicy, type WindowPolicy } from './window-policy.ts';
import { describeOpening, nextOpening } from './windows.ts';

export type SetDecision = Extract<Decision, { action: 'set' }>;
export type Windows = WindowPolicy | { problem: string };

/** What decides when, as against whether, a Kyma moves. */
export interface Pacing {
  now: number;
  windows(): Windows;
  policy(module: string, channel: string): RolloutPolicy | undefined;
  rollout(module: string, channel: string): Rollout | undefined;
}

export const WINDOWS_CONFIG_MAP = 'maintenance-policy';
export const WINDOWS_KEY = 'policy.json';

export function windowsIn(configMap: ConfigMap | undefined): Windows {
  const text = configMap?.data?.[WINDOWS_KEY];
  return text
    ? parseWindowPolicy(text)
    : { problem: `there is no ConfigMap ${WINDOWS_CONFIG_MAP} with the key ${WINDOWS_KEY}` };
}

export function rolloutName(module: string, channel: string): string {
  return `${module}-${channel}`;
}

/** A Rollout's status, unless that is still about the target before this one. */
export function progressOf({ spec, status }: Rollout): RolloutStatus | undefined {
  return status?.version === spec.version ? status : undefined;
}

export function isRollingBack(rollout: Rollout): boolean {
  const phase = progressOf(rollout)?.phase;
  return rollout.spec.aborted === true || phase === 'RollingBack' || phase === 'RolledBack';
}

export function isStopped(rollout: Rollout): boolean {
  return isRollingBack(rollout) || progressOf(rollout)?.phase === 'Halted';
}

function wait(
  { module, channel, version }: SetDecision,
  reason: 'Window' | 'Rollout',
  message: string,
  until?: number,
): Decision {
  return { module, channel, action: 'wait', reason, wanted: version, message, until };
}

/** The wait for a maintenance window, if this upgrade needs one and none is open. */
export function windowWait(kyma: Kyma, decision: SetDecision, pacing: Pacing): Decision | undefined {
  if (!decision.template.spec?.requiresDowntime || kyma.spec?.skipMaintenanceWindows) return undefined;
  const needs = `${decision.module} ${decision.version} needs downtime`;
  const windows = pacing.windows();
  if ('problem' in windows) return wait(decision, 'Window', `${needs}, and no window is known: ${windows.problem}`);
  const opening = nextOpening(windows, kyma.metadata.labels, pacing.now);
  if (opening.isOpen) return undefined;
  const when =
    opening.opensAt === undefined
      ? 'no further window is planned'
      : `the next window opens ${describeOpening(opening.opensAt)}`;
  return wait(decision, 'Window', `${needs}; ${when}`, opening.opensAt);
}

function goBack(entry: ModuleEntry, { spec }: Rollout, version: string | undefined, catalogue: Catalogue): Decision {
  const { module, channel } = spec;
  const release = catalogue.release(module)?.spec;
  const template = version && catalogue.template(templateName(module, version));
  if (template)
    return {
      module,
      channel,
      action: 'set',
      entry,
      version,
      template,
      isMandatory: release?.mandatory !== undefined,
      component: release?.ocmComponentName,
    };
  const why = version ? `there is no ModuleTemplate ${templateName(module, version)}` : 'no earlier version is known';
  return {
    module,
    channel,
    action: 'hold',
    state: 'Error',
    reason: 'TemplateMissing',
    message: `the rollout of ${module} ${spec.version} has stopped, and ${why}`,
  };
}

export function wasMovedBy({ spec }: Rollout, installed: Installed | undefined): installed is Installed {
  return installed?.version === spec.version && installed.movedBy === spec.id;
}

/** The way back, for a Kyma that a rollout has moved and now takes back. */
export function rollback(
  entry: ModuleEntry,
  channel: string | undefined,
  installed: Installed | undefined,
  catalogue: Catalogue,
  pacing: Pacing,
): Decision | undefined {
  const rollout = channel === undefined ? undefined : pacing.rollout(entry.name, channel);
  if (!rollout || !isRollingBack(rollout) || !wasMovedBy(rollout, installed)) return undefined;
  const { previous } = installed;
  const isSound = previous !== undefined && !rollout.spec.unprovenVersions?.includes(previous);
  return goBack(entry, rollout, isSound ? previous : rollout.spec.lastGoodVersion, catalogue);
}

/** Holds a move back until its window and its Rollout allow it. Under a policy the gate is closed until it is opened. */
export function pace(
  kyma: Kyma,
  decision: SetDecision,
  installed: Installed | undefined,
  catalogue: Catalogue,
  pacing: Pacing,
): Decision {
  const { module, channel, version } = decision;
  const found = channel === undefined ? undefined : pacing.rollout(module, channel);
  const rollout = found?.spec.version === version ? found : undefined;
  const progress = rollout && progressOf(rollout);
  if (installed?.version === version) return decision;
  if (rollout && isStopped(rollout)) {
    return installed
      ? wait(decision, 'Rollout', `the rollout of ${module} ${version} has stopped`)
      : goBack(decision.entry, rollout, rollout.spec.lastGoodVersion, catalogue);
  }
  const move = { ...decision, movedBy: rollout?.spec.id };
  if (!installed) return move;
  const forWindow = windowWait(kyma, decision, pacing);
  if (forWindow) return forWindow;
  const policy = channel === undefined ? undefined : pacing.policy(module, channel);
  const isAdmitted =
    !policy || (!policy.spec?.paused && progress?.admitted?.some(({ name }) => name === kyma.metadata.name));
  return isAdmitted && !rollout?.spec.paused
    ? move
    : wait(decision, 'Rollout', `${module} ${version} waits for its rollout`);
}
