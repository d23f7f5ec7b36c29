import { once, setMaxListeners } from 'node:events';
import type { AddressInfo } from 'node:net';
import { Converters } from '../controllers/crd/converters.ts';
import { Webhook } from '../controllers/crd/webhook.ts';
import { systemClock } from '../kube/clock.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Context } from '../kube/context.ts';
import { runController } from '../kube/controller.ts';
import type { Log } from '../kube/log.ts';
import { Reporter } from '../kube/reporter.ts';
import { createControllers, type Serving } from './controllers.ts';
import { Metrics } from './metrics.ts';
import type { AgentOptions } from './options.ts';
import { prepareCluster } from './prepare.ts';
import { type Routes, serve } from './server.ts';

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
    hosts: options.hosts,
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
  let serving: Serving | undefined;
  try {
    log.info({ host: options.listen.host, port: (server.address() as AddressInfo).port }, 'listening');
    await prepareCluster(context, options);
    if (options.crds.webhook) {
      const converters = new Converters(context);
      serving = { converters, webhook: new Webhook(context, options.crds.webhook, converters) };
      await Promise.race([serving.webhook.start(), once(signal, 'abort')]);
    }
    const controllers = createControllers(context, options, routes, serving);
    isReady = true;
    log.info({ controllers: options.controllers, namespace: options.namespace }, 'ready');
    const runner = { clock, log, signal, onPass: (name: string) => metrics.countPass(name) };
    await Promise.all(controllers.map((controller) => runController(controller, runner)));
  } finally {
    server.close().closeAllConnections();
    await serving?.webhook.stop();
  }
}
