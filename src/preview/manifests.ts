import { conditionsFor, fine } from '../api/conditions.ts';
import type { Kyma, Manifest, Rollout } from '../api/generated/types.ts';
import { MANIFEST } from '../api/kinds.ts';
import { ANNOTATION, FIELD_MANAGER, LABEL } from '../api/names.ts';
import { MANDATORY } from '../release/channels.ts';
import { installedVersionOf, operationOf } from '../release/installed.ts';
import { isRemote } from '../release/manifest.ts';
import { isProven } from '../release/pacing.ts';

/** What a Kyma has of one module. */
export interface ModuleState {
  /** The version that its Manifest is set to. */
  version: string;
  /** The version that was last applied whole to its runtime. */
  installed?: string;
  channel?: string;
  isHealthy: boolean;
}

/** The modules of which a Kyma's status shows a Manifest. */
export function reportedStates(kyma: Kyma): Map<string, ModuleState> {
  const states = new Map<string, ModuleState>();
  for (const module of kyma.status?.modules ?? []) {
    const { name, version, channel, state } = module;
    if (version && state !== 'Unmanaged')
      states.set(name, { version, channel, installed: installedVersionOf(kyma, module), isHealthy: state === 'Ready' });
  }
  return states;
}

const READY = conditionsFor({ ...MANIFEST, metadata: { name: '' } }, [fine('Installed', 'Ready', '')], 0);

/** A follower on the target of an unproven Rollout is assumed to have been moved by that Rollout. */
function marksOf({ version, installed }: ModuleState, rollout: Rollout | undefined): Record<string, string> {
  const { id, lastGoodVersion } = rollout?.spec ?? {};
  if (!id || rollout?.spec.version !== version || version === lastGoodVersion) return {};
  if (installed === version && isProven(rollout)) return {};
  const previous = installed === version ? lastGoodVersion : installed;
  return { [ANNOTATION.rollout]: id, ...(previous && { [ANNOTATION.previousVersion]: previous }) };
}

/**
 * Rebuilds a Manifest from a Kyma's status, so that the agent's own functions can judge it. An unhealthy module counts
 * as still upgrading: only the Rollout's status says whether it has failed.
 */
export function manifestFrom(kyma: Kyma, module: string, state: ModuleState, rollout: Rollout | undefined): Manifest {
  const { version, installed, channel, isHealthy } = state;
  const labels = {
    [LABEL.managedBy]: FIELD_MANAGER,
    [LABEL.moduleName]: module,
    ...(channel && { [LABEL.channel]: channel }),
    ...(channel === MANDATORY && { [LABEL.mandatory]: 'true' }),
  };
  const operation = operationOf({ installed });
  return {
    apiVersion: MANIFEST.apiVersion,
    kind: MANIFEST.kind,
    metadata: { name: '', labels, annotations: marksOf(state, rollout) },
    spec: { version, remote: isRemote(kyma), install: { name: 'raw-manifest', source: {} } },
    status: {
      state: isHealthy ? 'Ready' : 'Processing',
      conditions: isHealthy ? READY : [],
      lastOperation: operation && { operation },
    },
  } as Manifest;
}
