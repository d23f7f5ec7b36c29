import { setMaxListeners } from 'node:events';
import type { AddressInfo } from 'node:net';
import { hashOf } from '../api/hash.ts';
import { GIT_SYNC } from '../api/kinds.ts';
import { isRecord, refOf, withMetadata } from '../api/object.ts';
import { messageOf } from '../api/text.ts';
import { ensureNamespace } from '../deploy/namespaces.ts';
import { installOwnCrds } from '../deploy/own-crds.ts';
import { backoffMs } from '../kube/backoff.ts';
import { sleep, systemClock } from '../kube/clock.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Context } from '../kube/context.ts';
import { runController } from '../kube/controller.ts';
import { UnreachableError } from '../kube/errors.ts';
import type { Log } from '../kube/log.ts';
import { Reporter } from '../kube/reporter.ts';
import { createControllers } from './controllers.ts';
import { Metrics } from './metrics.ts';
import type { AgentOptions } from './options.ts';
import { type Routes, serve } from './server.ts';

/** Not sync's own manager, so that a repo which declares this GitSync keeps the fields that it adds. */
const FLAGS_MANAGER = 'sluice-flags';

const FLAGS_HASH = 'sluice.dev/flags-hash';

function isSubset(part: unknown, whole: unknown): boolean {
  if (!isRecord(part)) return part === undefined || part === whole;
  return isRecord(whole) && Object.entries(part).every(([key, value]) => isSubset(value, whole[key]));
}

async function prepareCluster({ cluster, namespace }: Context, { defaultSync }: AgentOptions): Promise<void> {
  await Promise.all([installOwnCrds(cluster), ensureNamespace(cluster, namespace)]);
  if (!defaultSync) return;
  const sync = { ...GIT_SYNC, metadata: { namespace, name: 'default' }, spec: defaultSync };
  // The annotation tells a flag that was taken away from one that was never given.
  const marked = withMetadata(sync, { annotations: { [FLAGS_HASH]: hashOf(defaultSync) } });
  const live = await cluster.get(refOf(marked));
  if (!isSubset(marked, live)) await cluster.apply(marked, { fieldManager: FLAGS_MANAGER });
}

/** An API server that is away comes back. Any other failure at the start is a mistake for a person to mend. */
async function whenReachable({ signal, log, clock }: Context, step: () => Promise<void>): Promise<void> {
  for (let failures = 1; !signal.aborted; failures++) {
    try {
      return await step();
    } catch (error) {
      if (!(error instanceof UnreachableError)) throw error;
      if (!signal.aborted) log.warn({ error: messageOf(error) }, 'waiting for the cluster');
      await sleep(clock, backoffMs({ firstMs: 500, maxMs: 15_000 }, failures), signal);
    }
  }
}

/** Runs the agent until the signal aborts, and then closes the cluster's connections. */
export async function runAgent(cluster: Cluster, options: AgentOptions, log: Log, signal: AbortSignal): Promise<void> {
  // Every watch, timer and download listens to this one signal.
  setMaxListeners(0, signal);
  signal.addEventListener('abort', () => cluster.close());
  const clock = systemClock;
  const context: Context = {
    cluster,
    clock,
    log,
    signal,
    namespace: options.namespace,
    reporter: new Reporter(cluster, clock, log),
  };
  const metrics = new Metrics(options.controllers);
  let isReady = false;
  const routes: Routes = new Map();
  routes.set('GET /healthz', () => ({ status: 200, body: 'ok\n' }));
  routes.set('GET /readyz', () =>
    isReady ? { status: 200, body: 'ok\n' } : { status: 503, body: 'waiting for the CRDs\n' },
  );
  routes.set('GET /metrics', async () => ({
    status: 200,
    body: await metrics.registry.metrics(),
    contentType: metrics.registry.contentType,
  }));
  const server = await serve(options.listen, routes);
  try {
    log.info({ host: options.listen.host, port: (server.address() as AddressInfo).port }, 'listening');
    await whenReachable(context, () => prepareCluster(context, options));
    isReady = true;
    log.info({ controllers: options.controllers, namespace: options.namespace }, 'ready');
    const runner = { clock, log, signal, onPass: (name: string) => metrics.countPass(name) };
    await Promise.all(createControllers(context, options).map((controller) => runController(controller, runner)));
  } finally {
    server.close().closeAllConnections();
  }
}
