import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, inject, test } from 'vitest';
import { awaitEstablished } from '../../src/deploy/crds.ts';
import { configMap, crd, deployment, widget, yaml } from '../support/objects.ts';
import { OWNERS, Owners } from '../support/owners.ts';
import { admissionWebhook, annotated, autoscaler, job, secret, service, withSpec } from '../support/workloads.ts';

const FLUX = 'kustomize.toolkit.fluxcd.io';

async function kubectl(at, args, ...objects) {
  const cache = ['--cache-dir', join(at.server.folder, 'kubectl')];
  const run = promisify(execFile)(inject('programs').kubectl, [...args, ...at.flags(), ...cache]);
  run.child.stdin.end(yaml(...objects));
  await run;
}

function applyAs(at, fieldManager, object) {
  return at.cluster.apply({ ...object, metadata: { ...object.metadata, namespace: at.namespace } }, { fieldManager });
}

function patchAs(at, fieldManager, object, patch) {
  return at.cluster.patch(at.ref(object), patch, undefined, fieldManager);
}

function scale(at, object, replicas) {
  return at.cluster.patch(at.ref(object), { spec: { replicas } }, 'scale', 'kube-controller-manager');
}

const web = (replicas, image = 'web:1') => withSpec(deployment('web', image), { replicas });
const replicasOf = async (at) => (await at.get(web())).spec.replicas;
const dataOf = async (at, name) => (await at.get(configMap(name))).data;

const RULES = {
  async 'an adoption that changes nothing still lets a later change remove a field, and one can drop a probe'(
    owner,
    at,
  ) {
    const [settings, probed] = [configMap('settings', { old: '1' }), deployment('probed', 'web:1')];
    probed.spec.template.spec.containers[0].readinessProbe = { httpGet: { port: 80 } };
    for (const object of [settings, probed])
      await at.cluster.apply(
        { ...object, metadata: { ...object.metadata, namespace: at.namespace } },
        { fieldManager: 'kustomize-controller' },
      );
    await owner.deploy(settings, deployment('probed', 'web:1'));
    await owner.deploy(configMap('settings', { new: '1' }), deployment('probed', 'web:1'));
    expect((await at.get(settings)).data).toEqual({ new: '1' });
    expect((await at.get(probed)).spec.template.spec.containers[0].readinessProbe).toBeUndefined();
  },

  async 'adoption takes what kubectl apply declared, and leaves what was scaled or labelled'(owner, at) {
    await kubectl(at, ['apply', '-f', '-'], web(), configMap('settings', { kept: '1', old: '1' }));
    await kubectl(at, ['scale', 'deployment/web', '--replicas=12']);
    await kubectl(at, ['label', 'configmap/settings', 'team=payments']);
    const uid = await at.uid(web());
    await owner.deploy(web(), configMap('settings', { kept: '1', later: '1' }));
    expect(await at.get(web())).toMatchObject({ metadata: { uid }, spec: { replicas: 12 } });
    expect(await dataOf(at, 'settings')).toEqual({ kept: '1', later: '1' });
    await owner.deploy(web(undefined, 'web:2'), configMap('settings', { later: '1' }));
    const { metadata, data } = await at.get(configMap('settings'));
    expect([await replicasOf(at), metadata.labels.team, data]).toEqual([12, 'payments', { later: '1' }]);
  },

  async "adoption takes what other deployers applied, and leaves a running program's keys"(owner, at) {
    const managers = ['argocd-controller', 'kustomize-controller', 'helm', 'kapp'];
    for (const manager of managers) {
      await applyAs(at, manager, { ...secret(manager), data: { declared: btoa('old') } });
      await patchAs(at, 'argocd-server', secret(manager), { data: { filled: btoa('at runtime') } });
    }
    await owner.deploy(...managers.map((name) => secret(name)));
    for (const name of managers) expect((await at.get(secret(name))).data).toEqual({ filled: btoa('at runtime') });
  },

  async 'a custom resource is adopted in the same way'(owner, at) {
    await awaitEstablished(at.cluster, await applyAs(at, 'helm', crd(at.group)));
    await applyAs(at, 'helm', widget(at.group, 'one', { kept: 1, old: 1 }));
    await patchAs(at, 'operator', widget(at.group, 'one'), { spec: { filled: 1 } });
    await owner.deploy(crd(at.group), widget(at.group, 'one', { kept: 2 }));
    expect((await at.get(widget(at.group, 'one'))).spec).toEqual({ kept: 2, filled: 1 });
  },

  async 'a mark that protects outlives the adoption, and one that permits a delete does not'(owner, at) {
    const protects = { 'helm.sh/resource-policy': 'keep' };
    const permits = { 'sluice.dev/prune': 'true', 'sluice.dev/replace': 'true' };
    await applyAs(at, 'helm', annotated(configMap('marked'), { ...protects, ...permits }));
    await owner.deploy(configMap('marked'));
    const names = Object.keys((await at.get(configMap('marked'))).metadata.annotations);
    expect(names.sort()).toEqual(['helm.sh/resource-policy', 'sluice.dev/hash', 'sluice.dev/owner']);
  },

  async "a finished Job with kapp's labels is adopted, and does not run again"(owner, at) {
    const { template } = job('seed').spec;
    const labelled = { template: { ...template, metadata: { labels: { 'kapp.k14s.io/app': '1' } } } };
    const { metadata } = await applyAs(at, 'kapp', withSpec(job('seed'), labelled));
    await expect.poll(async () => (await at.get(job('seed'))).status.succeeded).toBe(1);
    await owner.deploy(job('seed'));
    expect(await at.uid(job('seed'))).toBe(metadata.uid);
  },

  async 'what kubectl create wrote stays, and a field of it goes once it has been declared and dropped'(owner, at) {
    await kubectl(at, ['create', '-f', '-'], configMap('made', { theirs: '1', both: '1' }));
    await owner.deploy(configMap('made', { both: '1' }));
    expect(await dataOf(at, 'made')).toEqual({ theirs: '1', both: '1' });
    await owner.deploy(configMap('made', { other: '1' }));
    expect(await dataOf(at, 'made')).toEqual({ theirs: '1', other: '1' });
  },

  async 'a workload keeps its count when replicas leaves the declaration'(owner, at) {
    await owner.deploy(web(5));
    await owner.deploy(web());
    expect(await replicasOf(at)).toBe(5);
    await owner.deploy(web(undefined, 'web:2'));
    expect(await replicasOf(at)).toBe(5);
  },

  async 'replicas is left to an autoscaler, except on creation, at zero, and once the autoscaler has gone'(owner, at) {
    await at.apply(autoscaler('web', 4));
    await owner.deploy(web(2));
    expect(await replicasOf(at)).toBe(2);
    await scale(at, web(), 7);
    await owner.deploy(web(3, 'web:2'));
    expect(await replicasOf(at)).toBe(7);
    await owner.deploy(web(0));
    expect(await replicasOf(at)).toBe(0);
    await owner.deploy(web(2));
    expect(await replicasOf(at)).toBe(2);
    await scale(at, web(), 7);
    await owner.look();
    expect(await replicasOf(at)).toBe(7);
    await at.delete(autoscaler('web'));
    await owner.look();
    expect(await replicasOf(at)).toBe(2);
  },

  async 'the pass that deletes an autoscaler sets the declared count'(owner, at) {
    await owner.deploy(web(2), autoscaler('web', 4));
    await scale(at, web(), 4);
    await owner.deploy(web(2));
    expect(await replicasOf(at)).toBe(2);
  },

  async 'an ignored field of a port stays when the port gets another number'(owner, at) {
    const declare = (port) =>
      annotated(service('web', { port, targetPort: 8080 }), { 'sluice.dev/ignore': 'spec.ports[http].targetPort' });
    await owner.deploy(declare(80));
    await patchAs(at, 'person', service('web'), [{ op: 'add', path: '/spec/ports/0/targetPort', value: 9090 }]);
    await owner.deploy(declare(81));
    expect((await at.get(service('web'))).spec.ports).toMatchObject([{ port: 81, targetPort: 9090 }]);
  },

  async 'a fight backs off for that object, and the status names the field and the manager'(owner, at) {
    const [fought, calm] = [configMap('fought', { size: 'ours' }), configMap('calm', { size: 'ours' })];
    await owner.deploy(fought, calm);
    async function change(object) {
      await patchAs(at, 'tuner', object, { data: { size: 'theirs' } });
      await owner.request();
    }
    for (let round = 0; round < 3; round++) {
      await change(fought);
      await expect.poll(() => dataOf(at, 'fought')).toEqual(fought.data);
    }
    await Promise.all([change(fought), change(calm)]);
    await expect.poll(() => dataOf(at, 'calm')).toEqual(calm.data);
    await owner.says(/^unready.*fought.*: tuner keeps changing data.size/);
    await owner.deploy(annotated(fought, { 'sluice.dev/ignore': 'data.size' }), calm);
  },

  async 'ignored paths, and objects that are applied once or never, are left to others'(owner, at) {
    const declare = (value) => [
      annotated(configMap('paths', { theirs: value, ours: value }), { 'sluice.dev/ignore': 'data.theirs' }),
      annotated(configMap('once', { theirs: value }), { 'sluice.dev/apply': 'once' }),
      annotated(configMap('if-not-present', { theirs: value }), { [`${FLUX}/ssa`]: 'IfNotPresent' }),
      annotated(configMap('ignored', { theirs: value }), { [`${FLUX}/ssa`]: 'Ignore' }),
      annotated(configMap('disabled', { theirs: value }), { [`${FLUX}/reconcile`]: 'disabled' }),
    ];
    await owner.deploy(...declare('1'));
    expect(await at.deployed('ConfigMap')).toEqual(['anchor', 'if-not-present', 'once', 'paths']);
    expect([await at.uid(configMap('ignored')), await dataOf(at, 'paths')]).toEqual([
      undefined,
      { theirs: '1', ours: '1' },
    ]);
    for (const name of ['paths', 'if-not-present'])
      await patchAs(at, 'person', configMap(name), { data: { theirs: 'x' } });
    await owner.deploy(...declare('2'));
    const all = await Promise.all(['paths', 'once', 'if-not-present'].map((name) => dataOf(at, name)));
    expect(all).toEqual([{ theirs: 'x', ours: '2' }, { theirs: '1' }, { theirs: 'x' }]);
  },

  async "a live object's own mark stops the writes to it, unless the cluster is a module's runtime"(owner, at) {
    await owner.deploy(configMap('paused', { value: '1' }));
    await patchAs(at, 'person', configMap('paused'), {
      metadata: { annotations: { [`${FLUX}/reconcile`]: 'disabled' } },
    });
    await owner.deploy(configMap('paused', { value: '2' }));
    expect(await dataOf(at, 'paused')).toEqual({ value: owner.controller === 'manifest' ? '2' : '1' });
  },

  async 'an adoption that would put a variable over what Flux filled in is held'(owner, at) {
    await applyAs(at, 'kustomize-controller', configMap('site', { url: 'https://shop.example.com' }));
    await owner.declare(configMap('site', { url: `https://shop.$\{DOMAIN}` }));
    await owner.says(/^unready.*site.*variable over the value that Flux filled in at data.url/);
    expect(await dataOf(at, 'site')).toEqual({ url: 'https://shop.example.com' });
    await owner.deploy(configMap('site', { url: 'https://shop.example.org' }));
    expect(await dataOf(at, 'site')).toEqual({ url: 'https://shop.example.org' });
  },

  async 'a placeholder caBundle leaves the injected one alone'(owner, at) {
    const webhook = (timeoutSeconds) =>
      admissionWebhook(at, { url: 'https://127.0.0.1:1', caBundle: 'Cg==' }, { timeoutSeconds });
    const value = readFileSync(join(at.server.folder, 'apiserver.crt'), 'base64');
    await owner.deploy(webhook(1));
    await patchAs(at, 'cainjector', webhook(), [{ op: 'add', path: '/webhooks/0/clientConfig/caBundle', value }]);
    await owner.deploy(webhook(2));
    expect((await at.get(webhook())).webhooks).toMatchObject([
      { timeoutSeconds: 2, clientConfig: { caBundle: value } },
    ]);
  },

  async 'a Job with no labels gets the same ones as with kubectl'(owner, at) {
    await kubectl(at, ['apply', '-f', '-'], job('by-hand'));
    await owner.deploy(job('ours'));
    const labelsOf = async (name) => Object.keys((await at.get(job(name))).metadata.labels).sort();
    expect(await labelsOf('ours')).toEqual([...(await labelsOf('by-hand')), 'sluice.dev/deployed']);
  },
};

test.for(OWNERS)('the rules of owning hold for %s', async (kind) => {
  await (await Owners.start()).check(RULES, [kind]);
});
