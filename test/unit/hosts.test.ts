import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { Sender } from '../../src/agent/notify/sender.ts';
import { systemClock } from '../../src/base/clock.ts';
import { untrustedAccess } from '../../src/kube/kubeconfig.ts';
import { ModuleContents } from '../../src/modules/content.ts';
import { DEFAULT_HOSTS, hostRefusal, parseAllowedHosts } from '../../src/net/hosts.ts';
import { httpRequest } from '../../src/net/http.ts';
import { parseGitAddress } from '../../src/sources/git/address.ts';
import { fetcherOf } from '../support/git-fetcher.ts';
import { loopbackServer } from '../support/repo.ts';

test.each([
  '169.254.169.254',
  '169.254.0.1.',
  '2852039166',
  '0xa9.0xfe.1',
  '0251.0376.0.1',
  '[::ffff:169.254.1.1]',
  '::FFFF:a9fe:101',
  '64:ff9b::a9fe:101',
  'fe80::1%eth0',
  '[febf::1]',
  'fd00:ec2:0::254',
  '100.100.100.200',
  '168.63.129.16',
])('%s is refused by default, as a host and as what a name resolves to', (address) => {
  expect(hostRefusal(DEFAULT_HOSTS, address, 80)).toContain('link-local');
  expect(hostRefusal(DEFAULT_HOSTS, 'a.example', 80, address)).toContain(`a.example resolves to ${address}`);
});

test.each([
  ['*', '169.255.0.1', 80, undefined, true],
  ['*', '[::1]', 80, undefined, true],
  ['*', 'a.example', 80, '10.0.0.1', true],
  [' Git.Example ,\nb.example,', 'git.example.', 22, undefined, true],
  ['bücher.example', 'xn--bcher-kva.example', 443, undefined, true],
  ['git.example:443', 'git.example', 22, undefined, false],
  ['*.example', 'a.b.example', 443, undefined, true],
  ['*.a.example', 'a.example', 443, undefined, false],
  ['*.a.example', 'aa.example', 443, undefined, false],
  ['10.0.0.0/8', '10.255.0.1', 443, undefined, true],
  ['10.0.0.0/8', '11.0.0.1', 443, undefined, false],
  ['10.0.0.0/8', 'a.example', 443, '10.0.0.1', false],
  ['fd00::/8,[::1]:80', '[fd12::1]', 443, undefined, true],
  ['[::1]:80', '[::1]', 81, undefined, false],
  ['0.0.0.0/0,::/0', '169.254.1.1', 80, undefined, false],
  ['a.example', 'a.example', 80, '169.254.1.1', false],
  ['a.example,169.254.1.1', 'a.example', 80, '169.254.1.1', true],
  ['169.254.1.0/24', '169.254.1.1', 80, undefined, true],
  ['*,169.254.1.1:81', '169.254.1.1', 80, undefined, false],
])('with the list %j, host %s, port %d and address %s, allowed is %s', (list, host, port, address, isAllowed) => {
  expect(hostRefusal(parseAllowedHosts(list), host, port, address) === undefined).toBe(isAllowed);
});

test.each(['https://a.example', 'a.example/path', 'a.*.example', 'a:0', 'a:70000', '10.0.0.0/33', '10.1', '8080'])(
  'the entry %s is refused by name',
  (entry) => expect(() => parseAllowedHosts(`a.example,${entry}`)).toThrow(`"${entry}" is not HOST`),
);

test('an empty list is an error, and does not allow everything', () => {
  expect(() => parseAllowedHosts(' ,')).toThrow('is empty');
});

test.each([
  ['git@a.example:22/repo', 'a.example', 22],
  ['ssh://git@a.example:2222/repo', 'a.example', 2222],
  ['ssh://[::1]/repo', '::1', 22],
  ['git@[127.0.0.1:2222]:repo', '127.0.0.1', 2222],
])('the SSH URL %s names %s and port %d', (url, host, port) => {
  expect(parseGitAddress(url)).toMatchObject({ host, port });
});

test("a kubeconfig's server and proxy must both be allowed", () => {
  const text = JSON.stringify({
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'c' } }],
    clusters: [{ name: 'c', cluster: { server: 'https://a.example', 'proxy-url': 'socks5://b.example' } }],
  });
  const allowing = (list) => () => untrustedAccess(Buffer.from(text), parseAllowedHosts(list), 'Secret a');
  expect(allowing('b.example')).toThrow('a.example:443 is not in');
  expect(allowing('a.example')).toThrow('b.example:1080 is not in');
  expect(allowing('a.example,b.example')).not.toThrow();
});

test('a kubeconfig that is not YAML is refused with the line, and is not quoted', () => {
  const bytes = Buffer.from('\ufeffusers:\r\n\ttoken: hunter2\r\n', 'utf16le');
  expect(() => untrustedAccess(bytes, parseAllowedHosts('*'), 'Secret a')).toThrow(/not valid YAML at line 2$/);
});

/** A listed server that redirects to one that is not listed. */
async function redirect() {
  const visits = [];
  const target = await loopbackServer((request, response) => response.end(String(visits.push(request.url))));
  const { url } = await loopbackServer((_, response) => response.writeHead(307, { Location: target.url }).end());
  const [first, second] = [url, target.url].map((each) => new URL(each).host);
  return {
    url,
    first,
    second,
    visits,
    hosts: parseAllowedHosts(first),
    refusal: `${second} is not in --allowed-hosts`,
  };
}

test('a redirect is followed only to a listed host', async () => {
  const { url, first, second, visits, hosts, refusal } = await redirect();
  const request = { url, hosts, maxBytes: 9, timeoutMs: 5000 };
  await expect(httpRequest(request)).rejects.toThrow(refusal);
  expect(visits).toEqual([]);
  expect((await httpRequest({ ...request, hosts: parseAllowedHosts(`${first},${second}`) })).status).toBe(200);
});

test('Git, GitHub Apps, module links and notifications all keep to the list', async () => {
  const { url, second, visits, hosts, refusal } = await redirect();
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
  const app = {
    githubAppID: '1',
    githubAppInstallationID: '1',
    githubAppPrivateKey: privateKey.export({ type: 'pkcs8', format: 'pem' }),
    githubAppBaseURL: url,
  };
  for (const source of [{ url }, { url, secret: app }, { url: `ssh://git@${second}/repo` }])
    expect(await fetcherOf(source).result({}, { hosts, isInteractive: true })).toContain(refusal);
  await expect(new ModuleContents({ hosts }).of({ spec: { install: { source: { link: url } } } })).rejects.toThrow(
    refusal,
  );
  const sending = new Sender(systemClock, new AbortController().signal, hosts).send('webhook', {
    url,
    body: {},
    gapMs: 0,
  });
  expect(await sending).toMatchObject({
    outcome: 'refused',
    cause: 'its host, or one that it redirects to, is not allowed: see --allowed-hosts',
  });
  expect(visits).toEqual([]);
});

test('a listed name is resolved and reached', async () => {
  const { url } = await loopbackServer((_, response) => response.end('here'));
  const request = { url: url.replace('127.0.0.1', 'localhost'), maxBytes: 9, timeoutMs: 5000 };
  expect(String((await httpRequest({ ...request, hosts: parseAllowedHosts('localhost') })).body)).toBe('here');
});
