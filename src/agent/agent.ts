import { once, setMaxListeners } from 'node:events';
import type { AddressInfo } from 'node:net';
import type { Registry } from 'prom-client';
import { leaseName } from '../api/names.ts';
import type { Clock } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import { standbyHandle } from '../controllers/sync/handle.ts';
import { withAdvice } from '../explain/rights.ts';
import { Cluster } from '../kube/cluster.ts';
import type { Context } from '../kube/context.ts';
import { runController } from '../kube/controller.ts';
import type { Access } from '../kube/kubeconfig.ts';
import { Election, type Term } from '../kube/lease.ts';
import { Reporter } from '../kube/reporter.ts';
import { type Routes, serve } from '../net/server.ts';
import { removeOrphanedFolders } from '../process/temp-folder.ts';
import { Converters } from '../webhook/converters.ts';
import { Webhook } from '../webhook/server.ts';
import { createControllers, type Replica } from './controllers.ts';
import { Heartbeat } from './heartbeat.ts';
import { PUSH_ROUTE, pushHook } from './hook/route.ts';
import { Metrics } from './metrics.ts';
import type { AgentOptions } from './options.ts';
import { prepareCluster } from './prepare.ts';

/** How long a stopping agent tries to hand its Lease back. */
const RELEASE_MS = 3000;

/** What the agent gets from the process that it runs in. */
export interface Host {
  log: Log;
  clock: Clock;
  /** Stops the agent. */
  signal: AbortSignal;
  /** Supplies further metrics for `/metrics`, beside the agent's own. */
  registry?: Registry;
}

/** A context with connections of its own, which are cut when the term ends. */
function contextFor(
  access: Access,
  { namespace, hosts }: AgentOptions,
  { log, clock }: Host,
  { signal, mayWrite }: Term,
): Context {
  const cluster = new Cluster({ ...access, mayWrite });
  // Every watch, timer and download listens to this one signal.
  setMaxListeners(0, signal);
  signal.addEventListener('abort', () => cluster.close());
  const reporter = new Reporter(cluster, clock, log, (object, message) => withAdvice(namespace, object, message));
  return { cluster, clock, log, signal, namespace, hosts, mayWrite, reporter };
}

async function lead(context: Context, options: AgentOptions, replica: Replica): Promise<void> {
  const { metrics, routes } = replica;
  const standbyRoute = routes.get(PUSH_ROUTE);
  if (context.signal.aborted) return;
  metrics.startTerm(context.signal);
  const runner = { ...context, observer: metrics };
  await Promise.all(createControllers(context, options, replica).map((one) => runController(one, runner)));
  if (standbyRoute) routes.set(PUSH_ROUTE, standbyRoute);
}

/** Leads in the terms that it wins or, with no election, all the time and with a heartbeat. */
async function work(access: Access, context: Context, options: AgentOptions, replica: Replica): Promise<void> {
  const { clock, log, signal, namespace } = context;
  const { shard, leaseMs: durationMs } = options;
  // The Lease has connections of its own, which outlast the signal so that it can be released.
  const cluster = new Cluster(access);
  signal.addEventListener('abort', () => setTimeout(() => cluster.close(), RELEASE_MS).unref());
  const leasing = { cluster, namespace, clock, log };
  try {
    if (durationMs)
      await new Election({ ...leasing, name: leaseName(shard), durationMs }).run(signal, (term) =>
        lead(contextFor(access, options, context, term), options, replica),
      );
    else await Promise.all([lead(context, options, replica), new Heartbeat(leasing, options).run(signal)]);
  } finally {
    cluster.close();
  }
}

function probes(isReady: () => boolean, { registry }: Metrics): Routes {
  const ok = { status: 200, body: 'ok\n' };
  const routes: Routes = new Map();
  routes.set('GET /healthz', () => ok);
  routes.set('GET /readyz', () => (isReady() ? ok : { status: 503, body: 'waiting for the CRDs\n' }));
  routes.set('GET /metrics', async () => ({
    status: 200,
    body: await registry.metrics(),
    contentType: registry.contentType,
  }));
  return routes;
}

export async function runAgent(access: Access, options: AgentOptions, host: Host): Promise<void> {
  const { log } = host;
  const failure = new AbortController();
  const signal = AbortSignal.any([host.signal, failure.signal]);
  const stopped = once(signal, 'abort');
  const context = contextFor(access, options, host, { signal, mayWrite: () => true });
  const metrics = new Metrics(options.controllers, host.registry);
  let isReady = false;
  const replica: Replica = { metrics, routes: probes(() => isReady, metrics) };
  const server = await serve(options.listen, replica.routes);
  try {
    log.info({ host: options.listen.host, port: (server.address() as AddressInfo).port }, 'listening');
    await Promise.all([removeOrphanedFolders(), prepareCluster(context, options)]);
    if (options.crds.webhook) {
      replica.converters = new Converters(context);
      replica.webhook = new Webhook(context, options.crds.webhook, replica.converters);
      metrics.watchWebhook(replica.webhook);
      await Promise.race([replica.webhook.start(), stopped]);
    }
    // A Service may send a push hook to any replica, so standbys serve the route too.
    if (options.leaseMs && options.controllers.includes('sync'))
      replica.routes.set(PUSH_ROUTE, pushHook(standbyHandle(context), context.clock, log));
    isReady = true;
    log.info({ controllers: options.controllers, namespace: options.namespace, shard: options.shard }, 'ready');
    await work(access, context, options, replica);
  } finally {
    failure.abort();
    server.close().closeAllConnections();
    await replica.webhook?.stop();
  }
}
