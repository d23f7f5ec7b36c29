import { expect, test } from 'vitest';
import { GIT_SYNC } from '../../src/api/kinds.ts';
import { idOf } from '../../src/api/object.ts';
import { Inventory } from '../../src/deploy/inventory.ts';
import { ownerOf } from '../../src/sync/syncer.ts';
import { claim } from '../support/histories.ts';
import { configMap, deployment, maps, release, template } from '../support/objects.ts';
import { ApiProxy } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { accountWith } from '../support/rights.ts';
import { without } from '../support/syncing.ts';
import { World } from '../support/world.ts';

const secret = (stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData });

async function synced(files, flags = []) {
  const [world, repo] = [await (await World.on()).reserved(), new Repo(files)];
  expect(await world.sluice(['sync', '--repo', repo.folder, ...flags])).toMatchObject({ code: 0 });
  async function diff(args = [], via = undefined) {
    const { code, json } = await world.sluice(['diff', '--cluster', '--repo', repo.folder, '-o', 'json', ...args], via);
    const { plan, findings } = json();
    return {
      code,
      sync: plan?.sync,
      steps: plan?.steps.map(({ action, name }) => `${action} ${name}`),
      findings: findings.map(({ severity, code, message }) => `${severity} ${code}: ${message}`),
    };
  }
  return { world, repo, diff };
}

const lines = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

test("--cluster shows each delete, hold, release and adoption with its fields, and no Secret's value", async () => {
  const kept = configMap('kept', {}, { annotations: { 'helm.sh/resource-policy': 'keep' } });
  const { world, repo } = await synced({ ...maps('a', 'b'), 'old.yaml': [claim('data'), kept] });
  const web = (replicas) => ({ ...deployment('web', 'web:1'), spec: { ...deployment('web', 'web:1').spec, replicas } });
  for (const object of [web(12), { ...secret(), data: { token: btoa('first-token'), gone: btoa('gone-token') } }])
    await world.cluster.apply(
      { ...object, metadata: { ...object.metadata, namespace: world.namespace } },
      { fieldManager: 'kubectl' },
    );
  repo.write({ ...without('a', 'old'), 'new.yaml': [web(3), secret({ token: 'second-token' })] });
  const proxy = await ApiProxy.start(world.server);
  const { code, stdout } = await world.sluice(['diff', '--cluster', '--repo', repo.folder], proxy);
  expect(stdout.replaceAll(`${world.namespace}/`, '')).toContain(
    [
      'In the cluster, sync would:',
      '  delete  ConfigMap a',
      '  adopt   Deployment web',
      '            ~ spec.replicas: 12 → 3',
      '  adopt   Secret login',
      '            - data.gone',
      '            ~ data.token',
      '  hold    PersistentVolumeClaim data',
      '            it holds data',
      '  leave   ConfigMap kept',
      '            it is marked helm.sh/resource-policy: "keep"',
    ].join('\n'),
  );
  expect(stdout).toMatch(/warning {2}old\.yaml:1 {2}prune-held/);
  expect(stdout).not.toMatch(new RegExp(`-token|${btoa('first-token')}|${btoa('second-token')}`));
  expect([code, proxy.writes]).toEqual([1, []]);
});

test('a cluster that is ahead of the base loses nothing in the preview, and one that is behind is said to be', async () => {
  const { world, repo, diff } = await synced(maps('a', 'b', 'c'));
  repo.git('branch', 'feature');
  repo.commit(maps('later'));
  await world.sluice(['sync', '--repo', repo.folder]);
  repo.git('switch', '--quiet', 'feature');
  repo.commit(without('a'));
  expect(await diff()).toMatchObject({ steps: ['deleted a'], findings: lines(/^info cluster-differs: .*ahead/) });

  repo.git('switch', '--quiet', 'main');
  repo.commit({ ...without('b'), 'typo.yaml': { ...configMap('typo'), dta: {} } });
  repo.write(maps('d'));
  expect(await diff()).toMatchObject({
    code: 1,
    steps: ['held b', 'created d', 'failed typo'],
    findings: lines(/^warning prune-held/, /^warning rejected-by-server/, /^info cluster-differs: .*not at the base/),
  });
});

test('the GitSync that follows the path gives the inventory, the prune settings and the rights', async () => {
  const files = Object.fromEntries(Object.entries(maps('a', 'b', 'c')).map(([file, map]) => [`prod/${file}`, map]));
  const { world, repo, diff } = await synced(files, ['--path', 'prod', '--name', 'prod']);
  const follow = (spec) =>
    world.apply({
      ...GIT_SYNC,
      metadata: { name: 'prod' },
      spec: { url: 'http://127.0.0.1:1/prod', path: './prod/', suspend: true, ...spec },
    });
  repo.write({ 'prod/a.yaml': null });
  await follow({ pruneLimit: { objects: 0, percent: 10 } });
  expect(await diff(['--path', 'prod'])).toMatchObject({
    sync: 'prod',
    steps: ['held a'],
    findings: lines(/^warning prune-held: sync will hold every delete/),
  });
  await accountWith(world, [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'list'] }]);
  await follow({ prune: false, serviceAccountName: 'limited' });
  repo.write({ 'prod/d.yaml': configMap('d') });
  expect(await diff(['--path', 'prod'])).toMatchObject({
    code: 2,
    steps: ['created d'],
    findings: lines(/^error rejected-by-server: .*service account limited may not apply/),
  });
});

test("a tenant's inventory is found in the agent's namespace, and what only sync would refuse is a warning", async () => {
  const keda = (regular) => [template('keda', '1.0.0'), template('keda', '1.1.0'), release('keda', { regular })];
  const [home, world] = [await World.on(), await (await World.on()).reserved()];
  const repo = new Repo({ 'keda.yaml': keda('1.0.0') });
  const owner = ownerOf(world.namespace, 'default');
  const old = configMap('old', {}, { annotations: { 'sluice.dev/owner': owner } });
  const spec = { url: 'http://127.0.0.1:1/tenant', serviceAccountName: 'tenant', mode: 'Detect', suspend: true };
  await world.apply(old, ...keda('1.1.0'), { ...GIT_SYNC, metadata: { name: 'default' }, spec });
  const inventory = new Inventory(home.cluster, home.namespace, owner);
  await inventory.load();
  inventory.set(idOf(world.ref(old)), { ref: world.ref(old), fields: 'applied' });
  await inventory.save();
  const { code, json } = await world.sluice(['diff', '--cluster', '--repo', repo.folder, '-o', 'json']);
  expect(json().plan.steps).toContainEqual({ action: 'deleted', ...world.ref(old) });
  // Other tests' Kymas are in the same cluster.
  const findings = json().findings.filter((finding) => finding.code !== 'fleet-elsewhere');
  expect([code, findings]).toMatchObject([
    0,
    [{ severity: 'warning', code: 'refused-by-sync', message: expect.stringContaining('channel-downgrade') }],
  ]);
});

test('an account with few rights is told what was not checked, and still has what it may patch tried', async () => {
  const { world, repo, diff } = await synced({ ...maps('a'), 'claim.yaml': claim('data') });
  repo.write({ 'claim.yaml': null, 'new.yaml': [{ ...deployment('web', 'web:1'), spce: {} }, configMap('b')] });
  const kymas = { apiGroups: ['operator.kyma-project.io'], resources: ['kymas'], verbs: ['list'] };
  const deployments = { apiGroups: ['apps'], resources: ['deployments'], verbs: ['get', 'create', 'patch'] };
  const few = await diff([], await accountWith(world, [kymas, deployments]));
  expect(few).toMatchObject({ code: 2, steps: undefined });
  expect(few.findings).toEqual(
    expect.arrayContaining(
      lines(
        /^error rejected-by-server: .*spce/,
        /^warning not-checked: 1 object had no dry run/,
        /^warning not-checked: this account cannot tell what sync would delete/,
        /^warning prune-held: .*holds data/,
      ),
    ),
  );
  const reader = await accountWith(world, [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }], 'reader');
  expect(await diff([], reader)).toMatchObject({
    code: 1,
    steps: ['created b', 'created web', 'held data'],
    findings: lines(
      /^warning not-checked: 2 objects had no dry run/,
      /^warning prune-held/,
      /^warning unknown-field: .* spce/,
    ),
  });
});
