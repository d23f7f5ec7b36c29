import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { APP, GIT_SYNC, MANIFEST } from '../../src/api/kinds.ts';
import { GRANT_LABEL, withAdvice } from '../../src/explain/rights.ts';
import { findPrograms } from '../../src/sandbox/programs.ts';
import { scratchFolder } from '../support/files.ts';
import { alertRules, built, kubectlAt, MANIFESTS, manifestsWith, promtool } from '../support/install.ts';
import { needProgram } from '../support/needs.ts';

const OVERLAYS = readdirSync(join(MANIFESTS, 'overlays'));
const { kubectl } = await findPrograms({ env: process.env, say: console.error });

const build = (folder) => built(kubectlAt(kubectl), folder);
const ofKind = (objects, wanted) => objects.filter(({ kind }) => kind === wanted);
const containerOf = ({ spec }) => spec.template.spec.containers[0];

test('the base names its resources, and has no right that amounts to admin', async () => {
  const objects = await build(MANIFESTS);
  const rulesOf = (kind) => ofKind(objects, kind).flatMap(({ rules = [] }) => rules);
  const words = [...rulesOf('Role'), ...rulesOf('ClusterRole')].flatMap((rule) => Object.values(rule).flat());
  expect(words).toContain('kymas');
  expect(words.filter((word) => /\*|^(escalate|bind|impersonate)$|^(rbac|pods|serviceaccounts)/.test(word))).toEqual(
    [],
  );
  expect(rulesOf('ClusterRole').flatMap(({ resources }) => resources)).not.toContain('secrets');
  expect(new Set(objects.flatMap(({ roleRef }) => roleRef?.name ?? []))).toEqual(new Set(['sluice', 'sluice-granted']));
  expect(objects.flatMap(({ aggregationRule }) => aggregationRule?.clusterRoleSelectors ?? [])).toEqual([
    { matchLabels: { [GRANT_LABEL]: 'true' } },
  ]);
});

test('each overlay builds alone and with the others, and none holds a CRD or a Namespace', async () => {
  const sets = [[], ...OVERLAYS.map((name) => [name]), OVERLAYS];
  const builds = await Promise.all(sets.map((names) => build(manifestsWith(...names))));
  expect(new Set(builds.map((objects) => JSON.stringify(objects))).size).toBe(sets.length);
  expect(builds.flat().filter(({ kind }) => ['Namespace', 'CustomResourceDefinition'].includes(kind))).toEqual([]);
  const [feeder] = ofKind(builds[1 + OVERLAYS.indexOf('lifecycle-manager')], 'Deployment');
  expect(containerOf(feeder).args).toContain('--controllers=sync,crd');
});

test("a user's own kustomization gives every shard its image and settings, and the Service leads to no shard", async () => {
  const own = {
    resources: ['manifests/base'],
    components: ['manifests/overlays/shards'],
    images: [{ name: 'sluice', newName: 'example.com/sluice', newTag: '1' }],
    configMapGenerator: [
      { name: 'sluice-settings', namespace: 'kcp-system', behavior: 'merge', literals: ['SLUICE_REF=main'] },
    ],
  };
  const objects = await build(
    scratchFolder({ manifests: { symlink: MANIFESTS }, 'kustomization.yaml': stringify(own) }),
  );
  const [[settings], [service], deployments] = ['ConfigMap', 'Service', 'Deployment'].map((kind) =>
    ofKind(objects, kind),
  );
  expect(settings.data).toEqual({ SLUICE_REF: 'main' });
  const common = { image: 'example.com/sluice:1', envFrom: [{ configMapRef: { name: settings.metadata.name } }] };
  expect(deployments.map(containerOf)).toMatchObject([common, common, common]);
  expect(deployments.map((one) => containerOf(one).args.slice(5))).toEqual([[], ['--shard=a'], ['--shard=b']]);
  const selectors = deployments.map(({ spec }) => spec.selector.matchLabels);
  expect(new Set(selectors.map((selector) => JSON.stringify(selector))).size).toBe(3);
  expect(ofKind(objects, 'PodDisruptionBudget').map(({ spec }) => spec.selector.matchLabels)).toEqual(selectors);
  expect(service.spec.selector).toEqual(selectors[0]);
});

/** For each alert: its series when all is well, and when it is not. */
const CASES = {
  SluiceDown: {
    'up{job="sluice",agent="a",pod="1"}': ['0x60', '0x60'],
    'up{job="sluice",agent="a",pod="2"}': ['1x60', '0x60'],
  },
  SluiceNoLeader: { 'sluice_leader{agent="a"}': ['1x60', '1x60'], 'sluice_leader{agent="b"}': ['1x60', '0x60'] },
  SluiceSyncFailing: { 'sluice_sync_status{gitsync="a/b",ready="False"}': ['_x50 1x10', '1x60'] },
  SluiceRolloutStopped: {
    'sluice_rollout_status{module="a",phase="Paused"}': ['1x60', '1x60'],
    'sluice_rollout_status{module="b",phase="Halted"}': ['_x60', '1x60'],
  },
  SluiceRolloutWaitingForEvidence: { 'sluice_rollout_waiting_for_evidence{module="a"}': ['0x57 1x3', '1x60'] },
  SluiceRuntimesStranded: {
    'sluice_rollout_runtimes{module="a",state="failed"}': ['3x60', '3x60'],
    'sluice_rollout_runtimes{module="a",state="stranded"}': ['0x60', '2x60'],
  },
  SluiceModulesFailing: {
    'sluice_fleet_modules{module="a",state="Ready"}': ['99x60', '90x60'],
    'sluice_fleet_modules{module="a",state="Error"}': ['1x60', '10x60'],
  },
  SluiceReleaseFailing: {
    'sluice_rollout_status{module="a",version="2",phase="Completed"}': ['1x60', '1x60'],
    'sluice_fleet_modules{module="a",version="2",state="Error"}': ['_x60', '3x60'],
  },
  SluiceExtensionFailing: { 'sluice_extensions{package="a",ready="False"}': ['_x50 1x10', '1x60'] },
  SluiceReconcileErrors: {
    'sluice_reconciles_total{controller="kyma"}': ['0+10x60', '0+10x60'],
    'sluice_reconcile_errors_total{controller="kyma"}': ['0+1x60', '0+5x60'],
  },
  SluiceQueueBacklog: { 'sluice_queue_depth{controller="kyma"}': ['5000-80x60', '5000x60'] },
  SluiceConversionsFailing: { 'sluice_conversion_reviews_total{result="failure"}': ['3x60', '0+1x60'] },
  SluiceCertificateExpiring: {
    'sluice_certificate_expiry_timestamp_seconds{certificate="leaf"}': ['60000x60', '9000x60'],
  },
};

test('promtool accepts the rules, and each alert fires on trouble and only then', (context) => {
  const program = needProgram(context, 'promtool');
  const rules = alertRules();
  expect(rules.groups[0].rules.map(({ alert }) => alert)).toEqual(Object.keys(CASES));
  const inputs = Object.values(CASES).flatMap(Object.entries);
  const tests = [[], Object.keys(CASES)].map((firing, index) => ({
    interval: '1m',
    input_series: inputs.map(([series, values]) => ({ series, values: values[index] })),
    promql_expr_test: [
      {
        expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
        eval_time: '1h',
        exp_samples: firing.map((alert) => ({ labels: `{alertname="${alert}"}`, value: 1 })),
      },
    ],
  }));
  const cwd = scratchFolder({
    'rules.yaml': stringify(rules),
    'cases.yaml': stringify({ rule_files: ['rules.yaml'], tests }),
  });
  expect(promtool(program, ['check', 'rules', 'rules.yaml'], { cwd })).toContain('SUCCESS');
  expect(promtool(program, ['test', 'rules', 'cases.yaml'], { cwd })).toContain('SUCCESS');
});

const denial = (user) => `User "system:serviceaccount:kcp-system:${user}" cannot patch resource "pods" in API group ""`;

test.for([
  ["a tenant's own account", { ...APP, spec: { serviceAccountName: 'installer' } }, denial('installer')],
  ['a remote runtime', { ...MANIFEST, spec: { remote: true } }, denial('sluice')],
  ['a quota', GIT_SYNC, 'pods "a" is forbidden: exceeded quota'],
])('no overlay is advised for a refusal that comes from %s', ([, object, message]) => {
  expect(withAdvice('kcp-system', object, message)).toBe(message);
});
