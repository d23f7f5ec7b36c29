import { expect } from 'vitest';
import { currentReady } from '../../src/api/conditions.ts';
import { APP, GIT_SYNC, MANIFEST } from '../../src/api/kinds.ts';
import { LABEL } from '../../src/api/names.ts';
import { Agent } from './agent.ts';
import { app, inline } from './apps.ts';
import { configMap, kyma, moduleName, release, template, yaml } from './objects.ts';
import { loopbackServer, Repo } from './repo.ts';
import { binding } from './workloads.ts';
import { World } from './world.ts';

/** Something that deploys objects, into a namespace of its own: `at`. The same rules hold for each kind of it. */
class Owner {
  constructor(home, at, name) {
    Object.assign(this, { home, at, name });
  }

  /** Sync holds a commit that deletes everything, so one object always stays. */
  declare(...objects) {
    const placed = [configMap('anchor'), ...objects].map((object) => ({
      ...object,
      metadata: { namespace: this.at.namespace, ...object.metadata },
    }));
    return this.publish(placed);
  }

  async deploy(...objects) {
    await this.declare(...objects);
    await this.ready();
  }

  ready() {
    return this.says(/^ready/);
  }

  /** Waits for a report on the latest declaration. */
  async says(pattern) {
    let text = '';
    // Dozens of rules wait side by side, so the server is asked only once a watch has shown the report.
    const read = async () => {
      text = this.reportIn(this.cached()) ?? 'no report yet';
      if (pattern.test(text)) text = (await this.report()) ?? 'no report yet';
      return text;
    };
    await expect.poll(read, { timeout: 60_000 }).toMatch(pattern);
    return text;
  }

  async report() {
    return this.reportIn(await this.resource());
  }

  cached() {
    return this.home.caches.get(this.kind).get(`${this.home.namespace}/${this.name}`);
  }

  resource() {
    return this.home.get({ ...this.kind, metadata: { name: this.name } });
  }

  /** Asks for a pass now, which also runs a failed hook again. */
  async request() {
    const annotations = { 'sluice.dev/requested-at': String(performance.now()) };
    await this.home.patch(await this.resource(), { metadata: { annotations } });
  }

  /** Returns once a whole pass has begun and ended. */
  async look() {
    for (let round = 0; round < 2; round++) {
      const { name } = (await this.resource()).metadata;
      const passes = () => this.home.running.passes(this.controller).filter((key) => key === name).length;
      const before = passes();
      await this.request();
      await expect.poll(passes).toBeGreaterThan(before);
    }
  }

  async events() {
    const { name } = (await this.resource()).metadata;
    const events = await this.home.list({ apiVersion: 'v1', kind: 'Event' });
    return events.flatMap(({ involvedObject, message }) => (involvedObject.name === name ? message : [])).join('\n');
  }
}

function textOf(ready) {
  return ready && `${ready.status === 'True' ? 'ready' : 'unready'} ${ready.reason}: ${ready.message}`;
}

class SyncOwner extends Owner {
  controller = 'sync';
  kind = GIT_SYNC;
  /** A person can release what it holds. */
  isAttended = true;

  async publish(objects) {
    const isFirst = !this.repo;
    this.repo ??= await new Repo().serve();
    this.repo.commit({ 'all.yaml': yaml(...objects) });
    await (isFirst ? this.home.follow(this.repo, { interval: '1h' }, this.name) : this.request());
  }

  reportIn(sync) {
    return sync?.status?.attemptedRevision === this.repo.head ? textOf(currentReady(sync)) : undefined;
  }

  /** A pass of sync may end early, to wait for a fetch. */
  async look() {
    await this.request();
    const request = (await this.resource()).metadata.annotations['sluice.dev/requested-at'];
    await expect.poll(async () => (await this.resource()).status?.lastHandledRequest).toBe(request);
  }

  async approve() {
    const sync = await this.resource();
    await this.home.patch(sync, { metadata: { annotations: { 'sluice.dev/approved': sync.status.held.id } } });
  }
}

class ModuleOwner extends Owner {
  controller = 'manifest';
  kind = MANIFEST;
  releases = 0;

  async publish(objects) {
    const { home, name } = this;
    this.version = `1.${this.releases++}.0`;
    const path = `/${name}/${this.version}`;
    home.downloads[path] = yaml(...objects);
    await home.apply(template(name, this.version, { link: home.url + path }), release(name, { regular: this.version }));
    if (this.releases > 1) return;
    await home.giveRuntime(name, home.target);
    await home.apply(kyma(name, 'regular', [name]));
  }

  async resource() {
    return (await this.home.manifests(this.name))[0];
  }

  cached() {
    return this.home.caches
      .get(MANIFEST)
      .all()
      .find(({ metadata }) => metadata.labels[LABEL.kymaName] === this.name);
  }

  reportIn(manifest) {
    return manifest?.spec.version === this.version ? textOf(currentReady(manifest)) : undefined;
  }
}

class AppOwner extends Owner {
  controller = 'app';
  kind = APP;

  publish(objects) {
    return this.home.apply(app(this.name, inline(...objects)));
  }

  reportIn({ metadata, status } = {}) {
    const [{ type, message = '' } = {}] = status?.conditions ?? [];
    if (!status || status.observedGeneration !== metadata.generation) return undefined;
    return `${type === 'ReconcileSucceeded' ? 'ready' : 'unready'} ${type}: ${message}`;
  }
}

const KINDS = { sync: SyncOwner, module: ModuleOwner, App: AppOwner };

export const OWNERS = Object.keys(KINDS);

/** One agent, for any number of owners. They deploy to the cluster that it runs in, which it reaches through `via`. */
export class Owners {
  count = 0;

  static async start({ server, via } = {}) {
    const home = await World.on(server);
    const downloads = {};
    const { url } = await loopbackServer(({ url: path }, response) => response.end(downloads[path]));
    const caches = new Map([GIT_SYNC, MANIFEST, APP].map((kind) => [kind, home.watch(kind).store]));
    Object.assign(home, { url, downloads, caches, target: via ?? home.server });
    const admin = { kind: 'ClusterRole', name: 'cluster-admin' };
    await home.apply(binding('ClusterRoleBinding', home.namespace, admin, 'deployer', home.namespace));
    const owners = Object.assign(new Owners(), { home });
    await owners.startAgent();
    return owners;
  }

  spawnAgent() {
    const { home } = this;
    home.running = new Agent([...home.flags(home.target), '--controllers', 'sync,kyma,manifest,app']);
  }

  async startAgent() {
    this.spawnAgent();
    await expect.poll(() => this.home.running.logs.map(({ msg }) => msg)).toContain('ready');
  }

  async add(kind) {
    const [{ home }, name] = [this, moduleName(this.count++)];
    return new KINDS[kind](home, await World.on(home.server, `${home.namespace}-${name}`), name);
  }

  /** Runs each rule against each kind of owner, all side by side, and names every one that fails. */
  async check(rules, kinds = OWNERS) {
    const chosen = Object.entries(rules).filter(([name]) => name.includes(process.env.RULE ?? ''));
    const failures = [];
    const runs = kinds.flatMap((kind) =>
      chosen.map(async ([name, rule]) => {
        const owner = await this.add(kind);
        await rule(owner, owner.at).catch(async (error) => {
          const place = /\w+\.test\.ts:\d+/.exec(error.stack)?.[0];
          failures.push(
            `${kind}: ${name} (${place}): ${error.message}; got ${JSON.stringify(error.actual)}; it says: ${await owner.report()}`,
          );
        });
      }),
    );
    expect(runs).not.toEqual([]);
    await Promise.all(runs);
    expect(failures).toEqual([]);
  }
}
