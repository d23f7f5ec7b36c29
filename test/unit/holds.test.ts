import { expect, test } from 'vitest';
import { GIT_SYNC } from '../../src/api/kinds.ts';
import { previewChange } from '../../src/checkout/preview.ts';
import { fleetHolds, Usage } from '../../src/checks/holds.ts';
import { app } from '../support/apps.ts';
import { declare, read } from '../support/files.ts';
import { claim, job } from '../support/histories.ts';
import { channelTemplate, configMap, crd, kyma, release, template } from '../support/objects.ts';
import { compare } from '../support/previews.ts';

function reasons(deleted, follower, objects = []) {
  const usage = new Usage();
  usage.addKyma(follower);
  return [...fleetHolds([deleted], usage, { objects }).values()];
}

test("a module that lifecycle-manager's Kyma has only in its status is followed all the same", () => {
  const managed = kyma('shop', 'regular', [], { 'operator.kyma-project.io/managed-by': 'lifecycle-manager' });
  const keda = release('keda', { regular: '1.0.0' });
  expect(reasons(keda, managed)).toEqual([]);
  expect(reasons(keda, { ...managed, status: { modules: [{ name: 'keda', channel: 'regular' }] } })).toEqual([
    '1 Kyma follows it',
  ]);
});

test('a followed template of the older form is held, unless another template or a release takes its channel over', () => {
  const [old, follower] = [channelTemplate('keda', 'regular', '1.0.0'), kyma('shop', 'regular', ['keda'])];
  expect(reasons(old, follower, [channelTemplate('keda', 'fast', '1.1.0')])).toEqual(['1 Kyma follows it']);
  expect(reasons(old, follower, [template('keda', '1.1.0', { spec: { channel: 'regular' } })])).toEqual([]);
  expect(reasons(old, follower, [release('keda', { regular: '1.1.0' })])).toEqual([]);
});

test("the preview foretells that runtimes refuse an upgrade which takes a field from a module's CRD", async () => {
  async function revision(regular, annotations) {
    const withFields = (properties) => crd('example.com', { type: 'object', properties });
    const { declared } = await read({
      'all.yaml': [
        release('keda', { regular }),
        ...['1.0.0', '1.1.0'].map((version) =>
          template('keda', version, { link: `repo:${version}.yaml`, metadata: { annotations } }),
        ),
      ],
      '1.0.0.yaml': withFields({ size: { type: 'integer' }, colour: { type: 'string' } }),
      '1.1.0.yaml': withFields({ size: { type: 'integer' } }),
    });
    return { commit: null, declared };
  }
  const findings = async (annotations) =>
    (await previewChange(await revision('1.0.0', annotations), await revision('1.1.0', annotations))).report.findings;
  expect(await findings()).toMatchObject([{ severity: 'warning', code: 'crd-field-removed', file: 'all.yaml' }]);
  expect(await findings({ 'sluice.dev/allow': 'crd-field-removed' })).toEqual([]);
});

const many = Array.from({ length: 12 }, (_, index) => configMap(`old-${index}`));
const gitSync = (spec, name = 'default') => ({
  ...GIT_SYNC,
  metadata: { name },
  spec: { url: 'https://git.example.com/config.git', ...spec },
});
const annotated = (name, value) => ({ annotations: { [name]: value } });

test.for([
  ['twelve objects', many, [], [/every delete/]],
  ['twelve objects, under a higher pruneLimit', many, [gitSync({ pruneLimit: { objects: 50 } })], []],
  [
    "twelve objects, under another path's pruneLimit",
    many,
    [gitSync({ path: 'dev', pruneLimit: { objects: 50 } })],
    [/every/],
  ],
  ['a claim', [claim('data')], [], [/data: it holds data/]],
  ['a claim among twelve', [...many, claim('data')], [], [/every delete/, /holds data/]],
  ['a claim, with prune off', [claim('data')], [gitSync({ prune: false })], []],
  ['a claim that opts in', [claim('data', annotated('sluice.dev/prune', 'true'))], [], []],
  ["a claim with Helm's keep mark", [claim('data', annotated('helm.sh/resource-policy', 'keep'))], [], []],
  ['a claim that was never applied', [claim('data', annotated('helm.sh/hook', 'test'))], [], []],
  ['an App', [app('shop', { inline: { paths: {} } })], [], [/deleting an App/]],
])('the holds that the preview predicts for dropping %s', async ([, dropped, staying, expected]) => {
  const kept = [configMap('kept'), ...staying];
  const [base, head] = [await declare([...kept, ...dropped]), await declare(kept)];
  const { findings } = compare({ commit: null, declared: base }, { commit: null, declared: head }).report;
  expect(findings.map(({ message }) => message)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

test('each hook that is never applied is a finding, also in a payload', async () => {
  const hook = (name, annotation, value) => job(name, 'hook:1', annotated(annotation, value));
  const { findings } = await read({
    'hooks.yaml': [
      hook('runs', 'helm.sh/hook', 'pre-install,pre-delete'),
      hook('alarm', 'argocd.argoproj.io/hook', 'SyncFail'),
    ],
    'keda.yaml': template('keda', '1.0.0', { link: 'repo:payload.yaml' }),
    'payload.yaml': hook('cleanup', 'helm.sh/hook', 'pre-delete'),
  });
  expect(findings).toMatchObject([
    { code: 'hook-ignored', file: 'hooks.yaml', message: expect.stringMatching(/alarm is never applied.*SyncFail/) },
    {
      code: 'hook-ignored',
      file: 'keda.yaml',
      message: expect.stringMatching(/cleanup in repo:payload.yaml.*pre-delete/),
    },
  ]);
});
