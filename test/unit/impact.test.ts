import fc from 'fast-check';
import { expect, test } from 'vitest';
import { KYMA, RELEASE, TEMPLATE } from '../../src/api/kinds.ts';
import { declaredOfKind } from '../../src/config/declared.ts';
import { kymaStatus } from '../../src/controllers/kyma/status.ts';
import { fleetMembers } from '../../src/preview/fleet.ts';
import { exportText } from '../../src/preview/fleet-export.ts';
import { parseFleetExport } from '../../src/preview/read-export.ts';
import { catalogueOf } from '../../src/release/catalogue.ts';
import { desiredManifest, installedBy } from '../../src/release/manifest.ts';
import { resolveModules } from '../../src/release/resolve.ts';
import { declare } from '../support/files.ts';
import {
  channelTemplate,
  configMap,
  crd,
  kyma,
  namespace,
  release,
  template,
  widget,
  yaml,
} from '../support/objects.ts';
import { compare } from '../support/previews.ts';
import { observedImpact, predictedImpact, scenario } from '../support/scenarios.ts';

/** The kyma controller's decisions, Manifests and status for a whole fleet. `manifests` carries over between states. */
function settle(declared, manifests) {
  const objects = (kind) => declaredOfKind(declared, kind).map(({ object }) => object);
  const catalogue = catalogueOf(objects(RELEASE), objects(TEMPLATE));
  return objects(KYMA).map((subject) => {
    manifests[subject.metadata.name] ??= new Map();
    const own = manifests[subject.metadata.name];
    const installed = new Map([...own].map(([module, manifest]) => [module, installedBy(manifest)]));
    const modules = resolveModules(subject, installed, catalogue).map((decision) => {
      if (decision.action === 'set') own.set(decision.module, desiredManifest(subject, decision));
      if (decision.action === 'uninstall') own.delete(decision.module);
      return { decision, manifest: own.get(decision.module) };
    });
    return { ...subject, status: kymaStatus(subject, modules, []).fields };
  });
}

test("for random catalogues, fleets and commits, the impact is what the controller's own steps then do", async () => {
  const outcomes = new Set();
  const property = fc.asyncProperty(scenario(4), async (states) => {
    const [earlier, base, head] = await Promise.all(states.map(declare));
    const manifests = {};
    settle(earlier, manifests);
    settle(base, manifests);
    const before = settle(base, manifests);
    const { kymas } = parseFleetExport(Buffer.from(exportText({ kymas: before, extensions: [] })), 'kcp-system');
    const { impact } = compare({ declared: base }, { declared: head }, { kymas }).report;
    expect(predictedImpact(impact)).toEqual(observedImpact(before, settle(head, manifests)));
    for (const { outcome } of impact) outcomes.add(outcome);
  });
  await fc.assert(property, { seed: 3, numRuns: 200 });
  expect([...outcomes].sort()).toEqual(['broken', 'downgrade', 'held', 'install', 'uninstall', 'upgrade']);
});

const templates = ['1.0.0', '1.1.0', '2.0.0'].map((version) => template('keda', version));
const keda = (channels, annotations) => [...templates, release('keda', channels, { metadata: { annotations } })];
const WITH_DATA = { spec: { data: { apiVersion: 'example.com/v1', kind: 'Keda', metadata: { name: 'default' } } } };
const shop = kyma('shop', 'regular', ['keda']);
const widgets = (properties, annotations) => {
  const definition = crd('example.com', { type: 'object', properties });
  return { ...definition, metadata: { ...definition.metadata, annotations } };
};

async function report(base, head, kymas) {
  const live =
    kymas && parseFleetExport(Buffer.from(yaml({ apiVersion: 'v1', kind: 'List', items: kymas })), 'kcp-system');
  return compare({ declared: await declare(base) }, { declared: await declare(head) }, live).report;
}

test.for([
  [
    'a downgrade',
    keda({ regular: '1.1.0' }),
    keda({ regular: '1.0.0' }),
    [/^error channel-downgrade .*sluice promote keda --to regular --version 1\.0\.0 --rollback/],
  ],
  [
    'a downgrade with consent',
    keda({ regular: '1.1.0' }),
    keda({ regular: '1.0.0' }, { 'sluice.dev/allow-downgrade': 'regular=1.1.0->1.0.0' }),
    [/^warning channel-downgrade/],
  ],
  [
    'consent to another move, or allow',
    keda({ regular: '2.0.0' }),
    keda(
      { regular: '1.0.0' },
      { 'sluice.dev/allow-downgrade': 'regular=1.1.0->1.0.0', 'sluice.dev/allow': 'channel-downgrade' },
    ),
    [/^error channel-downgrade/],
  ],
  ['a removed template', keda({ regular: '1.0.0' }), keda({ regular: '1.0.0' }).slice(1), [/^error missing-template/]],
  [
    'an allowed missing template',
    keda({ regular: '1.0.0' }),
    keda({ regular: '1.2.0' }, { 'sluice.dev/allow': 'other, missing-template' }),
    [/^warning missing-template/],
  ],
  [
    'a removed channel',
    [...keda({ regular: '1.0.0', fast: '1.1.0' }), shop],
    [...keda({ fast: '1.1.0' }), shop],
    [/^warning channel-removed .*1 Kyma still follows/, /^warning prune-held .*channel regular/],
  ],
  [
    'a removed module',
    [...keda({ regular: '1.0.0', fast: '1.1.0' }), shop],
    [...templates, shop],
    [/^warning module-removed .*1 Kyma still follows/, /^warning prune-held .*1 Kyma follows it/],
  ],
  [
    'an edited release',
    [...keda({ regular: '1.0.0' }), shop],
    [template('keda', '1.0.0', { link: 'https://example.com/new' }), ...keda({ regular: '1.0.0' }).slice(1), shop],
    [/^error template-changed .*reaches 1 Kyma/],
  ],
  [
    'a released template that gets only a description, or needs downtime',
    keda({ regular: '1.0.0' }),
    [
      template('keda', '1.0.0', { spec: { info: { repository: 'a', documentation: 'b' }, requiresDowntime: true } }),
      ...keda({ regular: '1.0.0' }).slice(1),
    ],
    [],
  ],
  [
    'a template that is edited as it is released',
    keda({ regular: '1.0.0' }),
    [template('keda', '1.1.0', WITH_DATA), ...keda({ regular: '1.1.0' }).toSpliced(1, 1)],
    [],
  ],
  [
    'a new default resource in a template of the older form',
    [channelTemplate('keda', 'regular', '1.0.0')],
    [
      template('keda', '1.0.0', {
        metadata: { name: 'keda-regular' },
        spec: { ...WITH_DATA.spec, channel: 'regular' },
      }),
    ],
    [/^error template-changed/],
  ],
  [
    'a new version in a template of the older form',
    [channelTemplate('keda', 'regular', '1.0.0')],
    [channelTemplate('keda', 'regular', '1.1.0', { link: 'https://example.com/new' })],
    [],
  ],
  [
    'other content for the same version, on leaving the older form',
    [channelTemplate('keda', 'regular', '1.0.0'), configMap('a')],
    [template('keda', '1.0.0', WITH_DATA), release('keda', { regular: '1.0.0' }), configMap('a')],
    [/^error template-changed/],
  ],
  [
    'another OCM component',
    [...templates, release('keda', { regular: '1.0.0' }, { spec: { ocmComponentName: 'example.com/keda' } })],
    [...templates, release('keda', { regular: '1.0.0' }, { spec: { ocmComponentName: 'example.com/fork' } })],
    [/^error template-changed keda-1\.0\.0 .*annotate the ModuleReleaseMeta/],
  ],
  [
    'a channel that goes to a pre-release of its version',
    keda({ regular: '1.1.0' }),
    [...keda({ regular: '1.1.0-rc1' }), template('keda', '1.1.0-rc1')],
    [/^error channel-downgrade/],
  ],
  [
    'consent that no longer matches its channel',
    keda({ regular: '1.0.0' }),
    keda({ regular: '1.1.0' }, { 'sluice.dev/allow-downgrade': 'regular=1.1.0->1.0.0,fast=2.0.0->1.1.0,true' }),
    [/^warning stale-consent .*no channel fast/, /^warning stale-consent .*regular is at 1\.1\.0/, /not of the form/],
  ],
  [
    'an edited template that is not released',
    keda({ regular: '1.1.0' }),
    [template('keda', '1.0.0', { link: 'https://example.com/new' }), ...keda({ regular: '1.1.0' }).slice(1)],
    [],
  ],
  [
    'regular ahead of fast',
    keda({ regular: '1.0.0', fast: '1.0.0' }),
    keda({ regular: '1.1.0', fast: '1.0.0' }),
    [/^warning channel-order/],
  ],
  [
    'a major upgrade with downtime',
    keda({ regular: '1.0.0' }),
    [...keda({ regular: '3.0.0' }), template('keda', '3.0.0', { spec: { requiresDowntime: true } })],
    [/^info major-upgrade/, /^info requires-downtime/],
  ],
  [
    'a deleted Namespace and Kyma',
    [configMap('a'), namespace('n'), kyma('k', 'regular', [])],
    [configMap('a')],
    [/^warning prune-held .*Namespace n/, /^warning prune-held .*Kyma/],
  ],
  ['everything replaced', [configMap('a'), configMap('b')], [configMap('c')], [/^warning prune-held .*everything/]],
  [
    'a removed CRD field',
    [widgets({ size: { type: 'integer' }, name: { type: 'string' } })],
    [widgets({ name: { type: 'string' } })],
    [/^error crd-field-removed .*spec\.size.*sluice.dev\/allow=crd-field-removed/],
  ],
  [
    'four tightened constraints of one CRD',
    [widgets(Object.fromEntries([...'abcd'].map((name) => [name, { type: 'integer' }])))],
    [widgets(Object.fromEntries([...'abcd'].map((name) => [name, { type: 'integer', minimum: 0 }])))],
    [/^warning crd-constraint-tightened .*spec\.a: minimum is new.* and 1 more; stored objects were not checked/],
  ],
  [
    'an allowed CRD change',
    [widgets({ size: { type: 'integer' } })],
    [widgets({ size: { type: 'string' } }, { 'sluice.dev/allow': 'crd-type-changed' })],
    [/^warning crd-type-changed/],
  ],
  [
    'an object that breaks its CRD',
    [],
    [widgets({ size: { type: 'integer' } }), widget('example.com', 'w', { size: 'big' })],
    [/^error invalid-object .*spec\.size/],
  ],
])('the findings for %s', async ([, base, head, expected]) => {
  const { findings } = await report(base, head);
  expect(findings.map(({ severity, code, message }) => `${severity} ${code} ${message}`)).toEqual(
    expected.map((pattern) => expect.stringMatching(pattern)),
  );
});

test('reordering channels is no change', async () => {
  expect(
    (await report(keda({ regular: '1.0.0', fast: '1.1.0' }), keda({ fast: '1.1.0', regular: '1.0.0' }))).objects,
  ).toEqual([]);
});

test("lifecycle-manager's Kymas are judged by their status, hold every downgrade, and lose a gated module", async () => {
  const status = {
    activeChannel: 'regular',
    modules: [{ name: 'keda', channel: 'regular', version: '1.1.0', state: 'Ready' }],
  };
  const fleet = [
    { ...kyma('theirs', 'regular', [], { 'operator.kyma-project.io/managed-by': 'lifecycle-manager' }), status },
    { ...shop, status },
  ];
  const outcomes = ({ impact }) => impact.map(({ name, outcome }) => `${name} ${outcome}`);
  const base = keda({ regular: '1.1.0' });
  expect(
    outcomes(
      await report(base, keda({ regular: '1.0.0' }, { 'sluice.dev/allow-downgrade': 'regular=1.1.0->1.0.0' }), fleet),
    ),
  ).toEqual(['shop downgrade', 'theirs held']);
  const beta = template('keda', '1.2.0', { metadata: { labels: { 'operator.kyma-project.io/beta': 'true' } } });
  const policy = { apiVersion: 'sluice.dev/v1alpha1', kind: 'RolloutPolicy', metadata: { name: 'careful' } };
  const component = release('keda', { regular: '1.2.0' }, { spec: { ocmComponentName: 'example.com/keda' } });
  const gated = await report(base, [...templates, component, beta, policy], fleet);
  expect(outcomes(gated)).toEqual(['shop broken', 'theirs uninstall']);
  expect(gated.findings.map(({ severity, code }) => `${severity} ${code}`)).toEqual([
    'error gated-uninstall',
    'warning policy-ignored',
  ]);
});

test("a snapshot in kubectl's YAML or JSON reads the same, however large", () => {
  const annotations = { note: 'x\n'.repeat(1000) };
  const items = Array.from({ length: 300 }, (_, index) => ({ ...shop, metadata: { name: `k${index}`, annotations } }));
  const asKubectl = `apiVersion: v1\nitems:\n${items.map((item) => `- ${yaml(item).trimEnd().replaceAll('\n', '\n  ')}\n`).join('')}kind: List\nmetadata:\n  resourceVersion: ""\n`;
  const asJson = JSON.stringify({ apiVersion: 'v1', items, kind: 'List' }, null, 16);
  expect(Math.min(asKubectl.length, asJson.length)).toBeGreaterThan(2 ** 20);
  const [fromYaml, fromJson] = [asKubectl, asJson].map(
    (text) => parseFleetExport(Buffer.from(text), 'kcp-system').kymas,
  );
  expect(fromYaml).toHaveLength(300);
  expect(fromYaml).toEqual(fromJson);
});

test.for([
  ['', 'it is empty'],
  ['NAME STATE\nshop Ready\n', 'not a Kyma'],
  [yaml(kyma('a', 7, [])), 'spec.channel'],
])('the snapshot %j is refused', ([text, message]) => {
  expect(() => parseFleetExport(Buffer.from(text), 'kcp-system')).toThrow(message);
});

test('a live Kyma keeps the fields that Git never set', async () => {
  const [base, head] = await Promise.all(['regular', 'fast'].map((channel) => declare([kyma('a', channel, ['keda'])])));
  const { object } = declaredOfKind(base, KYMA)[0];
  const [{ after }] = fleetMembers(base, head, [{ ...object, spec: { ...object.spec, skipMaintenanceWindows: true } }]);
  expect(after.spec).toEqual({ channel: 'fast', modules: [{ name: 'keda' }], skipMaintenanceWindows: true });
});
