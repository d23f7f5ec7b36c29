import { createServer } from 'node:https';
import { expect, test } from 'vitest';
import { parseAllowedHosts } from '../../src/net/hosts.ts';
import { measure, queryKey } from '../../src/release/rollout/checks.ts';
import { withRollout } from '../../src/release/rollout/history.ts';
import { fillQuery } from '../../src/release/rollout/promql.ts';
import { httpCredentials, tidySecret } from '../../src/sources/git/credentials.ts';
import { instantQuery } from '../../src/sources/prometheus.ts';
import { sluice } from '../support/cli.ts';
import { scratchFolder } from '../support/files.ts';
import { listen, makeCertificate } from '../support/git-tls.ts';
import { rolloutPolicy } from '../support/objects.ts';
import { loopbackServer } from '../support/repo.ts';

const $ = (name) => `\${${name}}`;

test.for([
  [`up{v="${$('version')}",c='${$('channel')}'}`, '1.0.0+b', `up{v="1.0.0+b",c='fast'}`],
  [`up{v=~"${$('version')}|x"}`, '1.0.0+b', String.raw`up{v=~"1\\.0\\.0\\+b|x"}`],
  [`up{v="${$('version')}"}`, 'a"} or 1 #\\', String.raw`up{v="a\x22} or 1 #\\"}`],
  [`${$('module')}_errors # it's ${$('version')}`, '1.0.0', `keda_errors # it's ${$('version')}`],
])('a variable stays one value in %s', ([query, version, filled]) => {
  expect(fillQuery(query, { module: 'keda', channel: 'fast', version })).toBe(filled);
});

test('a variable that would be read as arithmetic is refused', () => {
  expect(() => fillQuery(`${$('module')}_errors`, { module: 'api-gateway' })).toThrow('only between double quotes');
});

const vector = (...values) => ({
  status: 'success',
  data: { resultType: 'vector', result: values.map((value) => ({ metric: { job: 'a' }, value: [1, value] })) },
});

async function ask(answer, { status = 200, ...more } = {}) {
  const body = typeof answer === 'string' ? answer : JSON.stringify(answer);
  const { url } = await loopbackServer((_, response) => response.writeHead(status).end(body));
  return Object.fromEntries(
    await instantQuery({ address: url, query: 'up', timeoutMs: 5000, hosts: parseAllowedHosts('127.0.0.1'), ...more }),
  );
}

test('a scalar, infinities and NaN are read as Prometheus writes them', async () => {
  expect(await ask({ status: 'success', data: { resultType: 'scalar', result: [1, '1e-3'] } })).toEqual({
    '': [0.001],
  });
  expect(await ask(vector('+Inf', '-Inf', 'NaN', ''), { label: 'job' })).toEqual({
    a: [1 / 0, -1 / 0, Number.NaN, Number.NaN],
  });
});

test.for([
  ['aggregate them, or set runtimeLabel', vector('1', '2')],
  ['no series of the query has the label runtime', vector('1'), { label: 'runtime' }],
  ['it must give an instant vector', { status: 'success', data: { resultType: 'matrix', result: [] } }],
  ['may be incomplete: a store is down', { ...vector('0'), warnings: ['a store is down'] }],
  ['HTTP 503, and is not JSON', '<html>', { status: 503 }],
])('an answer is no evidence: %s', async ([message, answer, options]) => {
  await expect(ask(answer, options)).rejects.toThrow(message);
});

test('a query is a POST to /api/v1/query, with the username and password if it has them', async () => {
  const seen = [];
  const { url } = await loopbackServer(({ method, url: path, headers }, response) => {
    seen.push([method, path, headers.authorization]);
    response.end(JSON.stringify(vector('1')));
  });
  await ask('', { address: `${url}/prom/`, credentials: { login: { username: 'sluice', password: 'sesame' } } });
  expect(seen).toEqual([['POST', '/prom/api/v1/query', `Basic ${btoa('sluice:sesame')}`]]);
});

test("a server with a private CA is trusted only with the Secret's ca.crt", async (context) => {
  const certificate = makeCertificate(context);
  const { port } = await listen(createServer(certificate, (_, response) => response.end(JSON.stringify(vector('1')))));
  const address = `https://127.0.0.1:${port}`;
  const credentials = httpCredentials(tidySecret('prometheus', new Map([['ca.crt', certificate.cert]])));
  await expect(ask('', { address })).rejects.toThrow(/certificate/);
  expect(await ask('', { address, credentials })).toEqual({ '': [1] });
});

test('an error that repeats the token does not show it', async () => {
  const options = { status: 400, credentials: { bearerToken: 'open-sesame' } };
  await expect(ask({ status: 'error', error: 'bad token open-sesame' }, options)).rejects.toThrow(/bad token (?!open)/);
});

/** What each of a series of readings makes of one runtime. It moves after the first. */
function judged(bounds, ...values) {
  const check = { name: 'errors', prometheus: { address: '', query: '', runtimeLabel: 'runtime' }, ...bounds };
  let progress = { phase: 'Progressing' };
  return values
    .map((value, index) => {
      const member = index ? { stage: 'healthy', runsTarget: true, isMoved: true, appliedAt: 1 } : { stage: 'waiting' };
      const samples = new Map([[queryKey(check), { takenAt: index * 1000, values: new Map([['a', [value]]]) }]]);
      const situation = { policy: { spec: { checks: [check] } }, members: [{ name: 'a', ...member }], samples };
      const { members, statuses } = measure(situation, progress);
      progress = { ...progress, checks: statuses([{ name: 'a' }]) };
      return members[0].stage === 'failed' ? 'failed' : members[0].measuredAt ? 'good' : '-';
    })
    .slice(1)
    .join(' ');
}

test.for([
  ['a good reading ends a run of bad ones', { max: 1, failureLimit: 2 }, [0, 2, 0, 2, 2], '- good - failed'],
  ['NaN does not end it', { max: 1, failureLimit: 2 }, [0, 2, Number.NaN, 2], '- - failed'],
  ['the bound itself is good', { min: 1, max: 1 }, [1, 1, 0.5], 'good failed'],
  ['a runtime that was out of bounds before is excused until it is good', { max: 1 }, [2, 2, 0, 2], '- good failed'],
  ['with nobody unmoved, the baseline is that of the start', { maxOverBaseline: 2 }, [1, 2, 3], 'good failed'],
])('%s', ([, bounds, values, expected]) => {
  expect(judged(bounds, ...values)).toBe(expected);
});

test('a history keeps 20 rollouts with 30 actions each, which fit a ConfigMap at their longest', () => {
  const long = (length) => 'x'.repeat(length);
  let history = [];
  for (let index = 0; index < 25; index++)
    for (let step = 0; step < 40; step++) {
      const actions = [{ id: `${step}`.padEnd(36), action: 'pause', at: long(24), by: long(300), reason: long(500) }];
      const status = { id: `${index}`, phase: 'Halted', cause: long(5000) };
      history = withRollout(history, { spec: { id: `${index}`, version: `1.${index}.0`, actions }, status }, index);
    }
  expect([history.length, history[0].version, history[0].actions.length]).toEqual([20, '1.24.0', 30]);
  expect(JSON.stringify(history).length).toBeLessThan(2 ** 20);
});

test('an edit of the Rollout by other means is on record, with no name', () => {
  const states = [{}, { paused: true }, { paused: true }, { paused: false }];
  const history = states.reduce(
    (known, spec) => withRollout(known, { spec: { id: 'a', version: '1.0.0', ...spec } }, 0),
    [],
  );
  expect(history[0].actions.map(({ action, by }) => [action, by])).toEqual([
    ['pause', undefined],
    ['resume', undefined],
  ]);
});

test.for([
  [{ max: 1 }, `label_replace(up{m="${$('module')}"}, "a", "${$('1')}${$('id')}", "b", "(?P<id>.*)")`, []],
  [{ max: 1 }, `up{m="${$('modul')}"}`, [`has ${$('modul')} in its query`]],
  [{}, 'up', ['check errors']],
  [{ min: 2, max: 1 }, 'up', ['check errors']],
])('validate judges a check with the bounds %j and the query %s', async ([bounds, query, expected]) => {
  const checks = [{ name: 'errors', prometheus: { address: 'https://example.com', query }, ...bounds }];
  const { stdout } = await sluice(['validate', '--path', '.', '-o', 'json'], {
    cwd: scratchFolder({ 'policy.yaml': rolloutPolicy({ checks }) }),
  });
  const errors = JSON.parse(stdout).findings.filter(({ severity }) => severity === 'error');
  expect(errors.map(({ message }) => message)).toEqual(expected.map((text) => expect.stringContaining(text)));
});
