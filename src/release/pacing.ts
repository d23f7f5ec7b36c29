import type { ConfigMap } from '../api/builtin.ts';
import type { KeptPolicy, Kyma, Rollout, RolloutPolicy, RolloutStatus } from '../api/generated/types.ts';
import { ROLLOUT_POLICY } from '../api/kinds.ts';
import { lazy, remember } from '../base/collections.ts';
import type { Decision, Installed, SetDecision, WaitDecision } from './decision.ts';
import { policyFor } from './waves.ts';
import { describeOpening, nextOpening, parseWindowPolicy, type WindowPolicy } from './windows.ts';

export type Windows = WindowPolicy | { problem: string };

/** What decides when a Kyma may change version. */
export interface Pacing {
  now: number;
  windows(): Windows;
  /** The policy that covers the channel now. `pacingPolicy` also considers the copy kept in a running Rollout. */
  policy(module: string, channel: string): RolloutPolicy | undefined;
  rollout(module: string, channel: string): Rollout | undefined;
}

/** The first of these that exists counts. The second is lifecycle-manager's. */
export const WINDOWS_CONFIG_MAPS = ['maintenance-policy', 'maintenance-config'];
export const WINDOWS_KEY = 'policy.json';

/** lifecycle-manager's name is a common one, so a ConfigMap of that name counts only if it has the key. */
export function isWindowPolicy({ metadata, data }: ConfigMap): boolean {
  const rank = WINDOWS_CONFIG_MAPS.indexOf(metadata.name);
  return rank === 0 || (rank > 0 && data?.[WINDOWS_KEY] !== undefined);
}

export function windowsIn(configMap: ConfigMap | undefined): Windows {
  const text = configMap?.data?.[WINDOWS_KEY];
  return text
    ? parseWindowPolicy(text)
    : { problem: `there is no ConfigMap ${WINDOWS_CONFIG_MAPS.join(' or ')} with the key ${WINDOWS_KEY}` };
}

/** The pacing that plain objects give. `rollouts` is by name, and later changes to it are seen. */
export function pacingFrom(
  policies: RolloutPolicy[],
  rollouts: ReadonlyMap<string, Rollout>,
  windows: ConfigMap | undefined,
  now: number,
): Pacing {
  const covering = new Map<string, RolloutPolicy | undefined>();
  return {
    now,
    windows: lazy(() => windowsIn(windows)),
    policy: (module, channel) => remember(covering, `${module} ${channel}`, () => policyFor(policies, module, channel)),
    rollout: (module, channel) => rollouts.get(rolloutName(module, channel)),
  };
}

export function rolloutName(module: string, channel: string): string {
  return `${module}-${channel}`;
}

/** A Rollout's status, unless the status is still about the previous rollout. */
export function progressOf({ spec, status }: Rollout): RolloutStatus | undefined {
  return status?.version === spec.version && (status.id ?? spec.id) === spec.id ? status : undefined;
}

/** How many waves are open. */
export function openWaves({ wave = 1, approvalRequest }: RolloutStatus = {}): number {
  return approvalRequest ? wave - 1 : wave;
}

export function isRollingBack(rollout: Rollout): boolean {
  const phase = progressOf(rollout)?.phase;
  return rollout.spec.aborted === true || phase === 'RollingBack' || phase === 'RolledBack';
}

export function isStopped(rollout: Rollout): boolean {
  return isRollingBack(rollout) || progressOf(rollout)?.phase === 'Halted';
}

/** Whether the rollout completed and the target was seen to work. A rollout with no members proves nothing. */
export function isProven(rollout: Rollout): boolean {
  const { phase, counts, witnessed = Boolean(counts?.done) } = progressOf(rollout) ?? {};
  return phase === 'Completed' && witnessed && !rollout.spec.aborted;
}

/** Whether a rollout of this version has stopped, now or before the channel moved on. */
export function hasFailed(rollout: Rollout | undefined, version: string): boolean {
  if (rollout?.spec.version === version && (isStopped(rollout) || isProven(rollout))) return isStopped(rollout);
  return rollout?.spec.failedVersions?.includes(version) ?? false;
}

/** Whether a rollout of this version began in the channel and has not proven it. */
export function isUnproven(rollout: Rollout | undefined, version: string): boolean {
  if (rollout?.spec.version === version) return version !== rollout.spec.lastGoodVersion && !isProven(rollout);
  return rollout?.spec.unprovenVersions?.includes(version) ?? false;
}

/** The policy to record in a Rollout. A different policy that is paused or has no waves leaves the record as is. */
export function policyToKeep(live: RolloutPolicy | undefined, rollout: Rollout | undefined): KeptPolicy | undefined {
  const kept = rollout && progressOf(rollout)?.policy;
  const isOther = kept?.spec.waves?.length && live?.metadata.name !== kept.name;
  if (!live || (isOther && (live.spec?.paused || !live.spec?.waves?.length))) return kept;
  // `paused` is not recorded, so that deleting a policy lifts its freeze.
  const { paused: _, ...spec } = live.spec ?? {};
  return { name: live.metadata.name, spec };
}

/** The policy that covers a channel, or else the last policy that covered the channel's running Rollout. */
export function pacingPolicy(pacing: Pacing, module: string, channel: string): RolloutPolicy | undefined {
  const live = pacing.policy(module, channel);
  if (live?.spec?.waves?.length && !live.spec.paused) return live;
  const kept = policyToKeep(live, pacing.rollout(module, channel));
  if (!kept) return undefined;
  if (live) return { ...live, spec: { ...kept.spec, paused: live.spec?.paused } };
  return { ...ROLLOUT_POLICY, metadata: { name: kept.name }, spec: kept.spec } as RolloutPolicy;
}

/** What paces the move to one version. */
export interface Gate {
  policy?: RolloutPolicy;
  /** The channel's Rollout, if its target is that version. */
  rollout?: Rollout;
}

export function gateFor(pacing: Pacing, { module, channel, version }: SetDecision): Gate {
  if (channel === undefined) return {};
  const found = pacing.rollout(module, channel);
  return {
    policy: pacingPolicy(pacing, module, channel),
    rollout: found?.spec.version === version ? found : undefined,
  };
}

export function isPaused(rollout: Rollout | undefined, policy: RolloutPolicy | undefined): boolean {
  return Boolean(rollout?.spec.paused || policy?.spec?.paused);
}

/** The names of the Kymas that have a place for new values. One that only soaks with them has none. */
export function placesForValues(status: RolloutStatus | undefined): string[] {
  return status?.reapplying?.flatMap(({ name, isSoaking }) => (isSoaking ? [] : name)) ?? [];
}

export function isAdmitted(rollout: Rollout, kyma: string): boolean {
  return progressOf(rollout)?.admitted?.some(({ name }) => name === kyma) ?? false;
}

/** Any Rollout of an unproven target counts, since the Rollout may have been deleted and recreated with a new id. */
export function wasMovedBy({ spec }: Rollout, installed: Installed | undefined): installed is Installed {
  if (installed?.version !== spec.version || installed.movedBy === undefined) return false;
  return installed.movedBy === spec.id || spec.version !== spec.lastGoodVersion;
}

/** The version that a Kyma on the target rolls back to. Undefined if the module has had no other good version. */
export function wayBack({ spec }: Rollout, { previous }: Installed): string | undefined {
  const isSound = previous !== undefined && previous !== spec.version && !spec.unprovenVersions?.includes(previous);
  const version = isSound ? previous : spec.lastGoodVersion;
  return version === spec.version ? undefined : version;
}

export function wait(
  { module, channel, version }: Pick<SetDecision, 'module' | 'channel' | 'version'>,
  reason: WaitDecision['reason'],
  message: string,
  until?: number,
): WaitDecision {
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
