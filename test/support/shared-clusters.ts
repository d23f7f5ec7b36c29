import { setMaxListeners } from 'node:events';
import { installOwnCrds } from '../../src/records/own-crds.ts';
import { connect } from '../../src/sandbox/api-server.ts';
import { findPrograms } from '../../src/sandbox/programs.ts';
import { Sandbox } from '../../src/sandbox/sandbox.ts';
import { standInForWorkloads } from '../../src/sandbox/workloads.ts';
import { LEAN_SERVER } from './lean-server.ts';
import { isUnitTest } from './sequencer.ts';

/** One control plane and two runtimes for the whole run. Tests keep apart by namespace and by name. */
export default async function setup(project) {
  if (project.vitest.state.getPaths().every(isUnitTest)) return undefined;
  const programs = await findPrograms({ env: process.env, say: console.error });
  const sandbox = await Sandbox.start(programs);
  const start = (name) => sandbox.addCluster(name, LEAN_SERVER);
  const servers = await Promise.all(['control', 'runtime-a', 'runtime-b'].map(start));
  const clusters = servers.map(connect);
  await installOwnCrds(clusters[0]);
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  for (const cluster of clusters) standInForWorkloads(cluster, stop.signal);
  project.provide('programs', programs);
  project.provide('servers', servers);
  project.provide('etcdUrl', sandbox.etcdUrl);
  return async () => {
    stop.abort();
    for (const cluster of clusters) cluster.close();
    await sandbox.stop();
  };
}
