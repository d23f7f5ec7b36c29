import { expect, test } from 'vitest';
import { recordIntent } from '../../src/deploy/deploy.ts';
import { Inventory } from '../../src/deploy/inventory.ts';
import { desiredOf } from '../../src/deploy/model.ts';
import { healthByKind } from '../../src/health/by-kind.ts';
import { healthOf } from '../../src/health/health.ts';
import { worstOf } from '../../src/health/model.ts';
import { healthRulesOf, isJudged } from '../../src/health/rules.ts';
import { packageFile } from '../support/extensions.ts';
import { read } from '../support/files.ts';
import { configMap, template, yaml } from '../support/objects.ts';

function live(apiVersion, kind, fields = {}, metadata = {}) {
  return { apiVersion, kind, metadata: { name: 'a', generation: 2, ...metadata }, ...fields };
}
const resource = (status, metadata = {}) => live('example.com/v1', 'Widget', { status }, metadata);
const pod = (restartPolicy, status) => live('v1', 'Pod', { spec: { restartPolicy }, status });
const having = (type, status, more = {}) => ({ conditions: [{ type, status, message: 'no disk' }], ...more });

async function said(object, rules = undefined) {
  return Object.values(await healthOf(object, rules)).join(': ');
}

test.each([
  ['no status', resource(undefined), 'ready'],
  [
    'a status of no known shape',
    resource({ state: 'Running', conditions: 'fine', observedGeneration: 'abc' }),
    'ready',
  ],
  [
    'an old error',
    resource({ observedGeneration: 1, state: 'Error' }),
    'progressing: its status is about generation 1, not 2',
  ],
  ['Reconciling', resource(having('Reconciling', 'True')), 'progressing: it is reconciling: no disk'],
  ['Stalled', resource(having('Stalled', 'True', { observedGeneration: 2 })), 'failed: it is stalled: no disk'],
  ['Stalled False', resource(having('Stalled', 'False')), 'ready'],
  ['Ready False', resource(having('Ready', 'False')), 'progressing: it is not ready: no disk'],
  ['Ready Unknown', resource(having('Ready', 'Unknown', { state: 'Ready' })), 'progressing: it is not ready: no disk'],
  ['Ready True', resource(having('Ready', 'True')), 'ready'],
  ['state Error', resource(having('Ready', 'True', { state: 'Error' })), 'failed: its state is Error'],
  ['state Warning', resource(having('Ready', 'False', { state: 'Warning' })), 'warning: its state is Warning: no disk'],
  ['state Processing', resource({ state: 'Processing' }), 'progressing: its state is Processing'],
  ['a deletion', resource({ state: 'Ready' }, { deletionTimestamp: 'now' }), 'progressing: it is being deleted'],
  ['a built-in kind', live('networking.k8s.io/v1', 'Ingress', { status: { state: 'Error' } }), 'ready'],
  ['an unseen Deployment', live('apps/v1', 'Deployment'), 'progressing: its rollout has not started'],
  ['a one-off Pod that runs', pod('Never', having('Ready', 'True')), 'progressing: it has not finished'],
  ['a Pod that has run', pod('Never', { phase: 'Succeeded' }), 'ready'],
  ['a Pod that failed', pod('Never', { phase: 'Failed' }), 'failed: it has failed'],
  ['a Pod that serves', pod('Always', having('Ready', 'True')), 'ready'],
  ['nothing', undefined, 'progressing: it does not exist'],
])('an object is judged by its status: %s', async (_, object, expected) => {
  expect(await said(object)).toBe(expected);
});

const RULES = { healthyWhen: 'self.status.up >= 2', failedWhen: 'has(self.status.lost)' };
const many = Array.from({ length: 500 }, (_, index) => index);

test.each([
  [{ up: 2, state: 'Error' }, RULES, /^ready$/],
  [{ up: 1, state: 'Ready' }, RULES, /^progressing: sluice.dev\/healthy-when is false$/],
  [{ up: 2, lost: true }, RULES, /^failed: sluice.dev\/failed-when is true$/],
  [{}, RULES, /^progressing: sluice.dev\/healthy-when cannot be evaluated yet: .*up/],
  [{ up: 2 }, { ...RULES, failedWhen: 'self.status.lost' }, /^progressing: sluice.dev\/failed-when cannot be/],
  [{ state: 'Error' }, { failedWhen: 'false' }, /^progressing: its state is Error$/],
  [{ state: 'Ready' }, { failedWhen: 'false' }, /^ready$/],
  [{ up: 2 }, { healthyWhen: 'self.status.up' }, /^progressing: .* gives neither true nor false$/],
  [
    { many },
    { healthyWhen: 'self.status.many.all(a, self.status.many.all(b, b >= 0))' },
    /^progressing: .*200,000 turns$/,
  ],
  [{}, { healthyWhen: 'self.status ==' }, /^failed: sluice.dev\/healthy-when is not valid CEL/],
  [{}, { failedWhen: '' }, /^failed: sluice.dev\/failed-when is not valid CEL/],
  [{}, { healthyWhen: `true${' '.repeat(4096)}` }, /^failed: .* past the limit of 4,096 characters$/],
])('declared rules override the usual ones: row %#', async (status, rules, expected) => {
  expect(await said(resource(status), rules)).toMatch(expected);
});

test('the annotations of the live object count for nothing', async () => {
  const edited = resource({ state: 'Error' }, { annotations: { 'sluice.dev/healthy-when': 'true' } });
  expect((await healthOf(edited)).state).toBe('failed');
  expect((await healthOf(edited, healthRulesOf(edited))).state).toBe('ready');
});

test("no message quotes a Secret's value", async () => {
  const secret = live('v1', 'Secret', { data: { key: 'aHVudGVyMg==' } });
  for (const healthyWhen of ['int(self.data.key) > 0', 'self.data[self.data.key] == ""', 'self.data.key'])
    expect(await said(secret, { healthyWhen })).toMatch(
      /^progressing: \S+ (cannot be evaluated yet|gives neither true nor false)$/,
    );
});

test('only workloads, custom resources and objects with rules are worth a request', () => {
  const judged = (apiVersion, kind, health = undefined) => isJudged({ ref: { apiVersion, kind, name: 'a' }, health });
  expect([
    judged('batch/v1', 'Job'),
    judged('gateway.networking.k8s.io/v1', 'Gateway'),
    judged('v1', 'Service', RULES),
  ]).not.toContain(false);
  expect([
    judged('v1', 'Service'),
    judged('rbac.authorization.k8s.io/v1', 'Role'),
    judged('policy/v1', 'PodDisruptionBudget'),
  ]).not.toContain(true);
});

test('a failure is worse than a wait, and a wait is worse than a warning', () => {
  const all = [undefined, { state: 'Warning' }, { state: 'Processing' }, { state: 'Error' }].map((status) =>
    healthByKind(resource(status)),
  );
  expect([1, 2, 3, 4].map((length) => worstOf(all.slice(0, length)).state)).toEqual([
    'ready',
    'warning',
    'progressing',
    'failed',
  ]);
});

const ruled = (rule, name = 'a') => configMap(name, {}, { annotations: { 'sluice.dev/healthy-when': rule } });

test('an entry that was stored with no rules gains them, and loses them with the annotation', async () => {
  const inventory = new Inventory({ get: async () => undefined }, 'ns', 'App/ns/a');
  await inventory.load();
  const { id, ref } = desiredOf(configMap('a'));
  inventory.set(id, { ref, fields: 'applied' });
  const declare = (object) =>
    recordIntent(inventory, { objects: new Map([[id, desiredOf(object)]]), collections: [], failures: [] });
  declare(ruled('true'));
  expect(inventory.declared()).toEqual([{ ref, fields: 'applied', health: { healthyWhen: 'true' } }]);
  declare(configMap('a'));
  expect(inventory.declared()).toEqual([{ ref, fields: 'applied' }]);
});

test('an expression that does not parse is an error at its line, wherever the repo declares it', async () => {
  const { findings } = await read({
    'own.yaml': yaml(ruled('1 +'), ruled('true', 'fine')),
    'keda.yaml': yaml(template('keda', '1.0.0', { link: 'repo:payload.yaml', spec: { data: ruled(')') } })),
    'payload.yaml': yaml(ruled('self.')),
    'catalog.yaml': yaml({
      apiVersion: 'sluice.dev/v1alpha1',
      kind: 'Catalog',
      metadata: { name: 'c' },
      spec: { source: 'repo:catalog' },
    }),
    'catalog/db.yaml': packageFile('db', { '1.0.0': 'repo:bundle.yaml' }),
    'bundle.yaml': yaml(ruled('self.'), ruled(`size(self.data) > $\{least}`, 'later')),
  });
  const invalid = findings.filter(
    ({ code, message }) => code === 'invalid-object' && /healthy-when is not valid CEL/.test(message),
  );
  expect(invalid.map(({ file, line }) => `${file}:${line}`).sort()).toEqual([
    'bundle.yaml:6',
    'keda.yaml:18',
    'own.yaml:6',
    'payload.yaml:6',
  ]);
});
