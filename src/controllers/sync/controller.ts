import { currentReady } from '../../api/conditions.ts';
import type { GitSync } from '../../api/generated/types.ts';
import { GIT_SYNC } from '../../api/kinds.ts';
import { ANNOTATION } from '../../api/names.ts';
import { keyOf } from '../../api/object.ts';
import { dependenciesOf } from '../../checks/sync-order.ts';
import { inventoryOwners } from '../../deploy/inventory-storage.ts';
import type { Context } from '../../kube/context.ts';
import type { Controller } from '../../kube/controller.ts';
import { secretsOf } from '../../kube/secrets.ts';
import type { ServedObjects } from '../../kube/served-objects.ts';
import { poll } from './fetch.ts';
import type { SyncHandle, SyncResult } from './handle.ts';
import { fetchForPeers } from './peers.ts';
import { reconcileSync } from './reconcile.ts';
import { SyncDeps } from './session.ts';

/** What a GitSync's dependents wait for. */
function readinessOf(sync: GitSync | undefined): string | undefined {
  return sync && `${currentReady(sync)?.reason} ${sync.status?.appliedRevision} ${sync.status?.attemptedRevision}`;
}

function onChange(deps: SyncDeps, before: GitSync | undefined, after: GitSync | undefined): void {
  const key = keyOf((after ?? before) as GitSync);
  const [was, is] = [before?.metadata, after?.metadata];
  const isNewSpec = was?.generation !== is?.generation;
  const isAsked = [ANNOTATION.requestedAt, ANNOTATION.approved].some(
    (name) => is?.annotations?.[name] && is.annotations[name] !== was?.annotations?.[name],
  );
  if (isNewSpec && before) deps.interrupt(key);
  if (isNewSpec || isAsked) deps.queues.poll.add(key);
  if (readinessOf(before) !== readinessOf(after))
    for (const other of deps.syncs.all()) if (dependenciesOf(other).includes(key)) deps.queues.poll.add(keyOf(other));
}

/** Keeps the cluster equal to each GitSync's repository. */
export function syncControllers(
  context: Context,
  syncs: ServedObjects<GitSync>,
  ownRepo: string | undefined,
  onResult: (event: SyncResult) => void,
): { controllers: Controller[]; handle: SyncHandle } {
  const deps = new SyncDeps(context, syncs, ownRepo, onResult);
  const { queues } = deps;
  const fetcher: Controller = {
    name: 'fetch',
    workers: 16,
    queue: queues.poll,
    watch() {
      syncs.onChange((before, after) => onChange(deps, before, after));
      return syncs.own.synced;
    },
    reconcile: (key, signal) => poll(deps, key, signal),
  };
  const claims: Controller = {
    name: 'claims',
    // A fetch that had to wait for a worker would pass for a peer that cannot be read, and lose that peer its claims.
    workers: 2000,
    queue: queues.claims,
    watch: () => syncs.own.synced,
    reconcile: (key, signal) => fetchForPeers(deps, key, signal),
  };
  const applier: Controller = {
    name: 'sync',
    workers: 8,
    queue: queues.apply,
    async watch() {
      for (const key of await inventoryOwners(context, GIT_SYNC.kind)) queues.apply.add(key);
      await syncs.own.synced;
    },
    reconcile: (key, signal) => reconcileSync(deps, key, signal),
    close: async () => void (await Promise.all([...deps.sessions.keys()].map((key) => deps.forget(key)))),
  };
  const handle: SyncHandle = {
    syncs: () => deps.syncs.all().filter((sync) => deps.sessions.has(keyOf(sync))),
    requestPass: (sync) => queues.poll.add(keyOf(sync)),
    secretsFor: ({ metadata }) => secretsOf(context.cluster, metadata.namespace ?? ''),
  };
  return { controllers: [applier, fetcher, claims], handle };
}
