import { generateKeyPairSync, verify } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { basicAuthorization } from '../../src/net/http.ts';
import { parseGitAddress } from '../../src/sources/git/address.ts';
import { scratchFolder } from '../support/files.ts';
import { fetcherOf, setEnv } from '../support/git-fetcher.ts';
import { makeSshKey, serveSsh } from '../support/git-ssh.ts';
import { forwardProxy, listen, makeCertificate, serveTls } from '../support/git-tls.ts';
import { loopbackServer, Repo } from '../support/repo.ts';

async function guarded(expected) {
  const repo = await new Repo({ a: 'text' }).serve();
  repo.intercept = (request, response, backend) =>
    request.headers.authorization === expected() ? backend(request, response) : response.writeHead(401).end();
  return repo;
}

test.for([
  [(password) => ({ username: 'bot\n', password }), basicAuthorization('bot', 'planted')],
  [(bearerToken) => ({ bearerToken }), 'Bearer planted'],
])('a wrong credential is refused, and a rotated one works at once (%#)', async ([secretWith, header]) => {
  const repo = await guarded(() => header);
  const { result, secrets } = fetcherOf({ url: repo.url, secret: secretWith('wrong') });
  expect(await result()).toBe(
    `unfetched: cannot fetch ${repo.url} (the server refused access (HTTP 401): check the credentials)`,
  );
  secrets.set('git', secretWith('planted\r\n'));
  expect(await result()).toBe(repo.head);
  secrets.set('git', { token: 'planted' });
  expect(await result()).toMatch(/expected are username and password; bearerToken/);
  secrets.set('git', { password: 'planted' });
  expect(await result()).toMatch(/lacks username/);
});

test('a credential that the server repeats is not shown', async () => {
  const { url } = await loopbackServer((request, response) => {
    const line = `ERR ${request.headers.authorization}\n`;
    response.writeHead(200, { 'content-type': 'application/x-git-upload-pack-advertisement' });
    response.end((line.length + 4).toString(16).padStart(4, '0') + line);
  });
  expect(await fetcherOf({ url, secret: { bearerToken: 'planted' } }).result()).toMatch(/Bearer \*\*\*/);
});

test('credentials do not follow a redirect to another origin', async () => {
  const repo = await guarded(() => undefined);
  const { url } = await loopbackServer((request, response) =>
    response.writeHead(307, { location: new URL(request.url, repo.url).href }).end(),
  );
  const { result } = fetcherOf({ url: `${url}/config`, secret: { bearerToken: 'planted' } });
  expect(await result()).toBe(repo.head);
  repo.intercept = (_, response) => response.writeHead(401).end();
  expect(await result()).toMatch(/credentials do not follow/);
});

test.for([
  'https://bot:plan/ted@127.0.0.1/config',
  'https://bot:1#planted@127.0.0.1/config',
  'https://bot:planted%@127.0.0.1/config',
  'https:/bot:planted@127.0.0.1/config',
  'ssh://bot:planted@127.0.0.1/config',
  'bot:planted@127.0.0.1/config',
  'ssh://-oplanted/config',
  '-oplanted:config',
  'git@127.0.0.1:-planted',
])('%s is refused, and not repeated', (url) => {
  expect(() => parseGitAddress(url)).toThrow(/^(?!.*plan).*percent-encode the password/);
});

test('no other transport can be chosen, and a bad URL is left out of the result', async () => {
  const { result } = fetcherOf({ url: 'ext::planted' });
  expect(await result()).toMatch(/^unfetched: cannot fetch the repository \(only https:/);
});

test('a custom CA holds directly and through a proxy, and NO_PROXY goes round it', async (context) => {
  const repo = await new Repo({ a: 'text' }).serve();
  const { url, ca } = await serveTls(context, repo);
  const proxy = await forwardProxy();
  const tryWith = (secret) => fetcherOf({ url, secret }).result();
  expect(await tryWith()).toMatch(/self.signed/);
  setEnv('HTTPS_PROXY', proxy.url.replace('http://', ''));
  setEnv('HTTP_PROXY', proxy.url);
  expect(await tryWith({ caFile: ca.replaceAll('\n', '\r\n') })).toBe(repo.head);
  expect(await tryWith({ 'ca.crt': makeCertificate(context).cert })).toMatch(/self.signed/);
  const other = await serveTls(context, repo, makeCertificate(context, 'DNS:localhost'));
  expect(await fetcherOf({ url: other.url, secret: { 'ca.crt': other.ca } }).result()).toMatch(/does not match/);
  expect(await fetcherOf(repo).result()).toBe(repo.head);
  expect(new Set(proxy.seen.splice(0))).toEqual(new Set(['CONNECT', 'GET', 'POST']));
  setEnv('NO_PROXY', '127.0.0.1');
  expect([await tryWith({ 'ca.crt': ca }), proxy.seen]).toEqual([repo.head, []]);
});

test('a silent proxy is hung up on', async () => {
  const { port, open } = await listen(createServer((socket) => socket.resume()));
  setEnv('HTTPS_PROXY', `http://127.0.0.1:${port}`);
  expect(await fetcherOf({ url: `https://127.0.0.1:${port}/a` }).result({ timeout: '300ms' })).toMatch(/timed out/);
  await expect.poll(() => open.size).toBe(0);
});

test("a GitHub App's token is kept until it is refused, nearly expired, or the Secret changes", async () => {
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  let [issued, valid, minutes] = [0, '', 60];
  const api = await loopbackServer(({ method, url, headers }, response) => {
    const [header, claims, signature] = headers.authorization.replace('Bearer ', '').split('.');
    const { iss, iat, exp } = JSON.parse(Buffer.from(claims, 'base64url'));
    const now = Date.now() / 1000;
    const isSigned = verify(
      'sha256',
      Buffer.from(`${header}.${claims}`),
      publicKey,
      Buffer.from(signature, 'base64url'),
    );
    if (!isSigned || iss !== '7' || iat > now || exp < now || exp > now + 600) return response.writeHead(401).end();
    if (`${method} ${url}` !== 'POST /api/v3/app/installations/8/access_tokens') return response.writeHead(404).end();
    valid = `ghs_${++issued}`;
    response.writeHead(201).end(JSON.stringify({ token: valid, expires_at: new Date(Date.now() + minutes * 60_000) }));
  });
  const repo = await guarded(() => basicAuthorization('x-access-token', valid));
  const secret = {
    githubAppID: '7\n',
    githubAppInstallationID: '8\n',
    githubAppPrivateKey: privateKey.export({ type: 'pkcs1', format: 'pem' }).replaceAll('\n', '\r\n'),
    githubAppBaseURL: `${api.url}/api/v3/`,
  };
  const { result, secrets } = fetcherOf({ url: repo.url, secret });
  expect([await result(), await result(), issued]).toEqual([repo.head, repo.head, 1]);
  for (const [key, value] of [
    ['githubAppID', '9'],
    ['githubAppInstallationID', '9'],
    ['githubAppPrivateKey', 'x'],
  ]) {
    secrets.set('git', { ...secret, [key]: value });
    expect(await result()).toContain(key);
  }
  secrets.set('git', secret);
  [valid, minutes] = ['revoked', 2];
  expect(await result()).toMatch(/HTTP 401/);
  expect([await result(), await result(), issued]).toEqual([repo.head, repo.head, 3]);
});

test("SSH needs the Secret's key and a known host, and leaves no key behind", async (context) => {
  const repo = new Repo({ a: 'text' });
  const host = await serveSsh(context, repo);
  const stranger = makeSshKey(context);
  const { result, secrets, temporary } = fetcherOf(host);
  for (const [change, expected] of [
    [{}, repo.head],
    [{ identity: stranger.privateKey }, 'refused the SSH key'],
    [{ identity: host.secret.identity.replaceAll('\n', '\r\n').trim() }, repo.head],
    [{ identity: makeSshKey(context, 'a passphrase').privateKey }, 'protected by a passphrase'],
    [{ identity: stranger.publicKey }, 'not an SSH private key'],
    [{ known_hosts: `other.example.com ${stranger.publicKey}` }, 'not in known_hosts'],
    [{ known_hosts: `[127.0.0.1]:${host.port} ${stranger.publicKey}` }, 'host key has changed'],
    [{ known_hosts: '\n' }, 'lacks known_hosts'],
  ]) {
    secrets.set('git', { ...host.secret, ...change });
    expect(await result()).toContain(expected);
  }
  expect(readdirSync(temporary)).toEqual([expect.stringMatching(/^sluice-git-/)]);
  secrets.set('git', host.secret);
  expect(await result({ url: host.scpUrl })).toBe(repo.head);
});

test("a person's own Git and SSH set-up serves only when they run it and name no Secret", async (context) => {
  const repo = new Repo({ a: 'text' });
  const host = await serveSsh(context, repo);
  const home = scratchFolder({
    known: host.secret.known_hosts,
    '.gitconfig': `[url "${host.url}"]\ninsteadOf = ${host.url}-alias\n`,
  });
  setEnv('HOME', home);
  setEnv(
    'GIT_SSH_COMMAND',
    `ssh -F /dev/null -o IdentityAgent=none -i ${host.keyPath} -o UserKnownHostsFile=${home}/known`,
  );
  const { result, secrets } = fetcherOf({ url: `${host.url}-alias` });
  expect(await result()).toMatch(/needs a secretRef/);
  expect(await result({}, { isInteractive: true })).toBe(repo.head);
  secrets.set('git', host.secret);
  expect(await result({}, { isInteractive: true })).toMatch(/does not appear to be a git repository/);
  secrets.set('git', { ...host.secret, identity: makeSshKey(context).privateKey });
  expect(await result({}, { isInteractive: true })).toMatch(/refused the SSH key/);
});
