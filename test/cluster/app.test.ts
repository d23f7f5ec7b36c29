import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { APP } from '../../src/api/kinds.ts';
import { sha256 } from '../../src/base/hash.ts';
import { inventoryOwners } from '../../src/deploy/inventory-storage.ts';
import { appProgress } from '../../src/olm/app-progress.ts';
import { STUCK_LABEL } from '../../src/sandbox/workloads.ts';
import { app, inline } from '../support/apps.ts';
import { chart } from '../support/charts.ts';
import { needProgram } from '../support/needs.ts';
import { configMap, crd, deployment, maps as mapFiles, namespace, widget } from '../support/objects.ts';
import { ApiProxy, refuse } from '../support/proxy.ts';
import { Registry, tarOf } from '../support/registry.ts';
import { loopbackServer, Repo } from '../support/repo.ts';
import { secret, service } from '../support/workloads.ts';
import { World } from '../support/world.ts';

const RBAC = 'rbac.authorization.k8s.io';
/** The shortest `syncPeriod`, with the most jitter. */
const PERIOD_MS = 37_500;

function maps(...names) {
  return inline(...names.map((name) => configMap(name)));
}

/** An agent behind a proxy, and the accounts `deployer`, which may do anything, and `narrow`, with ConfigMaps only. */
async function stage() {
  const world = await World.on();
  const bind = (kind, name, account, roleRef) => ({
    apiVersion: `${RBAC}/v1`,
    kind,
    metadata: { name },
    roleRef: { apiGroup: RBAC, ...roleRef },
    subjects: [{ kind: 'ServiceAccount', name: account, namespace: world.namespace }],
  });
  const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['*'] }];
  await world.apply(
    bind('ClusterRoleBinding', world.namespace, 'deployer', { kind: 'ClusterRole', name: 'cluster-admin' }),
    { apiVersion: `${RBAC}/v1`, kind: 'Role', metadata: { name: 'narrow' }, rules },
    bind('RoleBinding', 'narrow', 'narrow', { kind: 'Role', name: 'narrow' }),
  );
  const proxy = await ApiProxy.start(world.server);
  const ref = (name) => ({ ...APP, metadata: { name } });
  const apps = {
    world,
    proxy,
    start: () => world.agent(['--controllers', 'app'], proxy),
    get: (name) => world.get(ref(name)),
    edit: (name, spec) => world.patch(ref(name), { spec }),
    delete: (name) => world.delete(ref(name)),
    gone: (name) => expect.poll(() => apps.get(name)).toBeUndefined(),
    exists: async (name, on = world) => Boolean(await on.get(configMap(name))),
    /** Waits for a verdict on the App's current generation. */
    async is(name, type, message = '', meanwhile = () => {}) {
      const verdict = async () => {
        await meanwhile();
        const { metadata, status } = await apps.get(name);
        const said = status?.conditions?.map((condition) => `${condition.type}: ${condition.message ?? ''}`).join();
        return status?.observedGeneration === metadata.generation ? said : 'not observed';
      };
      await expect.poll(verdict).toMatch(new RegExp(`^${type}: .*${message}`));
    },
    /** The same, where the verdict needs further passes, which it asks for. */
    soon(name, type, message = '') {
      const request = () => ({ metadata: { annotations: { 'sluice.dev/requested-at': String(performance.now()) } } });
      return apps.is(name, type, message, () => world.patch(ref(name), request()));
    },
    async put(object, type = 'ReconcileSucceeded', message = '') {
      await world.apply(object);
      await apps.is(object.metadata.name, type, message);
    },
    async remove(name) {
      await apps.delete(name);
      await apps.gone(name);
    },
  };
  return apps;
}

/** Runs independent stories against one agent, and names each that fails. */
async function together(stories) {
  const ends = await Promise.allSettled(Object.values(stories).map((story) => story()));
  const failures = ends.flatMap(({ reason }, index) =>
    reason ? [`${Object.keys(stories)[index]}: ${reason.stack}`] : [],
  );
  expect(failures.join('\n\n')).toBe('');
}

test('an App deploys, prunes and deletes only what is its own, with only its own rights', async () => {
  const apps = await stage();
  const { world, put, is, soon, exists } = apps;
  const [runtime] = await Promise.all([world.runtime(), apps.start()]);
  const remote = { serviceAccountName: undefined, cluster: { kubeconfigSecretRef: { name: 'far' } } };
  remote.cluster.namespace = world.namespace;
  await world.secret('far', { value: readFileSync(runtime.server.kubeconfig, 'utf8') });

  await together({
    async 'inline content is pruned, but not after a failure or for an empty set'() {
      await world.secret('parts', { 'a.json': JSON.stringify(configMap('in-a', { text: '#@ text' })) });
      await world.apply(configMap('more-parts', { 'b.json': JSON.stringify(configMap('in-b')) }));
      const from = (...pathsFrom) => app('inline', { inline: { pathsFrom } });
      const [a, b] = [{ secretRef: { name: 'parts' } }, { configMapRef: { name: 'more-parts' } }];
      await put(from(a, b));
      await put(from(a, { secretRef: { name: 'absent' } }), 'ReconcileFailed', 'there is no Secret');
      await put(from(), 'ReconcileFailed', 'an empty set is refused');
      await put(app('inline', maps('in-a'), { template: [{ jsonnet: {} }] }), 'ReconcileFailed', 'jsonnet');
      expect(await exists('in-b')).toBe(true);
      await put(from(a));
      expect([await exists('in-a'), await exists('in-b')]).toEqual([true, false]);
      await expect.poll(() => world.events('inline')).toContain('Normal Recovered');
      await apps.remove('inline');
      expect(await exists('in-a')).toBe(false);
      await expect.poll(() => inventoryOwners(world, 'App')).not.toContain(`${world.namespace}/inline`);
    },
    async 'an App cannot do what its account cannot, and can then be deleted'() {
      const web = deployment('forbidden', 'web:1');
      await put(app('narrow', inline(web), { serviceAccountName: 'narrow' }), 'ReconcileFailed', 'narrow" cannot');
      await put(app('nobody', inline(web), { serviceAccountName: undefined }), 'ReconcileFailed', 'set one of');
      expect(await world.get(web)).toBeUndefined();
      await apps.edit('narrow', { serviceAccountName: null });
      await Promise.all([apps.remove('narrow'), apps.remove('nobody')]);
    },
    async 'a delete needs the rights too, unless it is noopDelete'() {
      await put(app('stripped', maps('kept')));
      await apps.edit('stripped', { serviceAccountName: 'powerless' });
      await apps.delete('stripped');
      await is('stripped', 'DeleteFailed', 'forbidden');
      await apps.edit('stripped', { serviceAccountName: 'deployer', noopDelete: true });
      await apps.gone('stripped');
      expect(await exists('kept')).toBe(true);
    },
    async 'a terminating namespace does not wait for its Apps'() {
      const name = `${world.namespace}-ending`;
      const ending = await World.on(world.server, name);
      await ending.secret('far', { value: readFileSync(runtime.server.kubeconfig, 'utf8') });
      const doomed = app('doomed', maps('stranded'), remote);
      await ending.apply(doomed);
      await expect.poll(async () => (await ending.get(doomed)).status?.friendlyDescription).toBe('Reconcile succeeded');
      await ending.delete({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'far' } });
      await world.cluster.delete(namespace(name));
      await ending.delete(doomed);
      await expect.poll(() => ending.get(doomed)).toBeUndefined();
    },
    async 'what another owner has is neither taken nor deleted'() {
      const marks = {
        labels: { 'sluice.dev/deployed': 'true' },
        annotations: { 'sluice.dev/owner': 'GitSync/elsewhere/default' },
      };
      await world.apply(configMap('synced', { by: 'sync' }, marks));
      await put(app('first', maps('shared')));
      await put(app('second', maps('shared', 'synced')), 'ReconcileFailed', 'App/.*/first owns it.*GitSync/elsewhere');
      await apps.remove('second');
      expect(await exists('shared')).toBe(true);
      expect((await world.get(configMap('synced'))).data).toEqual({ by: 'sync' });
    },
    async 'success waits for the workloads, up to a deadline'() {
      const stuck = inline(deployment('web', 'web:1', { labels: { [STUCK_LABEL]: 'true' } }));
      await put(app('web', stuck), 'Reconciling', 'Deployment .*/web');
      const deploy = [{ kapp: { rawOptions: ['--wait-timeout=100ms'] } }];
      await world.apply(app('web', stuck, { deploy }));
      await soon('web', 'ReconcileFailed', 'not healthy after 100ms');
      await world.apply(app('web', inline(deployment('web', 'web:2'))));
      await soon('web', 'ReconcileSucceeded');
    },
    async 'a custom resource is judged by its status, and a Warning holds nothing up'() {
      const group = `health.${world.group}`;
      const definition = crd(group);
      const { properties } = definition.spec.versions[0].schema.openAPIV3Schema;
      properties.status = properties.spec;
      definition.spec.versions[0].subresources = { status: {} };
      const widgets = ['a', 'b', 'c', 'd', 'e'].map((name) => widget(group, name));
      await put(app('judged', inline(definition, ...widgets)));
      await world.patch(widgets[3], { status: { state: 'Error' } }, 'status');
      await soon('judged', 'ReconcileFailed', 'Widget .*/d: its state is Error');
      await world.patch(widgets[3], { status: { state: 'Warning' } }, 'status');
      await soon('judged', 'ReconcileSucceeded', 'Widget .*/d: its state is Warning');
      const gets = apps.proxy.requests.filter(({ method, path }) => method === 'GET' && path.includes(group));
      expect(gets.filter(({ path }) => path.includes('/widgets/'))).toEqual([]);
    },
    async 'declared rules decide, also for an account that may list a kind and not get it'() {
      const metadata = { name: 'lister' };
      const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list', 'create', 'patch'] }];
      const subjects = [{ kind: 'ServiceAccount', namespace: world.namespace, ...metadata }];
      const roleRef = { apiGroup: RBAC, kind: 'Role', ...metadata };
      await world.apply(
        { apiVersion: `${RBAC}/v1`, kind: 'Role', metadata, rules },
        { apiVersion: `${RBAC}/v1`, kind: 'RoleBinding', metadata, roleRef, subjects },
      );
      const ruled = (rule) => configMap('gate', { a: 'b' }, { annotations: { 'sluice.dev/healthy-when': rule } });
      const gated = (rule) => app('gated', inline(ruled(rule)), { serviceAccountName: 'lister' });
      await put(gated('self.data.open =='), 'ReconcileFailed', 'healthy-when is not valid CEL');
      await put(gated('self.data.open == "yes"'), 'Reconciling', 'healthy-when cannot be evaluated yet');
      await world.patch(configMap('gate'), { data: { open: 'yes' } });
      await soon('gated', 'ReconcileSucceeded');
    },
    async 'a paused or canceled generation is neither deployed nor called a success'() {
      for (const field of ['paused', 'canceled']) {
        await put(app(field, maps(`${field}-old`)));
        await world.apply(app(field, maps(`${field}-new`), { [field]: true }));
        const stopped = { friendlyDescription: 'Canceled/paused', observedGeneration: 1 };
        await expect.poll(async () => (await apps.get(field)).status).toMatchObject(stopped);
        expect([await exists(`${field}-old`), await exists(`${field}-new`)]).toEqual([true, false]);
        await put(app(field, maps(`${field}-new`)));
        expect([await exists(`${field}-old`), await exists(`${field}-new`)]).toEqual([false, true]);
      }
    },
    async 'defaultNamespace fills in, intoNs overrides, and neither creates a Namespace'() {
      const other = await World.on(world.server, `${world.namespace}-other`);
      const both = (name) => inline(configMap(`${name}-bare`), configMap(name, {}, { namespace: world.namespace }));
      await put(app('filled', both('filled'), { defaultNamespace: other.namespace }));
      await put(app('moved', both('moved'), { deploy: [{ kapp: { intoNs: other.namespace } }] }));
      expect(await other.deployed('ConfigMap')).toEqual(['filled-bare', 'moved', 'moved-bare']);
      await put(
        app('lost', maps('lost'), { defaultNamespace: `${other.namespace}-x` }),
        'ReconcileFailed',
        'not found',
      );
    },
    async 'a Namespace, a CRD in use and an orphan are left behind, free for another App'() {
      const [own, definition] = [namespace(`${world.namespace}-own`), crd(world.group)];
      const orphan = configMap('orphan', {}, { annotations: { 'kapp.k14s.io/delete-strategy': 'orphan' } });
      await put(app('operator', inline(own, definition, orphan)));
      await world.apply(widget(world.group, 'users'));
      await put(app('operator', inline(definition, orphan)), 'ReconcileSucceeded', 'left behind: Namespace');
      await apps.remove('operator');
      expect(await world.events('operator')).toEqual(['Normal LeftBehind', 'Normal LeftBehind']);
      expect(await world.get(widget(world.group, 'users'))).toBeDefined();
      expect(await exists('orphan')).toBe(true);
      await put(app('heir', inline(own, definition)));
    },
    async 'Apps on two clusters make no claims on each other'() {
      await Promise.all([put(app('here', maps('twin'))), put(app('there', maps('twin'), remote))]);
      await apps.remove('here');
      expect([await exists('twin'), await exists('twin', runtime)]).toEqual([false, true]);
      await apps.remove('there');
      expect(await exists('twin', runtime)).toBe(false);
    },
    async 'a change of cluster deletes nothing on either'() {
      const annotations = { 'sluice.dev/owner': `App/${world.namespace}/mover` };
      await runtime.apply(configMap('namesake', {}, { annotations }));
      await put(app('mover', maps('namesake')));
      await put(app('mover', maps('arrived'), remote));
      await world.apply(app('mover', maps('arrived'), { paused: true }));
      await apps.delete('mover');
      await is('mover', 'DeleteFailed', 'which it no longer names');
      const found = [exists('namesake'), exists('namesake', runtime), exists('arrived', runtime)];
      expect(await Promise.all(found)).toEqual([true, true, true]);
    },
  });
});

test('Git, HTTP and images deploy and prune, and a failed fetch deletes nothing', async (context) => {
  const apps = await stage();
  const { world, put } = apps;
  const [registry, agent] = await Promise.all([Registry.start(context), apps.start()]);
  const deployed = async (prefix) => (await world.deployed('ConfigMap')).filter((name) => name.startsWith(prefix));

  await together({
    async git() {
      const repo = await new Repo({ ...mapFiles('git-outside'), 'app/a.yml': configMap('git-a') }).serve();
      const from = (ref) => app('git', { git: { url: repo.url, ref, subPath: 'app' } });
      await put(from('origin/main'));
      expect(await deployed('git-')).toEqual(['git-a']);
      const first = repo.head;
      await expect.poll(() => agent.passes('app')).toContain('git');
      repo.commit({ 'app/a.yml': configMap('git-b') });
      agent.clock.advance(PERIOD_MS);
      await expect.poll(() => deployed('git-')).toEqual(['git-b']);
      await put(from('origin/absent'), 'ReconcileFailed', 'no branch or tag "absent"');
      expect(await deployed('git-')).toEqual(['git-b']);
      await put(from(first.slice(0, 7)));
      expect(await deployed('git-')).toEqual(['git-a']);
    },
    async http() {
      const bodies = { '/1': gzipSync(tarOf(mapFiles('http-a', 'http-b'))), '/2': JSON.stringify(configMap('http-a')) };
      const { url } = await loopbackServer((request, response) => response.end(bodies[request.url]));
      const from = (path, of = path) => app('http', { http: { url: url + path, sha256: sha256(bodies[of] ?? '') } });
      await put(from('/1'));
      await put(from('/2', '/other'), 'ReconcileFailed', 'http.sha256 expects');
      expect(await deployed('http-')).toEqual(['http-a', 'http-b']);
      await put(from('/2'));
      expect(await deployed('http-')).toEqual(['http-a']);
    },
    async image() {
      registry.auth = 'basic';
      await world.secret('pull', { username: 'robot', password: registry.password });
      const from = (url, secretRef) => app('image', { image: { url, secretRef } });
      await put(from(await registry.pushImage('app', '1', [mapFiles('image-a', 'image-b')]), { name: 'pull' }));
      const second = await registry.pushImage('app', '2', [mapFiles('image-a')]);
      await put(from(second), 'ReconcileFailed');
      expect(await deployed('image-')).toEqual(['image-a', 'image-b']);
      await put(from(second, { name: 'pull' }));
      expect(await deployed('image-')).toEqual(['image-a']);
      registry.auth = 'bearer';
      await world.secret('token', { token: registry.token });
      await put(from(await registry.pushImage('app', '3', [mapFiles('image-c')]), { name: 'token' }));
      expect(await deployed('image-')).toEqual(['image-c']);
    },
  });
});

test('an idle App writes nothing, and the controller stands down for kapp-controller', async () => {
  const apps = await stage();
  const { world, proxy, put, exists } = apps;
  let announce = (_type) => {};
  proxy.intercept = ({ path, isWatch }, response) => {
    if (!isWatch || !path.endsWith('/apiservices')) return false;
    const object = { metadata: { name: 'v1alpha1.data.packaging.carvel.dev', uid: 'kapp', resourceVersion: '1' } };
    response.writeHead(200).flushHeaders();
    announce = (type) => response.write(`${JSON.stringify({ type, object })}\n`);
    return true;
  };
  const agent = await apps.start();
  async function afterPasses(name, act) {
    const passes = () => agent.passes('app').filter((passed) => passed === name).length;
    const before = passes();
    await act();
    await expect.poll(passes).toBeGreaterThanOrEqual(before + 1);
  }

  await put(app('idle', inline(deployment('idle', 'web:1')), { syncPeriod: '0s' }));
  const lastPass = () => agent.logs.findLast(({ msg, key }) => msg === 'reconciled' && key.endsWith('/idle'));
  await expect.poll(() => lastPass()?.afterMs).toBeGreaterThanOrEqual(30_000);
  proxy.forget();
  for (let pass = 0; pass < 3; pass++) await afterPasses('idle', () => agent.clock.advance(PERIOD_MS));
  expect(proxy.writes.filter((write) => write.includes(`/${world.namespace}/`))).toEqual([]);

  const theirs = app('theirs', maps('theirs'));
  theirs.metadata.finalizers = ['finalizers.kapp-ctrl.k14s.io/delete'];
  await afterPasses('theirs', () => world.apply(theirs));
  expect(await apps.get('theirs')).not.toHaveProperty('status');

  await put(app('handed', maps('handed')));
  await afterPasses('theirs', () => announce('ADDED'));
  await afterPasses('late', () => world.apply(app('late', maps('late'))));
  expect(await apps.get('late')).not.toHaveProperty('status');
  await apps.remove('handed');
  expect(await exists('handed')).toBe(true);
  announce('DELETED');
  await apps.is('late', 'ReconcileSucceeded');

  proxy.intercept = ({ path }, response) => path === '/api' && refuse(response, 403, 'cannot impersonate');
  await apps.soon('idle', 'ReconcileFailed', 'the agent may not impersonate ServiceAccount');
});

test('an App that waits for a worker says that it is queued, and is deployed in its turn', async () => {
  const apps = await stage();
  const agent = await apps.start();
  const held = [];
  const { url } = await loopbackServer((_, response) => held.push(response));
  await apps.world.apply(...Array.from({ length: 16 }, (_, index) => app(`slow-${index}`, { http: { url } })));
  await expect.poll(() => held.length).toBe(16);

  await apps.world.apply(app('last', maps('last')));
  await apps.is('last', 'Reconciling', 'it is queued', () => agent.clock.advance(2500));
  const waiting = await apps.get('last');
  const [, memory] = appProgress(waiting, undefined, 0);
  expect(appProgress(waiting, memory, 60_000)[0]).toMatchObject({ status: 'Unknown', reason: 'Deploying' });
  held[0].writeHead(404).end();
  await apps.is('last', 'ReconcileSucceeded');
});

test('with an external deployer the agent has nothing to do with Apps or their CRD', async () => {
  const world = await World.on();
  const proxy = await ApiProxy.start(world.server);
  await world.agent(['--controllers', 'app', '--app-deployer', 'external'], proxy);
  const paths = proxy.requests.map(({ path }) => path).join();
  expect(paths).toContain('/apis/sluice.dev/');
  expect(paths).not.toContain('kappctrl');
  expect(await world.get(configMap('sluice-agent'))).toBeUndefined();
});

test("a change to a Secret or ConfigMap that an App reads wakes it, and the server's refusal shows no value", async (context) => {
  needProgram(context, 'ytt');
  const apps = await stage();
  const { world } = apps;
  await apps.start();
  const web =
    '#@ load("@ytt:data", "data")\n---\napiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: #@ data.values.spec\n';
  const shows =
    '#@ load("@ytt:data", "data")\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: shown}\ndata: #@ data.values.facts\n';
  const items = [{ name: 'facts.version', kubernetesVersion: {} }];
  const valuesFrom = [
    { configMapRef: { name: 'values' } },
    { secretRef: { name: 'values' } },
    { downwardAPI: { items } },
  ];
  const withPort = (port) => configMap('values', { 'v.yml': `spec: {ports: [{port: ${port}}]}` });
  await world.apply(withPort(80));
  await world.secret('values', { 'v.yml': '{}' });
  await apps.put(
    app(
      'shop',
      { inline: { paths: { 'web.yml': web, 'shows.yml': shows } } },
      { template: [{ ytt: { valuesFrom } }], syncPeriod: '1h' },
    ),
  );
  expect((await world.get(configMap('shown'))).data).toEqual({ version: expect.stringMatching(/^1\.\d+\.\d+$/) });
  await world.apply(withPort(81));
  await expect.poll(async () => (await world.get(service('web'))).spec.ports[0].port).toBe(81);
  await world.secret('values', { 'v.yml': 'spec: {type: planted-value}' });
  await apps.is('shop', 'ReconcileFailed', 'in words that may quote a secret: spec.type has an unsupported value');
  expect(JSON.stringify([await apps.get('shop'), await world.list({ apiVersion: 'v1', kind: 'Event' })])).not.toContain(
    'planted',
  );
});

test("a chart's password outlives new values and a restart wherever it is used, and its checksum follows the values", async (context) => {
  needProgram(context, 'helm');
  const apps = await stage();
  const agent = await apps.start();
  const all = `{{ $password := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: { name: db }
stringData:
  password: {{ $password | quote }}
  url: "db://{{ $password }}@{{ .Values.host }}"
  {{- if .Values.admin }}
  admin: {{ randAlphaNum 20 | quote }}
  {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: { name: sum }
data: { sum: "{{ print $password .Values.host | sha256sum }}" }
`;
  const template = [{ helmTemplate: { valuesFrom: [{ path: 'mine.yml' }] } }];
  async function put(values) {
    await apps.put(
      app('shop', { inline: { paths: chart({ 'all.yaml': all }, { 'mine.yml': values }) } }, { template }),
    );
    const [{ data }, sum] = [await apps.world.get(secret('db')), await apps.world.get(configMap('sum'))];
    return { ...Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)])), ...sum.data };
  }
  const { password, sum } = await put('host: old');
  const second = await put('{ host: new, admin: true }');
  expect(second).toMatchObject({ password, url: `db://${password}@new`, admin: expect.stringMatching(/^\w{20}$/) });
  expect(second.sum).not.toBe(sum);
  await agent.stop();
  await apps.start();
  await apps.edit('shop', { syncPeriod: '1h' });
  expect(await put('{ host: new, admin: true }')).toEqual(second);
});

test('a generated certificate and the bundle that trusts it still match after one is deleted behind a restart', async (context) => {
  needProgram(context, 'helm');
  const apps = await stage();
  const [agent, { world }] = [await apps.start(), apps];
  const all = `{{ $pem := printf "BEGIN\\n%s\\n" (randAlpha 20) }}
apiVersion: v1
kind: Secret
metadata: { name: tls }
stringData: { crt: {{ $pem | quote }} }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: ${world.namespace}, annotations: { ca: {{ $pem | b64enc }} } }
`;
  const trust = { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name: world.namespace } };
  const both = async () => [
    (await world.get(secret('tls'))).data.crt,
    (await world.get(trust)).metadata.annotations.ca,
  ];
  await apps.put(app('shop', { inline: { paths: chart({ 'all.yaml': all }) } }, { template: [{ helmTemplate: {} }] }));
  const first = await both();
  await agent.stop();
  await apps.start();
  await apps.edit('shop', { syncPeriod: '1h' });
  await apps.is('shop', 'ReconcileSucceeded');
  expect(await both()).toEqual(first);
  await world.delete(secret('tls'));
  await apps.edit('shop', { syncPeriod: '2h' });
  await apps.is('shop', 'ReconcileSucceeded');
  const [crt, ca] = await both();
  expect([crt, crt === first[0]]).toEqual([ca, false]);
});
