import { expect, test } from 'vitest';
import { STUCK_LABEL } from '../../src/sandbox/workloads.ts';
import { configMap, crd, deployment, namespace, widget, yaml } from '../support/objects.ts';
import { OWNERS, Owners } from '../support/owners.ts';
import { Repo } from '../support/repo.ts';
import {
  account,
  annotated,
  argoHook,
  claim,
  complete,
  creations,
  exists,
  fail,
  gone,
  helmHook,
  job,
  makeOwner,
  present,
  stuck,
} from '../support/workloads.ts';
import { World } from '../support/world.ts';

const web = (image = 'web:1') => deployment('web', image);
const imageOf = async (at) => (await at.get(web()))?.spec.template.spec.containers[0].image;

function ofRelease(release, namespace, ...objects) {
  const labels = { 'app.kubernetes.io/instance': release };
  return objects.map(({ metadata, ...rest }) => ({
    ...rest,
    metadata: { ...metadata, namespace, labels: { ...metadata.labels, ...labels } },
  }));
}

const RULES = {
  async 'hooks for deletes, rollbacks, tests and failures are never applied'(owner, at) {
    const helm = ['pre-delete', 'post-delete', 'pre-rollback', 'test'].map((event) => helmHook(event, event));
    const argo = ['SyncFail', 'Skip', 'PostDelete'].map((event) => argoHook(event.toLowerCase(), event));
    await owner.deploy(web(), ...helm, ...argo);
    await owner.deploy(web('web:2'), ...helm, ...argo);
    await owner.deploy();
    expect(await at.list(job())).toEqual([]);
  },

  async "Helm's hooks run on their occasion, and Argo CD's once for each content"(owner, at) {
    const runs = await creations(at, job());
    const helm = ['pre-install', 'pre-upgrade', 'post-install', 'post-upgrade'].map((event) => helmHook(event, event));
    const generated = argoHook('', 'Sync');
    generated.metadata = { generateName: 'sync-', annotations: generated.metadata.annotations };
    const hooks = [...helm, generated];
    const sync = expect.stringMatching(/^sync-\w{5}$/);
    await owner.deploy(web(), ...hooks);
    await owner.look();
    expect(runs.splice(0)).toEqual(['pre-install', sync, 'post-install']);
    await owner.deploy(web('web:2'), ...hooks);
    await owner.look();
    expect(runs).toEqual(['pre-upgrade', sync, 'post-upgrade']);
  },

  async 'no hook runs on an adoption'(owner, at) {
    const hooks = [helmHook('helm', 'pre-install,post-install,pre-upgrade'), argoHook('argo', 'PreSync')];
    await at.apply(web());
    await owner.deploy(web(), ...hooks);
    expect(await at.list(job())).toEqual([]);
    if (!owner.isAttended) await expect.poll(() => owner.events()).toMatch(/Job \S+helm: no hook runs for an adoption/);
    await owner.deploy(web('web:2'), ...hooks);
    expect(await present(at, hooks)).toEqual(['helm', 'argo']);
  },

  async 'one custom resource that a person made ahead does not make an install an adoption, and one from Helm does'(
    owner,
    at,
  ) {
    await at.apply(crd(at.group));
    const chart = (name) =>
      ofRelease(name, at.namespace, deployment(name, 'web:1'), widget(at.group, name), helmHook(name, 'pre-install'));
    const [, byHand] = chart('new');
    await expect.poll(() => at.apply(byHand).then(() => true, String)).toBe(true);
    await at.cluster.apply(chart('old')[1], { fieldManager: 'helm' });
    await owner.deploy(...chart('new'), ...chart('old'));
    expect((await at.list(job())).map(({ metadata }) => metadata.name)).toEqual(['new']);
  },

  async 'a hook that has been cleaned up does not run again as an ordinary Job'(owner, at) {
    const runs = await creations(at, job());
    await owner.deploy(web(), helmHook('seed', 'pre-install', { 'helm.sh/hook-delete-policy': 'hook-succeeded' }));
    await gone(at, job('seed'));
    await owner.deploy(web(), job('seed'));
    await owner.deploy(web(), job('seed', 'tool:2'));
    expect(runs).toEqual(['seed', 'seed']);
  },

  async 'no hook runs when a further app is adopted, and an upgrade that also adopts keeps its hook'(owner, at) {
    const [runs, hooks] = [await creations(at, job()), [argoHook('argo', 'PreSync'), helmHook('helm', 'pre-upgrade')]];
    await owner.deploy();
    await at.apply(web(), configMap('settings'));
    await owner.deploy(web(), ...hooks);
    expect(runs).toEqual([]);
    await owner.deploy(web('web:2'), configMap('settings'), ...hooks);
    expect(runs).toEqual(['argo', 'helm']);
  },

  async 'a chart that is added gets its install hooks, with the unlabelled ones that they need'(owner, at) {
    const runs = await creations(at, job());
    const policy = { 'helm.sh/hook': 'pre-install,pre-upgrade', 'helm.sh/hook-delete-policy': 'hook-succeeded' };
    const parts = [annotated(configMap('seed'), { 'helm.sh/hook': 'pre-install' }), annotated(account('its'), policy)];
    const chart = (name) => ofRelease('shop', at.namespace, deployment(name, 'web:1'), helmHook('init', 'pre-install'));
    await owner.deploy();
    await owner.deploy(...chart('web'), ...parts);
    expect([runs, await present(at, parts)]).toEqual([['init'], ['seed']]);
    await owner.deploy(...chart('renamed'), ...parts);
    expect(runs).toEqual(['init']);
  },

  async 'an install hook that is under way at the next change is finished, and not run again'(owner, at) {
    const [runs, hook] = [await creations(at, job()), stuck(helmHook('seed', 'post-install'))];
    await owner.declare(web(), hook);
    await owner.says(/this hook has not finished/);
    await owner.declare(web('web:2'), hook);
    await expect.poll(() => imageOf(at)).toBe('web:2');
    await complete(at, hook);
    await owner.deploy(web('web:3'), hook);
    expect(runs).toEqual(['seed']);
  },

  async 'CRDs come first, then the hooks for before by weight, then the rest'(owner, at) {
    const weighing = (name, weight) => stuck(helmHook(name, 'pre-install', { 'helm.sh/hook-weight': weight }));
    const policy = { 'helm.sh/hook': 'pre-install', 'helm.sh/hook-delete-policy': 'hook-succeeded' };
    const its = annotated(account('its-account'), { ...policy, 'helm.sh/hook-weight': '-5' });
    const all = [crd(at.group), its, weighing('z', '2'), weighing('a', '10'), web()];
    await owner.declare(...all);
    await owner.says(/^unready.*Job \S+\/z\b.*: this hook has not finished/);
    expect(await present(at, all)).toEqual([`widgets.${at.group}`, 'its-account', 'z']);
    await complete(at, job('z'));
    await owner.request();
    await owner.says(/^unready.*Job \S+\/a\b.*: this hook has not finished/);
    expect(await present(at, all.slice(1))).toEqual(['its-account', 'z', 'a']);
    await complete(at, job('a'));
    await owner.request();
    await owner.ready();
    expect(await present(at, all.slice(1))).toEqual(['z', 'a', 'web']);
  },

  async "Helm's hooks for after do not wait for health, and PostSync does"(owner, at) {
    const hooks = [helmHook('after', 'post-install'), argoHook('healthy', 'PostSync')];
    await owner.declare(stuck(web()), ...hooks);
    await owner.says(/^unready.*Deployment \S+web: its rollout has not started/);
    await owner.look();
    expect(await present(at, hooks)).toEqual(['after']);
    await at.patch(
      web(),
      { status: { observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 } },
      'status',
    );
    await owner.request();
    await owner.ready();
    expect(await present(at, hooks)).toEqual(['after', 'healthy']);
  },

  async 'a failed hook stops the apply and the deletes but no repair, and runs again on request'(owner, at) {
    const [runs, hook] = [await creations(at, job()), stuck(helmHook('migrate', 'pre-upgrade'))];
    await owner.deploy(web(), hook, configMap('old'));
    await owner.declare(web('web:2'), hook);
    await exists(at, hook);
    await at.delete(configMap('anchor'));
    await Promise.all([fail(at, hook), exists(at, configMap('anchor'))]);
    await owner.says(/^unready.*migrate.*this hook has failed.*sluice.dev\/requested-at/);
    expect([runs, await imageOf(at), await present(at, [configMap('old')])]).toEqual([['migrate'], 'web:1', ['old']]);
    await owner.request();
    await expect.poll(() => runs).toEqual(['migrate', 'migrate']);
    await complete(at, hook);
    await owner.request();
    await owner.ready();
    expect([runs.length, await imageOf(at), await present(at, [configMap('old')])]).toEqual([2, 'web:2', []]);
  },

  async 'an install hook that has succeeded is not run again by a change that comes before the install ends'(
    owner,
    at,
  ) {
    const runs = await creations(at, job());
    const hooks = [helmHook('a', 'pre-install'), stuck(helmHook('b', 'pre-install'))];
    await owner.declare(web(), ...hooks);
    await owner.says(/Job \S+\/b\b.*: this hook has not finished/);
    await owner.declare(web('web:2'), ...hooks);
    await owner.says(/this hook has not finished/);
    await complete(at, job('b'));
    await owner.request();
    await owner.ready();
    expect([runs, await imageOf(at)]).toEqual([['a', 'b'], 'web:2']);
  },

  async 'no install hook runs over objects that an owner of the same name has left'(owner, at) {
    await owner.deploy(web());
    const mark = (await at.get(web())).metadata.annotations['sluice.dev/owner'];
    const inventories = await Promise.all(
      ['kyma-system', owner.home.namespace].map((namespace) => at.cluster.list(configMap(), { namespace })),
    );
    await at.cluster.delete(inventories.flat().find(({ data }) => data?.owner === mark));
    await owner.deploy(web(), helmHook('init', 'pre-install'));
    expect(await at.list(job())).toEqual([]);
  },

  async 'an upgrade that also adopts a workload runs a migration with a new name'(owner, at) {
    await owner.deploy(web(), helmHook('migrate-1', 'pre-upgrade'));
    await at.apply(deployment('cache', 'cache:1'));
    await owner.deploy(web('web:2'), deployment('cache', 'cache:1'), helmHook('migrate-2', 'pre-upgrade'));
    expect(await present(at, [job('migrate-2')])).toEqual(['migrate-2']);
  },

  async 'neither an adoption nor a revert lets a failed hook off'(owner, at) {
    const [seed, check] = [stuck(helmHook('seed', 'post-install')), stuck(helmHook('check', 'pre-upgrade'))];
    const runs = await creations(at, job());
    async function failsIn(objects, hook, sofar) {
      await owner.declare(...objects);
      await expect.poll(() => runs).toEqual(sofar);
      await fail(at, hook);
      await owner.says(new RegExp(`${hook.metadata.name}.*this hook has failed`));
    }
    await failsIn([web(), seed, check], seed, ['seed']);
    await failsIn([web('web:2'), seed, check], check, ['seed', 'check']);
    await failsIn([web(), seed, check], seed, ['seed', 'check', 'seed']);
    await at.apply(configMap('settings'));
    await owner.declare(web(), seed, check, configMap('settings'));
    await expect.poll(() => runs).toEqual(['seed', 'check', 'seed', 'seed']);
  },

  async 'a reinstall over a custom resource that was left behind is an install'(owner, at) {
    const resource = (annotations) => annotated(widget(at.group, 'database'), annotations);
    await owner.deploy(crd(at.group), resource({ 'sluice.dev/prune': 'false' }));
    await owner.deploy(crd(at.group));
    await owner.deploy(crd(at.group), resource(), web(), helmHook('migrate', 'pre-install,pre-upgrade'));
    expect(await present(at, [job('migrate')])).toEqual(['migrate']);
  },

  async 'a hook that owns a claim is not deleted for its next run'(owner, at) {
    const hook = argoHook('migrate', 'PreSync');
    await owner.deploy(web(), claim('data'), hook);
    await makeOwner(at, hook, claim('data'));
    await owner.declare(web('web:2'), claim('data'), hook);
    await owner.says(/it cannot run again, since PersistentVolumeClaim \S+data, which holds data/);
  },

  async 'a return to what is still applied runs no hook, and cuts none short'(owner, at) {
    const hook = (image) => stuck(annotated(job('migrate', image), { 'helm.sh/hook': 'pre-upgrade' }));
    await owner.deploy(web(), hook('tool:1'));
    await owner.declare(web('web:2'), hook('tool:2'));
    await owner.says(/this hook has not finished/);
    const uid = await at.uid(hook());
    await owner.deploy(web(), hook('tool:1'));
    expect([await at.uid(hook()), await imageOf(at)]).toEqual([uid, 'web:1']);
  },

  async 'a Namespace that is a hook comes first, also in an upgrade'(owner, at) {
    const own = annotated(namespace(`${at.namespace}-own`), { 'helm.sh/hook': 'pre-install' });
    await owner.deploy();
    await owner.deploy(own, configMap('inside', {}, { namespace: own.metadata.name }));
    await exists(at, own);
  },

  async 'a fix starts at once while a hook hangs'(owner, at) {
    const hook = argoHook('migrate', 'PreSync');
    await owner.declare(web(), stuck(hook));
    await owner.says(/this hook has not finished/);
    await owner.deploy(web('web:2'), hook);
    expect([await imageOf(at), (await at.get(hook)).metadata.labels[STUCK_LABEL]]).toEqual(['web:2', undefined]);
    await owner.deploy(web('web:2'));
    await gone(at, hook);
    await exists(at, web());
  },
};

test.for(OWNERS)('the rules of hooks hold for %s', async (kind) => {
  await (await Owners.start()).check(RULES, [kind]);
});

test('one release name in two namespaces of a repository is two releases', async () => {
  const owners = await Owners.start();
  const [owner, { at: second }] = [await owners.add('sync'), await owners.add('sync')];
  const hooks = [helmHook('install', 'pre-install'), helmHook('upgrade', 'pre-upgrade')];
  const chart = ({ namespace }) => ofRelease('shop', namespace, web(), ...hooks);
  await owner.deploy(...chart(owner.at));
  await owner.deploy(...chart(owner.at), ...chart(second));
  expect([await present(owner.at, hooks), await present(second, hooks)]).toEqual([['install'], ['install']]);
});

test('the preview names each hook that runs, and each that an adoption omits', async () => {
  const world = await World.on();
  const repo = new Repo({ 'anchor.yaml': configMap('anchor') });
  const preview = async () =>
    (await world.sluice(['diff', 'HEAD~', 'HEAD', '--cluster', '--repo', repo.folder])).stdout;
  await world.sluice(['sync', '--repo', repo.folder]);
  repo.commit({ 'all.yaml': yaml(web(), argoHook('migrate', 'PreSync')) });
  expect(await preview()).toMatch(/run +Job \S+migrate/);
  await world.apply(web('web:0'));
  expect(await preview()).toMatch(/omit +Job \S+migrate\s+No hook runs for an adoption/i);
  const { code, stdout } = await world.sluice(['sync', '--repo', repo.folder]);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/omitted +Job \S+migrate: no hook runs for an adoption/)]);
});

test('a Job that is applied only once still gives its owner a result', async () => {
  const once = annotated(stuck(job('once')), { 'sluice.dev/apply': 'once' });
  const ending = (end, report) => async (owner, at) => {
    await owner.declare(once);
    await exists(at, once);
    await end(at, once);
    await owner.says(report);
  };
  const rules = { success: ending(complete, /^ready/), failure: ending(fail, /^unready.*the test says so/) };
  await (await Owners.start()).check(rules, ['module', 'App']);
});
