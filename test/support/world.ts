import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, inject, onTestFinished } from 'vitest';
import { currentReady } from '../../src/api/conditions.ts';
import { GIT_SYNC, KYMA, MANIFEST } from '../../src/api/kinds.ts';
import { AGENT_MARKER } from '../../src/api/names.ts';
import { refOf } from '../../src/api/object.ts';
import { systemClock } from '../../src/base/clock.ts';
import { remember } from '../../src/base/collections.ts';
import { silentLog } from '../../src/base/log.ts';
import { Cluster } from '../../src/kube/cluster.ts';
import { startCache } from '../../src/kube/context.ts';
import { connect } from '../../src/sandbox/api-server.ts';
import { Sandbox } from '../../src/sandbox/sandbox.ts';
import { Agent } from './agent.ts';
import { sluice } from './cli.ts';
import { removeLeftovers } from './etcd.ts';
import { LEAN_SERVER } from './lean-server.ts';
import { configMap, kyma, namespace } from './objects.ts';

const clients = new Map();

/** Tests reuse their connections to the shared servers, since a TLS handshake costs more than most requests do. */
function clientOf(server) {
  if (inject('servers')?.some(({ kubeconfig }) => kubeconfig === server.kubeconfig))
    return new Cluster(remember(clients, server.kubeconfig, () => connect(server)));
  const cluster = connect(server);
  onTestFinished(() => cluster.close());
  return cluster;
}

/** One test's own namespace on a real cluster. Objects that name no namespace go there. */
export class World {
  static async on(server = inject('servers')[0], given = undefined) {
    const name = given ?? `t${randomBytes(5).toString('hex')}`;
    const world = Object.assign(new World(), {
      server,
      namespace: name,
      cluster: clientOf(server),
      group: `${name}.example.com`,
    });
    if (!given && server.kubeconfig === inject('servers')?.[0].kubeconfig) removeLeftovers(server, name);
    await world.cluster.apply(namespace(name), { fieldManager: 'test' });
    return world;
  }

  /** Keeps the agents of other tests from the GitSyncs and Apps of a namespace in which no agent has run. */
  async reserved() {
    await this.apply(configMap(AGENT_MARKER));
    return this;
  }

  /** The same namespace on one of the shared runtimes. */
  runtime(index = 0) {
    return World.on(inject('servers')[1 + index], this.namespace);
  }

  ref(object) {
    return { namespace: this.namespace, ...refOf(object) };
  }

  async apply(...objects) {
    for (const object of objects) {
      await this.cluster.apply(
        { ...object, metadata: { namespace: this.namespace, ...object.metadata } },
        { fieldManager: 'test' },
      );
    }
  }

  get(object) {
    return this.cluster.get(this.ref(object));
  }

  patch(object, patch, subresource) {
    return this.cluster.patch(this.ref(object), patch, subresource);
  }

  /** As kubectl does, whether or not the object has changed since it was read. */
  delete(object) {
    const metadata = { namespace: this.namespace, ...object.metadata, resourceVersion: undefined };
    return this.cluster.delete({ ...object, metadata });
  }

  list({ apiVersion, kind }, labelSelector) {
    return this.cluster.list({ apiVersion, kind }, { namespace: this.namespace, labelSelector });
  }

  /** A cache that follows the server until the test ends. */
  watch(kind, scope = { namespace: this.namespace }) {
    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    return startCache({ cluster: this.cluster, clock: systemClock, log: silentLog, signal: stop.signal }, kind, {
      scope,
    });
  }

  /** The names of the objects of a kind that Sluice has deployed. */
  async deployed(kind) {
    return (await this.list({ apiVersion: 'v1', kind }, 'sluice.dev/deployed')).map(({ metadata }) => metadata.name);
  }

  async events(name) {
    const events = await this.list({ apiVersion: 'v1', kind: 'Event' });
    return events
      .filter(({ involvedObject }) => involvedObject.name === name)
      .map(({ type, reason }) => `${type} ${reason}`)
      .sort();
  }

  kyma(name) {
    return this.cluster.get({ ...KYMA, namespace: this.namespace, name });
  }

  async module(name, module) {
    return (await this.kyma(name))?.status?.modules?.find((status) => status.name === module);
  }

  manifests(name) {
    return this.list(MANIFEST, `operator.kyma-project.io/kyma-name=${name}`);
  }

  gitSync(name = 'default') {
    return this.cluster.get({ ...GIT_SYNC, namespace: this.namespace, name });
  }

  async syncReady(name) {
    return currentReady(await this.gitSync(name));
  }

  async synced(revision, name) {
    await expect.poll(async () => (await this.gitSync(name))?.status).toMatchObject({ appliedRevision: revision });
  }

  /** Applies a GitSync for the repo. Start the agent first, or the agents of other tests take it for a stranger's. */
  async follow(repo, spec = {}, name = 'default') {
    await this.apply({ ...GIT_SYNC, metadata: { name }, spec: { url: repo.url, interval: '250ms', ...spec } });
  }

  async becomes(expected, name) {
    await expect.poll(() => this.syncReady(name)).toMatchObject(expected);
  }

  async uid(object) {
    return (await this.get(object))?.metadata.uid;
  }

  secret(name, stringData) {
    return this.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData });
  }

  giveRuntime(name, { kubeconfig }, config = readFileSync(kubeconfig, 'utf8')) {
    const metadata = { name: `kubeconfig-${name}`, labels: { 'operator.kyma-project.io/kyma-name': name } };
    return this.apply({ apiVersion: 'v1', kind: 'Secret', metadata, data: { config: btoa(config) } });
  }

  flags(via = this.server) {
    return ['--kubeconfig', via.kubeconfig, '--namespace', this.namespace];
  }

  agent(args = [], via, options) {
    return Agent.start([...this.flags(via), ...args], options);
  }

  sluice(args, via, options) {
    return sluice([...args, ...this.flags(via)], options);
  }

  /** Returns once the kyma controller has got past everything that it was woken for so far. */
  async drainKymaQueue(agent) {
    const name = `marker-${randomBytes(4).toString('hex')}`;
    await this.apply(kyma(name, 'regular', []));
    await expect.poll(() => agent.passes('kyma')).toContain(name);
  }
}

/** For a test that compacts etcd or changes Sluice's CRDs, and so cannot share. */
export async function privateSandbox() {
  const sandbox = await Sandbox.start(inject('programs'));
  onTestFinished(() => sandbox.stop());
  return sandbox;
}

export async function privateServer(name) {
  return (await privateSandbox()).addCluster(name, LEAN_SERVER);
}
