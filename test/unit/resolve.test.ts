import { expect, test } from 'vitest';
import { catalogueOf } from '../../src/release/catalogue.ts';
import { resolveModules } from '../../src/release/resolve.ts';
import { channelTemplate, kyma, release, template } from '../support/objects.ts';

const BETA = { 'operator.kyma-project.io/beta': 'true' };
const templates = [
  ...['1.0.0', '1.1.0-rc1', '1.1.0', '1.10.0'].map((version) => template('keda', version)),
  template('keda', '2.0.0', { metadata: { labels: BETA } }),
];
const channels = { regular: '1.1.0', fast: '1.10.0', early: '1.1.0-rc1', beta: '2.0.0', broken: '9.0.0' };
const annotated = (name, value, spec) =>
  release('keda', spec ? undefined : channels, { metadata: { annotations: { [`sluice.dev/${name}`]: value } }, spec });
const mandatory = { mandatory: { version: '1.1.0' } };
const selective = release('keda', channels, {
  spec: { kymaSelector: { matchExpressions: [{ key: 'tier', operator: 'In', values: ['gold'] }] } },
});

function decide({ entry = {}, labels, installed, releases = [release('keda', channels)], more = [] }) {
  const subject = kyma('shop', 'regular', entry ? [{ name: 'keda', ...entry }] : [], labels);
  const current = new Map(
    installed ? [['keda', typeof installed === 'string' ? { version: installed } : installed]] : [],
  );
  return resolveModules(subject, current, catalogueOf(releases, [...templates, ...more]))
    .map(({ action, version, state, reason }) => [action, version, state, reason].filter(Boolean).join(' '))
    .join();
}

test.for([
  ["the Kyma's channel is the default", {}, 'set 1.1.0'],
  ["the entry's channel comes first", { entry: { channel: 'fast' } }, 'set 1.10.0'],
  [
    'a pin wins, needs no release, and may go down',
    { entry: { version: '1.0.0' }, releases: [], installed: '1.1.0' },
    'set 1.0.0',
  ],
  ['versions compare as numbers', { entry: { channel: 'fast' }, installed: '1.9.0' }, 'set 1.10.0'],
  ['a lower version is held', { installed: '1.10.0' }, 'hold Warning DowngradeHeld'],
  [
    'a pre-release of the same version is not lower',
    { entry: { channel: 'early' }, installed: '1.1.0' },
    'set 1.1.0-rc1',
  ],
  [
    'consent lets its own move through',
    { installed: '1.10.0', releases: [annotated('allow-downgrade', 'fast=2.0.0->1.10.0, regular=1.10.0->1.1.0')] },
    'set 1.1.0',
  ],
  [
    'consent covers no other version',
    { installed: '1.9.0', releases: [annotated('allow-downgrade', 'regular=1.10.0->1.1.0')] },
    'hold Warning DowngradeHeld',
  ],
  [
    'a missing release is a Warning once installed',
    { releases: [], installed: '1.0.0' },
    'hold Warning ReleaseMissing',
  ],
  ['a missing release is an Error before that', { releases: [] }, 'hold Error ReleaseMissing'],
  ['a missing channel is an Error', { entry: { channel: 'absent' }, installed: '1.0.0' }, 'hold Error ChannelMissing'],
  [
    'a missing template is an Error',
    { entry: { channel: 'broken' }, installed: '1.0.0' },
    'hold Error TemplateMissing',
  ],
  [
    'the older form applies with no release',
    { releases: [], more: [channelTemplate('keda', 'regular', '0.9.0')] },
    'set 0.9.0',
  ],
  ['a release overrides the older form', { more: [channelTemplate('keda', 'regular', '0.9.0')] }, 'set 1.1.0'],
  [
    'two templates for one channel are not guessed between',
    {
      releases: [],
      more: [channelTemplate('keda', 'regular', '0.9.0'), template('keda', '0.8.0', { spec: { channel: 'regular' } })],
    },
    'hold Error TemplateAmbiguous',
  ],
  ['a beta template needs the label', { entry: { channel: 'beta' }, installed: '1.0.0' }, 'hold Error NotAllowed'],
  ['a beta template goes to a beta Kyma', { entry: { channel: 'beta' }, labels: BETA }, 'set 2.0.0'],
  ['a kymaSelector must match', { releases: [selective] }, 'hold Error NotAllowed'],
  ['a matching kymaSelector lets it through', { releases: [selective], labels: { tier: 'gold' } }, 'set 1.1.0'],
  ['leaving the spec uninstalls', { entry: null, installed: '1.0.0', releases: [] }, 'uninstall'],
  ['managed: false lets go', { entry: { managed: false }, installed: '1.0.0' }, 'unmanage'],
  [
    'a mandatory release needs no entry',
    { entry: null, releases: [release('keda', undefined, { spec: mandatory })] },
    'set 1.1.0',
  ],
  [
    'a deleted mandatory release uninstalls nothing',
    { entry: null, releases: [], installed: { version: '1.1.0', isMandatory: true } },
    'hold Warning ReleaseMissing',
  ],
  [
    'a retired mandatory release uninstalls',
    {
      entry: null,
      releases: [annotated('retire', 'true', mandatory)],
      installed: { version: '1.1.0', isMandatory: true },
    },
    'uninstall',
  ],
])('%s', ([, situation, expected]) => {
  expect(decide(situation)).toBe(expected);
});
