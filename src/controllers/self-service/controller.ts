import type { Secret } from '../../api/builtin.ts';
import type { Kyma } from '../../api/generated/types.ts';
import { ANNOTATION } from '../../api/names.ts';
import { keyOf } from '../../api/object.ts';
import { canonicalJson } from '../../base/hash.ts';
import type { Fleet } from '../../fleet/caches.ts';
import type { ClientLimits } from '../../fleet/clients.ts';
import { kymaOfSecret, Runtimes } from '../../fleet/runtimes.ts';
import type { Controller } from '../../kube/controller.ts';
import { Queue } from '../../kube/queue.ts';
import type { ModuleAccess } from '../../modules/access.ts';
import { awaitsChoice, choiceInForce, SELF_SERVICE_CONDITIONS } from '../../release/choice.ts';
import { managementOf } from '../../release/management.ts';
import { CatalogueCopies, commonParts } from '../../self-service/parts.ts';
import type { SelfServiceDeps } from './deps.ts';
import { isMirrored } from './deps.ts';
import { reconcileSelfService } from './reconcile.ts';

/** Each runtime is polled, so its connection is kept. A customer can fill a list, so an answer has a low limit. */
const CLIENTS: ClientLimits = { maxConnected: 50_000, maxResponseBytes: 32 * 2 ** 20 };

/** What a pass copies from a Kyma, or is asked by it. The conditions that a pass writes itself are left out. */
function mirroredView(kyma: Kyma | undefined): string {
  const { conditions, ...status } = kyma?.status ?? {};
  const others = conditions?.filter(({ type }) => !SELF_SERVICE_CONDITIONS.includes(type));
  const { generation, labels, annotations } = kyma?.metadata ?? {};
  return canonicalJson([
    generation,
    labels,
    annotations?.[ANNOTATION.requestedAt],
    kyma && awaitsChoice(kyma),
    kyma && managementOf(kyma),
    status,
    others,
  ]);
}

/** Shows each self-service runtime its catalogue and status, and brings its customer's choice back. */
export function selfServiceController(
  fleet: Fleet,
  { runtimes, pullSecret }: ModuleAccess,
  intervalMs: number,
): Controller {
  const queue = new Queue(fleet.clock, { firstMs: 250, maxMs: 2 * 60_000 });
  const deps: SelfServiceDeps = {
    ...fleet,
    runtimes: new Runtimes(fleet, runtimes.secrets, CLIENTS),
    parts: commonParts(fleet, pullSecret),
    copies: new CatalogueCopies(),
    watches: new Map(),
    intervalMs,
  };
  return {
    name: 'self-service',
    // A pass mostly waits for its runtime, and the silent ones must not keep the others from their polls.
    workers: 256,
    queue,
    watch() {
      function wakeAll(): void {
        for (const key of deps.watches.keys()) queue.add(key, 'periodic');
      }
      fleet.kymas.store.onChange((before, after) => {
        const key = keyOf((after ?? before) as Kyma);
        if (isMirrored(fleet, before) && !isMirrored(fleet, after)) queue.interrupt(key);
        const isConcerned = isMirrored(fleet, after) || deps.watches.has(key) || (after && choiceInForce(after));
        if (isConcerned && mirroredView(before) !== mirroredView(after)) queue.add(key);
      });
      runtimes.secrets.store.onChange((before, after) => {
        const key = `${fleet.namespace}/${kymaOfSecret((after ?? before) as Secret)}`;
        if (deps.watches.has(key)) queue.add(key);
      });
      for (const cache of [fleet.releases, fleet.templates, pullSecret?.cache]) cache?.store.onChange(wakeAll);
      fleet.rollouts.store.onChange((before) => before || wakeAll());
      return Promise.all([fleet.synced, runtimes.secrets.synced, pullSecret?.cache.synced]);
    },
    reconcile: (key, signal) => reconcileSelfService(deps, key, signal),
  };
}
