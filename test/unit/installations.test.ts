import { expect, test } from 'vitest';
import { conditionsFor } from '../../src/api/conditions.ts';
import { KLM } from '../../src/api/lifecycle-manager.ts';
import { LABEL } from '../../src/api/names.ts';
import { imageQuery } from '../../src/explain/image-query.ts';
import { matcherFor } from '../../src/explain/installations.ts';
import { listingLines } from '../../src/explain/installations-text.ts';
import { versionQuery } from '../../src/explain/version-query.ts';
import { listInstallations } from '../../src/fleet/installations.ts';
import { movesConditions } from '../../src/release/moves.ts';
import { kyma } from '../support/objects.ts';

const VERSIONS = ['0.9.0', 'v1.2.0', '1.2.5', '1.3.0-rc1', '2.0.0'];

test.for([
  ['v1.2', 'v1.2.0 1.2.5'],
  ['>= 1.0 <2', 'v1.2.0 1.2.5 1.3.0-rc1'],
  ['0.9 - 1.2', '0.9.0 v1.2.0 1.2.5'],
  ['0.9.0 || 2.0.0', '0.9.0 2.0.0'],
  ['<1.0', '0.9.0'],
  ['>1.2, <1.4', '1.3.0-rc1'],
  ['>1.2.5, <1.2.6', ''],
  ['>1.3.0-rc0, <1.3.0-rc2', '1.3.0-rc1'],
  ['=1.2.0-1.4.0', ''],
  ['*', VERSIONS.join(' ')],
])('the range %s finds "%s"', ([range, found]) => {
  expect(VERSIONS.filter(versionQuery(range)).join(' ')).toBe(found);
});

test.for([
  ['1.2.0, 1.2.5', 'write "||"'],
  ['2.x || 1.2 1.3', 'write "||"'],
  ['>=1.0, <1.2, >=2.0, <2.1', 'write "||"'],
  ['1.0.0-1.4.0', 'write a span'],
  ['1.0-1.4', 'write a span'],
])('the range %s is refused, since it would give a false all-clear', ([range, advice]) => {
  expect(() => versionQuery(range)).toThrow(advice);
});

test.for([
  ['r.io/op@sha256:aa', 'r.io/op:1.2@sha256:aa', true],
  ['mirror.io/op:1.2@sha256:aa', 'r.io/op@sha256:aa', true],
  ['r.io/op:1.2@sha256:aa', 'r.io/op:1.2', true],
  ['docker.io/library/nginx:latest', 'nginx', true],
  ['r.io:5000/op:latest', 'r.io:5000/op', true],
  ['r.io/op:1.2', 'r.io/op@sha256:aa', 'r.io/op@sha256:aa is named by digest alone'],
  ['sha256:aa', 'r.io/op:1.2', 'r.io/op:1.2 is named by tag alone'],
  ['r.io/op@sha256:aa', 'r.io/op:1.2@sha256:bb', false],
  ['r.io/op:1.2', 'r.io/op:1.3@sha256:aa', false],
  ['r.io/op:1.2', 'r.io/other@sha256:aa', false],
  ['other', 'r.io/op@sha256:aa', false],
])('a search for %s says of %s: %s', ([query, image, verdict]) => {
  expect(imageQuery(query)(image)).toBe(verdict);
});

test('an image that is known to match outweighs one that may', () => {
  const running = [{ version: '1.0.0', images: ['r.io/op@sha256:aa', 'r.io/op:1.2'] }];
  const verdicts = ['op:1.2', 'op:1.3'].map((image) => matcherFor({ image })({ running }));
  expect(verdicts).toEqual([true, expect.stringContaining('digest alone')]);
});

function manifest(name, module, manager) {
  const labels = { [LABEL.managedBy]: manager, [LABEL.kymaName]: name, [LABEL.moduleName]: module };
  const status = { state: 'Ready', lastOperation: { operation: manager === 'sluice' ? 'applied 1.0.0' : 'done' } };
  return { metadata: { labels }, spec: { version: '1.0.0' }, status };
}

function listed(kymas, manifests, query) {
  const cluster = { pages: ({ kind }) => [{ items: kind === 'Kyma' ? kymas : manifests }] };
  return listInstallations(cluster, { namespace: 'kcp-system', ...query });
}

test("a module is found that no Kyma's status names, as long as the runtime may run it", async () => {
  const left = (name, action) => {
    const move = { at: '2026-01-01T00:00:00Z', module: 'keda', action, from: '1.0.0', outcome: 'done' };
    const one = kyma(name, 'regular', []);
    return { ...one, status: { conditions: conditionsFor(one, movesConditions([move]), 0) } };
  };
  const beside = { ...kyma('beside', 'regular', ['keda']), status: { modules: [{ name: 'keda', state: 'Error' }] } };
  const theirs = kyma('theirs', 'regular', [], { [LABEL.managedBy]: KLM.name });
  const kymas = [beside, theirs, left('unmanaged', 'unmanage'), left('removed', 'remove')];
  const manifests = [
    manifest('theirs', 'warden', KLM.name),
    manifest('beside', 'keda', KLM.name),
    manifest('orphan', 'keda', 'sluice'),
  ];
  const { matches, unknown } = await listed(kymas, manifests, { version: '1.0' });
  expect(matches.map(({ kyma, module }) => `${kyma} ${module}`)).toEqual([
    'beside keda',
    'theirs warden',
    'orphan keda',
  ]);
  expect(unknown).toMatchObject([{ kyma: 'unmanaged', doubt: 'the module is unmanaged' }]);
  expect((await listed([theirs], manifests, { selector: 'tier=gold' })).matches).toHaveLength(1);
});

test('a mistyped module is told from one that is on no bad version', async () => {
  const lastLine = async (module) => {
    const listing = await listed([kyma('shop', 'regular', [])], [manifest('shop', 'keda', 'sluice')], {
      module,
      version: '2',
    });
    return listingLines(listing, module).at(-1);
  };
  expect(await lastLine('kedda')).toBe('None of them has a module kedda. They have keda.');
  expect(await lastLine('keda')).toMatch(/^Found 0 modules/);
});
