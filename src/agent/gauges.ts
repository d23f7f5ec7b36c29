import { conditionOf, type WithConditions } from '../api/conditions.ts';
import type { Extension, GitSync, Kyma, Rollout } from '../api/generated/types.ts';
import { KLM_ANNOTATION, KLM_LABEL } from '../api/lifecycle-manager.ts';
import { keyOf } from '../api/object.ts';
import { reportedModules } from '../explain/modules.ts';
import { isWaitingForApproval, isWaitingForEvidence } from '../explain/rollout-advice.ts';
import { rolloutView } from '../explain/rollouts.ts';
import { progressOf } from '../release/pacing.ts';

const TARGET_LABELS = ['module', 'channel', 'version'];

const KYMA_LABELS = ['kyma_name', 'state', 'shoot', 'instance_id'];

export const GAUGES = {
  sluice_leader: { help: '1 while this replica runs the controllers.', labelNames: [] },
  sluice_queue_depth: { help: 'Keys that wait for a pass.', labelNames: ['controller'] },
  sluice_sync_status: { help: '1 for the state of each GitSync.', labelNames: ['gitsync', 'ready', 'reason'] },
  sluice_kymas: { help: 'Kymas of this shard.', labelNames: ['state'] },
  sluice_fleet_modules: {
    help: "Modules on this shard's Kymas, by installed version.",
    labelNames: ['module', 'version', 'state', 'wanted_version'],
  },
  sluice_rollout_status: { help: '1 for the phase of each Rollout.', labelNames: [...TARGET_LABELS, 'phase'] },
  sluice_rollout_runtimes: { help: 'The Kymas of each Rollout.', labelNames: [...TARGET_LABELS, 'state'] },
  sluice_rollout_waiting_for_evidence: { help: '1 while a wave lacks its witnesses.', labelNames: TARGET_LABELS },
  sluice_rollout_waiting_for_approval: { help: '1 while a wave waits for a person.', labelNames: TARGET_LABELS },
  sluice_extensions: { help: 'Extensions.', labelNames: ['package', 'version', 'ready'] },
  sluice_certificate_expiry_timestamp_seconds: {
    help: "When the webhook's certificates expire; 0 while there is none.",
    labelNames: ['certificate'],
  },
  lifecycle_mgr_kyma_state: { help: '1 for the state of each Kyma, and 0 for the others.', labelNames: KYMA_LABELS },
  lifecycle_mgr_module_state: {
    help: '1 for the state of each module of each Kyma, and 0 for the others.',
    labelNames: ['module_name', ...KYMA_LABELS],
  },
};

export type GaugeName = keyof typeof GAUGES;

/** Samples with the same labels add up. */
export type Sample = [labels: Record<string, string>, value: number];

function readyOf(object: WithConditions): string {
  return conditionOf(object, 'Ready')?.status ?? 'Unknown';
}

export function syncSample(sync: GitSync): Sample {
  return [{ gitsync: keyOf(sync), ready: readyOf(sync), reason: conditionOf(sync, 'Ready')?.reason ?? '' }, 1];
}

export function kymaSample({ status }: Kyma): Sample {
  return [{ state: status?.state ?? '' }, 1];
}

export function moduleSamples(kyma: Kyma): Sample[] {
  return reportedModules(kyma).map(({ name, installedVersion = '', wantedVersion, state = '' }) => [
    { module: name, version: installedVersion, state, ...(wantedVersion && { wanted_version: wantedVersion }) },
    1,
  ]);
}

export function rolloutSample(rollout: Rollout): Sample {
  const { module, channel, version } = rollout.spec;
  return [{ module, channel, version, phase: progressOf(rollout)?.phase ?? 'Pending' }, 1];
}

export function rolloutRuntimeSamples(rollout: Rollout): Sample[] {
  const { module, channel, version, counts } = rolloutView(rollout);
  const { done, inFlight, waiting, failed, skipped, stranded = 0 } = counts;
  const states = { done, upgrading: inFlight, waiting, failed, skipped, stranded };
  return Object.entries(states).map(([state, amount]) => [{ module, channel, version, state }, amount]);
}

export function evidenceSample(rollout: Rollout): Sample {
  const { module, channel, version } = rollout.spec;
  return [{ module, channel, version }, Number(isWaitingForEvidence(rollout))];
}

export function approvalSample(rollout: Rollout): Sample {
  const { module, channel, version } = rollout.spec;
  return [{ module, channel, version }, Number(isWaitingForApproval(rollout))];
}

export function extensionSample(extension: Extension): Sample {
  const version = extension.status?.installedBundle?.version ?? '';
  return [{ package: extension.spec.source.package.name, version, ready: readyOf(extension) }, 1];
}

const KYMA_STATES = ['Ready', 'Processing', 'Error', 'Deleting', 'Warning'];

/** The labels that lifecycle-manager's dashboards select by. The shoot is the first name of the runtime's domain. */
function identityOf({ metadata: { name, labels, annotations } }: Kyma): Record<string, string> {
  const shoot = annotations?.[KLM_ANNOTATION.domain]?.split('.')[0] ?? '';
  return { kyma_name: name, shoot, instance_id: labels?.[KLM_LABEL.instance] ?? '' };
}

export function kymaStateSamples(kyma: Kyma): Sample[] {
  return KYMA_STATES.map((state) => [{ ...identityOf(kyma), state }, Number(state === kyma.status?.state)]);
}

export function moduleStateSamples(kyma: Kyma): Sample[] {
  return (kyma.status?.modules ?? []).flatMap(({ name, state: now }) =>
    [...KYMA_STATES, 'Unmanaged'].map(
      (state): Sample => [{ module_name: name, ...identityOf(kyma), state }, Number(state === now)],
    ),
  );
}
