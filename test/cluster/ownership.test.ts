import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { awaitEstablished } from '../../src/deploy/crds.ts';
import { installOwnCrds } from '../../src/records/own-crds.ts';
import { BINARY } from '../support/cli.ts';
import { scratchFolder } from '../support/files.ts';
import { configMap, crd, maps, release, template, widget, yaml } from '../support/objects.ts';
import { ApiProxy, refuse } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { syncing, without } from '../support/syncing.ts';
import { privateServer, World } from '../support/world.ts';

test.for([
  [['apply']],
  [['apply', '--server-side']],
  [['apply', '--server-side', '--field-manager=kustomize-controller']],
])('a release that came from kubectl %j is adopted with its UID, and what Git lacks really goes', async ([verb]) => {
  const world = await World.on();
  const old = release(
    'keda',
    { regular: '1.0.0', fast: '1.0.0' },
    { metadata: { labels: { old: 'label' } }, spec: { ocmComponentName: 'example.com/old' } },
  );
  execFileSync(inject('programs').kubectl, [...verb, ...world.flags(), '--cache-dir', scratchFolder(), '-f', '-'], {
    input: yaml(old),
  });
  const uid = await world.uid(old);
  const repo = new Repo({
    'template.yaml': template('keda', '1.0.0'),
    'release.yaml': release('keda', { regular: '1.0.0', fast: '1.0.0' }),
  });
  expect(await world.sluice(['sync', '--repo', repo.folder])).toMatchObject({ code: 0 });
  repo.commit({ 'release.yaml': release('keda', { regular: '1.0.0' }) });
  expect(await world.sluice(['sync', '--repo', repo.folder])).toMatchObject({ code: 0 });
  const { metadata, spec } = await world.get(old);
  expect([metadata.uid, metadata.labels.old, spec.ocmComponentName, spec.channels]).toEqual([
    uid,
    undefined,
    undefined,
    [{ channel: 'regular', version: '1.0.0' }],
  ]);
});

const inFolder = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));

test('an object that one commit moves to a GitSync that has not polled yet keeps its UID', async () => {
  const { world, repo } = await syncing(
    { ...inFolder('a', maps('a', 'moved')), ...inFolder('b', maps('b')) },
    { path: 'a' },
  );
  await world.follow(repo, { path: 'b', interval: '1h' }, 'second');
  await world.synced(repo.head, 'second');
  const uid = await world.uid(configMap('moved'));
  repo.commit({
    ...inFolder('a', without('moved')),
    'b/moved.yaml': configMap('moved', { now: 'in b' }),
    'b/kustomization.yaml': 'resources: [b.yaml, moved.yml]',
  });
  await world.becomes({ message: expect.stringContaining('it may have moved to') });
  await world.synced(repo.commit({ 'b/kustomization.yaml': null }));
  expect(await world.sluice(['reconcile', 'second'])).toMatchObject({ code: 0 });
  expect(await world.get(configMap('moved'))).toMatchObject({ metadata: { uid }, data: { now: 'in b' } });
  repo.commit(inFolder('b', without('moved')));
  await world.sluice(['reconcile', 'second']);
  expect(await world.deployed('ConfigMap')).toEqual(['a', 'b']);
});

test('a cluster-scoped custom resource whose CRD is not in the repo moves with its UID too', async () => {
  const { world, repo } = await syncing({ ...inFolder('a', maps('a')), ...inFolder('b', maps('b')) }, { path: 'a' });
  const moved = widget(world.group, 'moved');
  await awaitEstablished(world.cluster, await world.cluster.apply(crd(world.group, undefined, 'Cluster')));
  await world.synced(repo.commit({ 'a/moved.yaml': moved }));
  await world.follow(repo, { path: 'b', interval: '1h' }, 'second');
  await world.synced(repo.head, 'second');
  const uid = await world.uid(moved);
  await world.synced(repo.commit({ 'a/moved.yaml': null, 'b/moved.yaml': moved }));
  expect(await world.uid(moved)).toEqual(expect.stringMatching(uid));
});

test('an object that kubectl protected from pruning stays protected once adopted', async () => {
  const world = await World.on();
  await world.cluster.apply(
    configMap('precious', {}, { namespace: world.namespace, annotations: { 'sluice.dev/prune': 'false' } }),
    { fieldManager: 'kubectl-annotate' },
  );
  const repo = new Repo(maps('precious', 'other'));
  await world.sluice(['sync', '--repo', repo.folder]);
  repo.commit(without('precious'));
  expect(await world.sluice(['sync', '--repo', repo.folder])).toMatchObject({ code: 0 });
  expect(await world.get(configMap('precious'))).toMatchObject({ data: { name: 'precious' } });
});

test('the agent does not put its older commit over one that sluice sync has applied', async () => {
  const { world, repo, proxy } = await syncing(maps('a'), { interval: '1h' });
  repo.commit({ ...maps('added'), 'a.yaml': configMap('a', { newer: 'yes' }) });
  await world.sluice(['sync', '--repo', repo.url]);
  await world.synced(repo.head);
  await expect.poll(async () => (await world.get(configMap('a'))).data).toEqual({ newer: 'yes' });
  expect(proxy.writes.filter((write) => write.startsWith('DELETE'))).toEqual([]);
});

test('of two runs of sluice sync, the one that is overtaken writes nothing, with or without a new commit', async () => {
  const world = await World.on();
  const repo = new Repo(maps('a'));
  await world.sluice(['sync', '--repo', repo.folder]);
  const proxy = await ApiProxy.start(world.server);
  async function overtake(run, isDue) {
    proxy.intercept = (request) => {
      if (!isDue(request)) return false;
      proxy.intercept = undefined;
      repo.commit({ 'a.yaml': configMap('a', { run }) });
      execFileSync(process.execPath, [BINARY, 'sync', '--repo', repo.folder, ...world.flags()]);
    };
    expect(await world.sluice(['sync', '--repo', repo.folder], proxy)).toMatchObject({ code: 2 });
    expect((await world.get(configMap('a'))).data).toEqual({ run });
  }
  await overtake('first', ({ query }) => query.get('labelSelector') === 'sluice.dev/deployed');
  repo.commit({ 'a.yaml': configMap('a', { run: 'slow' }) });
  await overtake('second', ({ method }) => method !== 'GET');
});

test('a pass that breaks off does not leave the commit before it in force', async () => {
  const { world, repo, proxy, agent } = await syncing(maps('a', 'b', 'c'));
  proxy.intercept = ({ query }, response) =>
    query.get('labelSelector') === 'sluice.dev/record=inventory' && refuse(response, 500, 'the list failed');
  repo.commit({ ...without('c'), 'a.yaml': configMap('a', { newer: 'yes' }) });
  await world.becomes({ message: 'the list failed' });
  repo.intercept = (_, response) => response.writeHead(503).end();
  await world.becomes({ reason: 'FetchFailed' });
  await agent.afterMorePasses('sync', 1);
  expect((await world.get(configMap('a'))).data).toEqual({ newer: 'yes' });
});

test("what sluice sync applied is another agent's conflict, and outlives a GitSync that never applied anything", async () => {
  const [world, other] = [await World.on(), await World.on()];
  const repo = new Repo({ 'a.yaml': configMap('a', {}, { namespace: world.namespace }) });
  await world.sluice(['sync', '--repo', repo.folder]);
  expect((await other.sluice(['sync', '--repo', repo.folder])).stderr).toMatch(/conflict: GitSync.* owns it/);
  await world.agent(['--controllers', 'sync']);
  await world.follow({ url: 'http://127.0.0.1:1/typo' }, { deletionPolicy: 'Delete' });
  await world.becomes({ reason: 'FetchFailed' });
  await world.delete({ ...(await world.gitSync()), metadata: { name: 'default' } });
  await expect.poll(() => world.gitSync()).toBeUndefined();
  expect(await world.deployed('ConfigMap')).toEqual(['a']);
});

test('a GitSync that is made again while no agent runs does not prune what the old one left', async () => {
  const { world, repo, agent } = await syncing(
    { ...inFolder('a', maps('old', 'both')), ...inFolder('b', maps('both')) },
    { path: 'a' },
  );
  await agent.stop();
  await world.delete({ ...(await world.gitSync()), metadata: { name: 'default' } });
  await world.follow(repo, { path: 'b' });
  await world.agent();
  await world.synced(repo.head);
  expect(await world.deployed('ConfigMap')).toEqual(['both', 'old']);
});

test('an object that another GitSync owns is a conflict, is not fought over, and is handed over', async () => {
  const { world, repo, proxy, agent } = await syncing(maps('a', 'wanted'));
  const other = await new Repo({ ...maps('b'), 'wanted.yaml': configMap('wanted', { from: 'second' }) }).serve();
  const uid = await world.uid(configMap('wanted'));
  proxy.forget();
  await world.follow(other, {}, 'second');
  await world.becomes(
    { status: 'False', message: expect.stringMatching(/conflict: GitSync\/\w+\/default owns it/) },
    'second',
  );
  await agent.afterMorePasses('sync', 4);
  expect(proxy.writes.filter((write) => write.endsWith('/wanted'))).toEqual([]);
  await world.synced(repo.commit(without('wanted')));
  await world.becomes({ status: 'True' }, 'second');
  expect(await world.get(configMap('wanted'))).toSatisfy(
    ({ metadata, data }) => metadata.uid === uid && data.from === 'second' && !data.name,
  );
});

test('a GitSync outside the namespace must act as a service account, and cannot write what that cannot', async () => {
  // Every agent on a cluster would take up this GitSync, so it needs a cluster of its own.
  const server = await privateServer('tenants');
  const [world, tenant] = [await World.on(server), await World.on(server)];
  await installOwnCrds(world.cluster);
  // The groups that the agent's own kubeconfig takes on are not the account's.
  const asAdmin = readFileSync(server.kubeconfig, 'utf8').replace(
    /( *)token: .*/,
    '$&\n$1as: admin\n$1as-groups: [system:masters]',
  );
  await world.agent([], { kubeconfig: join(scratchFolder({ config: asAdmin }), 'config') });
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'weak' } };
  await tenant.apply(
    {
      ...rbac,
      kind: 'Role',
      rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'create', 'patch'] }],
    },
    {
      ...rbac,
      kind: 'RoleBinding',
      roleRef: { kind: 'Role', name: 'weak' },
      subjects: [{ kind: 'ServiceAccount', name: 'weak', namespace: tenant.namespace }],
    },
  );
  const repo = await new Repo(maps('own', 'second')).serve();
  await tenant.follow(repo);
  await tenant.becomes({
    status: 'False',
    reason: 'InvalidSpec',
    message: expect.stringContaining('serviceAccountName'),
  });
  expect(repo.requests).toEqual([]);
  await tenant.follow(repo, { serviceAccountName: 'weak' });
  await tenant.synced(repo.head);

  const forbidden = [
    configMap('outside', {}, { namespace: world.namespace }),
    { ...rbac, kind: 'ClusterRole' },
    release('keda', {}),
  ];
  repo.commit({ 'forbidden.yaml': forbidden });
  await expect.poll(async () => (await tenant.gitSync()).status.counts.failed).toBe(3);
  for (const object of forbidden) expect(await tenant.get(object)).toBeUndefined();
  // Declaring what it may not write gives it no say over it.
  const admins = await new Repo(maps('outside', 'other')).serve();
  await world.follow(admins);
  await world.synced(admins.head);
  await world.synced(admins.commit(without('outside')));
  expect(await world.get(configMap('outside'))).toBeUndefined();

  repo.commit(without('forbidden', 'second'));
  await expect.poll(async () => (await tenant.gitSync()).status.attemptedRevision).toBe(repo.head);
  await tenant.becomes({ status: 'False', message: expect.stringMatching(/second: cannot delete it: .*forbidden/) });
  expect(await tenant.deployed('ConfigMap')).toEqual(['own', 'second']);
});
