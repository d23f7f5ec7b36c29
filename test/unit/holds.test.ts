import { expect, test } from 'vitest';
import { fleetHolds, Usage } from '../../src/checks/holds.ts';
import { compare } from '../../src/preview/report.ts';
import { read } from '../support/files.ts';
import { channelTemplate, crd, kyma, release, template } from '../support/objects.ts';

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
    compare(await revision('1.0.0', annotations), await revision('1.1.0', annotations)).report.findings;
  expect(await findings()).toMatchObject([{ severity: 'warning', code: 'crd-field-removed', file: 'all.yaml' }]);
  expect(await findings({ 'sluice.dev/allow': 'crd-field-removed' })).toEqual([]);
});
