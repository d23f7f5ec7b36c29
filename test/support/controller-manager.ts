import { setMaxListeners } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { installOwnCrds } from '../../src/records/own-crds.ts';
import { connect } from '../../src/sandbox/api-server.ts';
import { Daemon } from '../../src/sandbox/daemon.ts';
import { standInForWorkloads } from '../../src/sandbox/workloads.ts';
import { needProgram } from './needs.ts';
import { privateServer } from './world.ts';

const CONTROLLERS = ['garbage-collector', 'ttl-after-finished', 'horizontal-pod-autoscaler', 'namespace'];

/**
 * A cluster of its own with Sluice's CRDs, on which the real kube-controller-manager collects garbage, ends TTLs, scales
 * and empties deleted namespaces. Pass the result to `World.on`.
 */
export async function clusterWithControllers(context, crds = []) {
  const program = needProgram(context, 'kube-controller-manager');
  const server = await privateServer('controlled');
  const [cluster, stop, log] = [connect(server), new AbortController(), join(server.folder, 'controller-manager.log')];
  // The garbage collector looks for new kinds only every 30 seconds.
  await installOwnCrds(cluster);
  for (const crd of crds) await cluster.apply(crd, { fieldManager: 'test' });
  const args = [
    `--kubeconfig=${server.kubeconfig}`,
    '--secure-port=0',
    '--leader-elect=false',
    `--controllers=${CONTROLLERS.map((name) => `${name}-controller`).join()}`,
    '--horizontal-pod-autoscaler-sync-period=200ms',
    '--kube-api-qps=500',
    '--kube-api-burst=500',
    '--v=1',
  ];
  const daemon = new Daemon(program, args, log);
  onTestFinished(async () => {
    stop.abort();
    cluster.close();
    await daemon.stop();
  });
  setMaxListeners(0, stop.signal);
  standInForWorkloads(cluster, stop.signal);
  await daemon.waitUntil(async () => readFileSync(log, 'utf8').includes('Proceeding to collect garbage'));
  return server;
}
