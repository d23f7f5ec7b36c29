import { setMaxListeners } from 'node:events';
import { onTestFinished } from 'vitest';
import { standInForWorkloads } from '../../src/sandbox/workloads.ts';
import { configMap, deployment, kyma } from '../support/objects.ts';
import { ApiProxy } from '../support/proxy.ts';
import { World } from '../support/world.ts';

/** A module of three objects, of which a new version changes two. */
export function objectsOf(name, version) {
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } },
    configMap(name, { version }),
    deployment(name, `example.com/${name}:${version}`),
  ];
}

/** Where runtime `rt-…` has its `kyma-system`. The proxy renames all text, so this must not be part of a Manifest's name. */
export function namespaceOf(name) {
  return name.replace('rt-', 'ns-');
}

/** Runtimes that are proxies on one API server of their own, where every workload rolls out as soon as it is seen. */
export class ProxiedRuntimes {
  proxies = new Map();

  static async start(rig) {
    const server = await rig.sandbox.addCluster('runtimes');
    const world = await World.on(server);
    const { cluster } = world;
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    onTestFinished(() => stop.abort());
    void standInForWorkloads(cluster, stop.signal);
    return Object.assign(new ProxiedRuntimes(), { rig, server, world, cluster });
  }

  async add(name) {
    this.proxies.set(name, await ApiProxy.start(this.server, { renamed: ['kyma-system', namespaceOf(name)] }));
    await this.rig.world.giveRuntime(name, this.proxies.get(name));
  }

  async addKyma(name, modules, labels) {
    await this.add(name);
    await this.rig.apply(this.rig.world.namespace, kyma(name, 'regular', modules, labels));
  }

  /** Each runtime's requests since the last call. */
  takeRequests() {
    return Array.from(this.proxies.values(), ({ requests }) => requests.splice(0));
  }
}
