import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { clusterWithControllers } from '../support/controller-manager.ts';
import { listen } from '../support/git-tls.ts';
import { configMap, crd, deployment, widget } from '../support/objects.ts';
import { OWNERS, Owners } from '../support/owners.ts';
import { ApiProxy } from '../support/proxy.ts';
import {
  account,
  admissionWebhook,
  annotated,
  autoscaler,
  complete,
  creations,
  exists,
  gone,
  helmHook,
  job,
  present,
  stuck,
  withSpec,
} from '../support/workloads.ts';
import { World } from '../support/world.ts';

const dataOf = async (at, name) => (await at.get(configMap(name)))?.data;

test('with the real autoscaler and TTL controller, a Job runs once and an idle agent writes nothing', async (context) => {
  const server = await clusterWithControllers(context);
  const via = await ApiProxy.start(server);
  const owners = await Owners.start({ server, via });
  const scaled = (image) => withSpec(deployment('scaled', image), { replicas: 2 });
  const once = job('once', 'tool:1', { ttlSecondsAfterFinished: 0 });
  const hook = withSpec(helmHook('hook', 'pre-install'), { ttlSecondsAfterFinished: 0 });
  const settled = [];
  await owners.check({
    async 'both are left to their controllers'(owner, at) {
      const runs = await creations(at, once);
      const replicas = async () => (await at.get(scaled())).spec.replicas;
      await owner.deploy(scaled('web:1'), autoscaler('scaled', 4), once, hook);
      await Promise.all([gone(at, once), gone(at, hook), expect.poll(replicas).toBe(4)]);
      await owner.deploy(scaled('web:2'), autoscaler('scaled', 4), once, hook);
      await owner.look();
      // One generation each for the creation, the autoscaler's change and the new image.
      expect((await at.get(scaled())).metadata.generation).toBe(3);
      settled.push(() => expect(runs).toEqual(['hook', 'once']));
    },
  });
  await owners.home.running.stop();
  via.forget();
  await owners.startAgent();
  const reads = () => via.requests.filter(({ path }) => path.endsWith('/deployments/scaled'));
  await expect.poll(() => new Set(reads().map(({ path }) => path)).size).toBe(OWNERS.length);
  for (const controller of ['sync', 'manifest', 'app'])
    await expect.poll(() => owners.home.running.passes(controller)).not.toEqual([]);
  await owners.home.running.stop();
  expect(via.writes.filter((write) => !/leases|selfsubject|customresourcedefinitions/.test(write))).toEqual([]);
  for (const check of settled) check();

  await owners.startAgent();
  const down = { apiVersion: 'down.example.com/v1', kind: 'Gauge', metadata: { name: 'one' } };
  const api = {
    apiVersion: 'apiregistration.k8s.io/v1',
    kind: 'APIService',
    metadata: { name: 'v1.down.example.com' },
    spec: {
      ...{ group: 'down.example.com', version: 'v1', groupPriorityMinimum: 100, versionPriority: 100 },
      ...{ service: { name: 'absent', namespace: 'default' }, insecureSkipTLSVerify: true },
    },
  };
  await owners.home.apply(api);
  await expect.poll(async () => (await owners.home.get(api)).status?.conditions?.[0].status).toBe('False');
  await owners.check({
    async 'an aggregated API that is down fails only its own kind'(owner, at) {
      await owner.declare(down, configMap('fix', { is: 'applied' }));
      await owner.says(/^unready.*Gauge .*the API down.example.com\/v1 does not answer/);
      expect(await dataOf(at, 'fix')).toEqual({ is: 'applied' });
      await owner.deploy(configMap('fix', { is: 'whole' }));
    },
  });
});

test('a webhook that hangs for its 30 seconds is named, and the rest is applied', async () => {
  const owners = await Owners.start();
  const [cert, key] = ['crt', 'key'].map((type) => readFileSync(join(owners.home.server.folder, `apiserver.${type}`)));
  const { port } = await listen(createServer({ cert, key }, () => {}));
  const clientConfig = { url: `https://127.0.0.1:${port}`, caBundle: cert.toString('base64') };
  await owners.check({
    async hanging(owner, at) {
      const guarded = configMap('guarded', {}, { namespace: at.namespace, labels: { guarded: 'yes' } });
      const probe = admissionWebhook(at, { url: 'https://127.0.0.1:1' }, { name: `probe.${at.group}` }).webhooks[0];
      const webhook = admissionWebhook(at, clientConfig, { timeoutSeconds: 30 });
      webhook.webhooks.push({ ...probe, objectSelector: { matchLabels: { probe: 'yes' } } });
      await at.apply(webhook);
      const probed = configMap('probe', {}, { namespace: at.namespace, labels: { probe: 'yes' } });
      await expect.poll(() => at.cluster.apply(probed, { dryRun: true }).catch(String)).toMatch(/failed calling/);
      await owner.declare(guarded, deployment('after', 'web:1'));
      await expect.poll(() => at.uid(deployment('after')), { timeout: 60_000 }).toBeDefined();
      await owner.says(new RegExp(`^unready.*failed calling webhook "guard.${at.group}"`));
    },
  });
});

/** Kills the agent once the server has carried out the first such request, and before the agent hears of it. */
async function killAt({ home }, via, method, path) {
  await new Promise((resolve) => {
    via.intercept = (seen) => {
      if (seen.method === method && seen.path.endsWith(path) && !seen.query.has('dryRun'))
        seen.insteadOfAnswer = resolve;
    };
  });
  await home.running.kill(via);
  via.intercept = undefined;
}

test.for(OWNERS)('a kill in a hook, a replacement or an ordered delete of %s loses nothing', async (kind) => {
  const via = await ApiProxy.start((await World.on()).server);
  const owners = await Owners.start({ via });
  const owner = await owners.add(kind);
  const { at } = owner;
  async function declareAndDie(method, path, objects) {
    await Promise.all([killAt(owners, via, method, path), owner.declare(...objects)]);
  }
  const runs = await creations(at, job());
  const hook = stuck(helmHook('migrate', 'pre-install', { 'helm.sh/hook-delete-policy': 'hook-succeeded' }));
  const operator = (app) =>
    annotated({ ...deployment(app, 'op:1'), metadata: { name: 'operator' } }, { 'sluice.dev/replace': 'true' });
  const [definition, resource] = [crd(at.group), widget(at.group, 'one')];
  const all = (app, image) => [definition, resource, account('its-account'), operator(app), job('seed', image), hook];

  await declareAndDie('PATCH', '/jobs/migrate', all('a', 'tool:1'));
  await complete(at, hook);
  await Promise.all([killAt(owners, via, 'PATCH', '/jobs/seed'), owners.spawnAgent()]);
  await Promise.all([killAt(owners, via, 'DELETE', '/jobs/migrate'), owners.spawnAgent()]);
  await owners.startAgent();
  await owner.ready();
  expect(runs).toEqual(['migrate', 'seed']);

  await declareAndDie('DELETE', '/deployments/operator', all('b', 'tool:1'));
  await owners.startAgent();
  await owner.ready();
  expect((await at.get(operator())).spec.selector.matchLabels).toEqual({ app: 'b' });
  await declareAndDie('DELETE', '/jobs/seed', all('b', 'tool:2'));
  await owners.startAgent();
  await owner.ready();
  await exists(at, job('seed'));

  await at.patch(resource, { metadata: { finalizers: ['example.com/cleanup'] } });
  await declareAndDie('DELETE', '/widgets/one', [definition, job('seed', 'tool:2')]);
  await owners.startAgent();
  await owner.says(/waits for finalizer/);
  expect(await present(at, [operator(), account('its-account')])).toEqual(['operator', 'its-account']);
  await at.patch(resource, { metadata: { finalizers: null } });
  await owner.request();
  await owner.ready();
  expect([runs, await present(at, [operator(), account('its-account')])]).toEqual([['migrate', 'seed', 'seed'], []]);
});

test.for([
  ['sync', 8],
  ['App', 16],
])('%s waits for hooks and finalizers with none of its %i workers', async ([kind, workers]) => {
  const owners = await Owners.start();
  const { home } = owners;
  await home.apply(crd(home.group));
  async function wait() {
    const owner = await owners.add(kind);
    const resource = widget(home.group, 'one');
    await owner.deploy(resource);
    await owner.at.patch(resource, { metadata: { finalizers: ['example.com/cleanup'] } });
    await owner.declare(stuck(helmHook('after', 'post-upgrade')));
    await owner.says(/this hook has not finished/);
    expect(await owner.at.get(resource)).toHaveProperty('metadata.deletionTimestamp');
  }
  await Promise.all(Array.from({ length: workers + 1 }, wait));
  await (await owners.add(kind)).deploy(configMap('next'));
});
