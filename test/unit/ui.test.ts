import { once } from 'node:events';
import { request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { ApiError, UnknownKindError, UnreachableError } from '../../src/kube/errors.ts';
import { feed } from '../../src/ui/feed.ts';
import { judgeLink } from '../../src/ui/link.ts';
import { hintsFor, search } from '../../src/ui/search.ts';
import { servePage } from '../../src/ui/server.ts';
import { rowOf } from '../../src/ui/snapshot-cache.ts';
import { sluice } from '../support/cli.ts';
import { kyma } from '../support/objects.ts';
import { stillOn } from '../support/snapshots.ts';

function row(name, state, version, labels, message) {
  const status = { state, modules: [{ name: 'istio', state, version, message }] };
  return rowOf({ ...kyma(name, 'regular', ['istio', 'keda'], labels), status });
}

const ROWS = [
  row('shop', 'Ready', '1.2.0', { 'example.com/region': 'EU' }),
  row('shop-test', 'Error', '1.2.0-rc1', { region: 'eu-west' }, 'quota exceeded'),
];

function snapshotOf(rows) {
  return { link: { state: 'live', gaps: [] }, overview: {}, fleet: new Map(rows.map((one) => [one.name, one])) };
}

test.each([
  ['  SHOP ', ['shop', 'shop-test']],
  ['name:shop', ['shop']],
  ['region=eu', ['shop']],
  ['label:region', ['shop-test']],
  ['istio@1.2.0', ['shop']],
  ['version:1.2.0-rc1', ['shop-test']],
  ['keda@1.2.0', []],
  ['keda@none state:Error', ['shop-test']],
  ['module:keda -state:ready', ['shop-test']],
  ['quota', ['shop-test']],
  ['.*', []],
  ['region:eu', ['shop']],
  ['region!=eu', ['shop-test']],
  ['state!=ready', ['shop-test']],
  ['istio@1.2', ['shop', 'shop-test']],
  ['istio@>=1.1,<1.2', ['shop-test']],
  ['istio@v1.2.0', ['shop']],
  ['version:<2', ['shop', 'shop-test']],
  ['keda@<2', []],
])('a search for "%s" finds %j', (query, names) => {
  expect(search(ROWS, query).map(({ name }) => name)).toEqual(names);
});

test.each([
  ['region=asia', /^Values of region: EU, eu-west.$/],
  ['zone:a', /no field or label zone.*Labels: example.com\/region, region/],
  ['istio@3', /^Installed versions of istio: 1.2.0, 1.2.0-rc1.$/],
  ['istio@>>1', /is not an operator/],
  ['istio@1.2.0,1.3.0', /write "\|\|" for "or"/],
  ['istio@1.0.0-1.3.0', /write a span/],
  ['isito@1', /^Values of module: istio, keda.$/],
  ['name:shop state:error', /no Kyma matches them all/],
])('a search for "%s" finds nothing, and says why', (query, hint) => {
  expect([search(ROWS, query), hintsFor(ROWS, query)]).toEqual([[], [expect.stringMatching(hint)]]);
});

test('a search finds the version that is installed, and the wanted one only when asked for', () => {
  const status = { modules: [{ name: 'istio', version: '1.0.1' }], conditions: [stillOn('istio', '1.0.0')] };
  const rows = [rowOf({ ...kyma('shop', 'regular', ['istio']), status })];
  const queries = ['istio@1.0.0', 'version:1.0.0', 'wanted:1.0.1', 'istio@1.0.1', 'version:1.0.1', '1.0.1'];
  expect(queries.map((query) => search(rows, query).length)).toEqual([1, 1, 1, 0, 0, 0]);
});

test.each([
  ['listed', true, undefined, 'live', []],
  ['not yet listed', false, undefined, 'loading', []],
  ['being listed again', true, new ApiError(410, 'too old'), 'loading', []],
  ['forbidden', true, new ApiError(403, 'no'), 'live', ['Forbidden']],
  ['not served', false, new UnknownKindError(), 'live', ['NotInstalled']],
  ['failing from the start', false, new ApiError(500, 'no'), 'live', ['Failed']],
  ['failing since it was listed', true, new ApiError(500, 'no'), 'lost', []],
  ['refused its credentials', false, new ApiError(401, 'no'), 'lost', []],
  ['out of reach', false, new UnreachableError('away'), 'lost', []],
])('a kind that is %s never passes for more than it is', (_, hasListed, failure, state, reasons) => {
  const link = judgeLink([{ kind: 'Kyma', hasListed, failure }], undefined);
  expect([link.state, link.gaps.map(({ reason }) => reason)]).toEqual([state, reasons]);
});

test('a failed probe outweighs watches that have noticed nothing', () => {
  const link = judgeLink([{ kind: 'Kyma', hasListed: true }], new UnreachableError('no answer'));
  expect(link).toMatchObject({ state: 'lost', cause: 'no answer' });
});

test('the feed sends all, then only what changed, and a heartbeat when nothing does', async () => {
  let [now, rows] = [0, ROWS];
  const after = (ms, action) => {
    now += ms;
    queueMicrotask(action);
    return () => {};
  };
  const events = feed(() => snapshotOf(rows), { now: () => now, after });
  const next = async () => JSON.parse((await events.next()).value.slice('data: '.length));
  expect(await next()).toMatchObject({ overview: {}, changed: [{ name: 'shop' }, { name: 'shop-test' }] });
  rows = [ROWS[0], row('new', 'Error', '1.0.0', {}, 'cannot fetch https://me:secret@example.com/a')];
  const { link, ...update } = await next();
  expect(update).toEqual({ changed: [rows[1]], gone: ['shop-test'] });
  expect(JSON.stringify(update)).not.toContain('secret');
  expect(now).toBe(500);
  expect(await next()).toEqual({ link, changed: [], gone: [] });
  expect(now).toBe(2500);
});

test.each([
  ['GET', '/', { Host: 'localhost:8080' }, 200],
  ['GET', '/events?key=k', { Host: '[::1]:9441' }, 200],
  ['GET', '/events', {}, 403],
  ['GET', '/events?key=other', {}, 403],
  ['GET', '/', { Host: 'example.com' }, 403],
  ['GET', '/events?key=k', { Host: '127.0.0.1.example.com:9441' }, 403],
  ['GET', '/events?key=k', { Origin: 'https://example.com' }, 403],
  ['POST', '/events', {}, 405],
])('%s %s with %j is answered %i, under the policy', async (method, path, headers, status) => {
  const server = await servePage({ host: '127.0.0.1', port: 0, key: 'k' }, { script: '', style: '' }, () =>
    snapshotOf(ROWS),
  );
  onTestFinished(() => server.close().closeAllConnections());
  const outgoing = request({ host: '127.0.0.1', port: server.address().port, method, path, headers }).end();
  const [response] = await once(outgoing, 'response');
  response.destroy();
  expect(response.statusCode).toBe(status);
  expect(response.headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self';/);
});

test('an address that is not loopback is refused', async () => {
  const { code, stderr } = await sluice(['ui', '--listen', ':9441']);
  expect([code, stderr]).toEqual([2, expect.stringContaining('loopback only, not on 0.0.0.0')]);
});
