import type { Kyma, Manifest } from '../../api/generated/types.ts';
import { KYMA } from '../../api/kinds.ts';
import { LABEL } from '../../api/names.ts';
import type { Shard, SharedCaches } from '../../fleet/caches.ts';
import type { Probes } from '../../fleet/probes.ts';
import type { Cascades } from '../../kube/cascade.ts';
import type { Context } from '../../kube/context.ts';
import type { Outcome } from '../../kube/controller.ts';
import { RETRY } from '../../kube/controller.ts';
import type { ModuleAccess } from '../../modules/access.ts';
import type { FirstContents } from '../../modules/first-content.ts';
import type { Tell } from '../../modules/record.ts';
import type { SharedRuntimes } from '../../modules/shared-runtime.ts';
import { freezeOn, isFrozen } from '../../release/management.ts';
import { kymaNameOf } from '../../release/manifest.ts';
import type { DriftChecks } from './drift-checks.ts';

export interface ManifestDeps extends Context, ModuleAccess, Pick<SharedCaches, 'manifests' | 'kymas' | 'pacing'> {
  shard: Shard;
  /** Of runtimes, and of downloads. */
  probes: Probes;
  downloads: Probes;

  checks: DriftChecks;
  cascades: Cascades;
  sharing: SharedRuntimes;
  firstContents: FirstContents;
}

/** Nothing watches a runtime, so a rollout or a removal is polled. */
export const POLL: Outcome = { next: 'retry', withinMs: 10_000 };

/** The Manifest is queued when its probe ends. `REST` would also wait for that, but would reset the backoff. */
export const UNANSWERED = RETRY;

export function kymaOf({ kymas, namespace }: ManifestDeps, manifest: Manifest): Kyma | undefined {
  return kymas.store.get(`${namespace}/${kymaNameOf(manifest)}`);
}

/** Why nothing may be written to the runtime for this Manifest. */
export function whyFrozen(deps: ManifestDeps, manifest: Manifest): string | undefined {
  const kyma = kymaOf(deps, manifest);
  const [label, kind] = isFrozen(manifest) ? [LABEL.frozen, manifest.kind] : [kyma && freezeOn(kyma), KYMA.kind];
  return label && `label ${label} on the ${kind} stops every write to the runtime`;
}

export function eventsOn({ reporter }: ManifestDeps, manifest: Manifest): Tell {
  return async (reason, text) => {
    if (text)
      await reporter.event(
        manifest,
        'Normal',
        reason,
        reason === 'LeftInPlace' ? `left on the runtime: ${text}` : text,
      );
  };
}
