import { expect, inject } from 'vitest';
import { conditionOf, currentReady } from '../../src/api/conditions.ts';
import { ROLLOUT } from '../../src/api/kinds.ts';
import { STUCK_LABEL } from '../../src/sandbox/workloads.ts';
import { configMap, deployment, kyma, release, rolloutPolicy, template, yaml } from './objects.ts';
import { ApiProxy } from './proxy.ts';
import { loopbackServer } from './repo.ts';
import { World } from './world.ts';

/**
 * One runtime of many on a shared API server: a proxy that renames `kyma-system` to a namespace of its own, so that it
 * can be cut off or made to fail alone. Resolves to that namespace's World, with the `proxy`.
 */
export async function proxiedRuntime(world, name, server = inject('servers')[1]) {
  const runtime = await World.on(server, `${world.namespace}-${name}`);
  runtime.proxy = await ApiProxy.start(server, { renamed: ['kyma-system', runtime.namespace] });
  await world.giveRuntime(name, runtime.proxy);
  return runtime;
}

export const CANARY = { tier: 'canary' };
export const CANARY_WAVE = { selector: { matchLabels: CANARY } };
export const ALL_CONTROLLERS = ['--controllers', 'kyma,rollout,manifest'];

/** What a version of the module holds: an operator, which may never start, and a note of the version. */
export function operator(version, { isStuck = false } = {}) {
  const labels = isStuck ? { [STUCK_LABEL]: 'true' } : undefined;
  return [configMap('note', { version }), deployment('operator', `example.com/operator:${version}`, { labels })];
}

/** A fleet that runs keda 1.0.0 from channel regular, with the real controllers. Names that start with `canary` are canaries. */
export class RealFleet {
  runtimes = {};
  /** By path. A number is answered as an HTTP status. */
  downloads = {};

  /** Runtimes that share an API server share its CRDs, so a module with a CRD needs its two runtimes `apart`. */
  static async of(names, { via, first = {}, apart, options } = {}) {
    const fleet = new RealFleet();
    const world = await World.on();
    const { url } = await loopbackServer(({ url: path }, response) => {
      const body = fleet.downloads[path] ?? 404;
      return typeof body === 'number' ? response.writeHead(body).end() : response.end(body);
    });
    Object.assign(fleet, { world, url, via, options, apart: apart && names[1] });
    await fleet.release('1.0.0', typeof first === 'function' ? first(fleet) : first);
    await Promise.all([fleet.start(), ...names.map((name) => fleet.join(name))]);
    await fleet.expectRunning(Object.fromEntries(names.map((name) => [name, '1.0.0'])));
    for (const name of names) await fleet.expectModule(name, { state: 'Ready' });
    return fleet;
  }

  async start() {
    this.agent = await this.world.agent(ALL_CONTROLLERS, this.via, this.options);
  }

  async join(name, labels = name.startsWith('canary') ? CANARY : {}) {
    this.runtimes[name] = await proxiedRuntime(this.world, name, inject('servers')[name === this.apart ? 2 : 1]);
    await this.world.apply(kyma(name, 'regular', ['keda'], labels));
  }

  publish(version, { module = 'keda', objects, spec, ...options } = {}) {
    const path = `/${module}/${version}`;
    this.downloads[path] = yaml(...(objects ?? operator(version, options)));
    return this.world.apply(template(module, version, { link: this.url + path, spec }));
  }

  async release(version, { policy, annotations, ...options } = {}) {
    if (policy) await this.world.apply(rolloutPolicy(policy));
    await this.publish(version, options);
    await this.world.apply(release('keda', { regular: version }, { metadata: { annotations } }));
  }

  /** The version on each runtime, read from the runtime itself. */
  async running(note = 'note') {
    const read = async ([name, runtime]) => [name, (await runtime.get(configMap(note)))?.data.version];
    return Object.fromEntries(await Promise.all(Object.entries(this.runtimes).map(read)));
  }

  expectRunning(versions, note) {
    return expect.poll(() => this.running(note)).toEqual(versions);
  }

  expectModule(name, expected, module = 'keda') {
    return expect.poll(() => this.world.module(name, module)).toMatchObject(expected);
  }

  rollout(name = 'keda-regular') {
    return this.world.get({ ...ROLLOUT, metadata: { name } });
  }

  /** Waits for a status, in which `reason` and `message` are those of `Ready`, and resolves to it. */
  async reaches(expected, name) {
    let status = {};
    const read = async () => {
      const rollout = await this.rollout(name);
      const { reason, message } = (rollout && currentReady(rollout)) ?? {};
      status = { ...rollout?.status, reason, message };
      return status;
    };
    await expect.poll(read).toMatchObject(expected);
    return status;
  }

  async manifest(name) {
    return (await this.world.manifests(name))[0];
  }

  /** Has the agent look at a runtime now, as it would at its next check for drift. */
  async look(name) {
    const annotations = { 'sluice.dev/requested-at': String(performance.now()) };
    await this.world.patch(await this.manifest(name), { metadata: { annotations } });
  }

  /** Its operator's pods crash from now on, until `heal`. */
  async crash(name) {
    const isApplied = (manifest) => currentReady(manifest) && conditionOf(manifest, 'Installed').status === 'True';
    await expect.poll(() => this.manifest(name)).toSatisfy(isApplied);
    const [runtime, workload] = [this.runtimes[name], deployment('operator')];
    const labels = { [STUCK_LABEL]: 'true' };
    await runtime.cluster.patch(runtime.ref(workload), { metadata: { labels } }, undefined, 'test');
    await runtime.patch(workload, { status: { availableReplicas: 0, readyReplicas: 0 } }, 'status');
  }

  async heal(name) {
    await this.runtimes[name].patch(deployment('operator'), { metadata: { labels: { [STUCK_LABEL]: null } } });
  }

  /** Its operator's rollout is reported as failed, as the Deployment controller does. */
  async fail(name) {
    await this.crash(name);
    const runtime = this.runtimes[name];
    const workload = await runtime.get(deployment('operator'));
    const conditions = [
      { type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded', message: 'it crashes' },
    ];
    await runtime.patch(
      workload,
      { status: { observedGeneration: workload.metadata.generation, conditions } },
      'status',
    );
    await this.look(name);
  }

  steer(verb, name = 'keda') {
    return this.world.sluice(['rollout', verb, name]);
  }
}
