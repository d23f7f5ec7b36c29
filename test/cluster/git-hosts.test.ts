import { createHmac } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { pgpSigner, sshSigner, tamper } from '../support/git-signing.ts';
import { serveSsh } from '../support/git-ssh.ts';
import { serveTls } from '../support/git-tls.ts';
import { configMap, maps, release, template } from '../support/objects.ts';
import { ApiProxy, refuse } from '../support/proxy.ts';
import { loopbackServer, Repo } from '../support/repo.ts';
import { syncing } from '../support/syncing.ts';
import { World } from '../support/world.ts';

test('a GitSync fetches over TLS with its own CA and over SSH, and a changed Secret needs no restart', async (context) => {
  const world = await World.on();
  const repo = new Repo(maps('a'));
  const [tls, ssh] = [await serveTls(context, repo), await serveSsh(context, repo)];
  await world.agent();
  await world.secret('git', { username: 'user', password: 'unused' });
  await world.follow(tls, { secretRef: { name: 'git' } });
  await world.becomes({ reason: 'FetchFailed', message: expect.stringContaining('certificate') });
  await world.secret('git', { 'ca.crt': tls.ca });
  await world.synced(repo.head);

  await world.secret('ssh', ssh.secret);
  await world.follow(ssh, { secretRef: { name: 'ssh' } });
  await world.synced(repo.commit(maps('b')));
  expect(await world.deployed('ConfigMap')).toEqual(['a', 'b']);
});

test.for([
  ['OpenPGP', pgpSigner],
  ['SSH', sshSigner],
])(
  'with %s keys, an unsigned, tampered or wrongly signed commit is refused, and the last good one stays',
  async ([, signer], context) => {
    const [trusted, stranger] = [signer(context), signer(context)];
    const world = await World.on();
    const repo = await new Repo().serve();
    const good = trusted.commit(repo, maps('good'));
    await world.secret('keys', { team: trusted.publicKey });
    await world.agent(['--repo', repo.url, '--interval', '250ms', '--verify-secret', 'keys']);
    await world.synced(good);
    const forged = () => {
      // Made on the side, or the agent could fetch it while it is still genuine.
      const side = new Repo();
      trusted.commit(side, maps('tampered'));
      repo.head = tamper(side);
      repo.git('fetch', '--quiet', side.folder, 'main');
      repo.git('reset', '--quiet', '--hard', repo.head);
    };
    for (const push of [() => repo.commit(maps('unsigned')), () => stranger.commit(repo, maps('stranger')), forged]) {
      push();
      await expect
        .poll(async () => (await world.gitSync()).status)
        .toMatchObject({ attemptedRevision: repo.head, appliedRevision: good });
      expect([(await world.syncReady()).reason, await world.deployed('ConfigMap')]).toEqual([
        'VerificationFailed',
        ['good'],
      ]);
    }
    await world.synced(trusted.commit(repo, {}));
  },
);

test('an authenticated push starts a pass, whose channel changes reach a receiver though another hangs', async () => {
  const bodies = [];
  const receiver = await loopbackServer(
    async (request, response) =>
      request.url === '/hang' || (bodies.push(JSON.parse(await text(request))) && response.end()),
  );
  const keda = (version) => ({
    'keda.yaml': [template('keda', '1.0.0'), template('keda', '1.1.0'), release('keda', { regular: version })],
  });
  const notify = ['/hang', '/ok'].map((path) => ({ type: 'webhook', address: receiver.url + path }));
  const statuses = [];
  const gitlab = await loopbackServer(
    async (request, response) => statuses.push(JSON.parse(await text(request))) && response.end(),
  );
  notify.push({ type: 'gitlab', address: gitlab.url, secretRef: { name: 'hook' } });
  const { world, repo, agent } = await syncing(keda('1.0.0'), {
    interval: '1h',
    hook: { secretRef: { name: 'hook' } },
    notify,
  });
  await world.secret('hook', { token: 'shared' });
  repo.commit(keda('1.1.0'));
  const body = JSON.stringify({ ref: 'refs/heads/main' });
  const push = (key) =>
    fetch(`${agent.url}/hooks/git`, {
      method: 'POST',
      body,
      headers: {
        'X-GitHub-Event': 'push',
        'X-Hub-Signature-256': `sha256=${createHmac('sha256', key).update(body).digest('hex')}`,
      },
    });
  expect([(await push('wrong')).status, (await push('shared')).ok]).toEqual([401, true]);
  await world.synced(repo.head);
  await expect
    .poll(() => bodies.map(({ changes }) => changes.map((change) => change.text)))
    .toEqual([['keda: regular none → 1.0.0'], ['keda: regular 1.0.0 → 1.1.0']]);
  await expect.poll(() => statuses.at(-1)).toMatchObject({ state: 'success', ref: 'main' });
});

test('a planted secret value and a planted token appear in no log, status, event, metric or notification', async () => {
  const [value, token, urlToken] = ['planted-value', 'planted-token', 'planted-in-url'];
  const world = await World.on();
  const proxy = await ApiProxy.start(world.server);
  const told = [];
  const receiver = await loopbackServer(
    async (request, response) => told.push(await text(request)) && response.writeHead(400).end(token),
  );
  const secret = (extra) => ({
    'secret.yaml': {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'login' },
      stringData: { password: value },
      ...extra,
    },
  });
  const repo = await new Repo(secret()).serve();
  await world.secret('git', { bearerToken: token, token });
  const agent = await world.agent(
    ['--repo', repo.url.replace('//', `//bot:${urlToken}@`), '--interval', '250ms'],
    proxy,
  );
  const notify = [
    { type: 'slack', address: receiver.url },
    { type: 'webhook', address: receiver.url },
    { type: 'github', address: receiver.url, secretRef: { name: 'git' } },
  ];
  await world.synced(repo.head);
  await world.patch(await world.gitSync(), { spec: { notify } });
  const statuses = [];
  async function endsIn(message) {
    await world.becomes({ status: 'False', message: expect.stringMatching(message) });
    statuses.push(await world.gitSync());
  }

  await world.synced(repo.commit(secret({ stringData: { password: `${value}-2` } })));
  const deny = (response) => refuse(response, 400, `a webhook denies ${value} (${btoa(value)})`);
  const onApply = (answer) => {
    proxy.intercept = ({ method, path }, response) =>
      method === 'PATCH' && path.endsWith('/login') && (answer(response) ?? true);
  };
  // The first refusal comes after a change of the spec has interrupted the pass.
  const held = new Promise(onApply);
  repo.commit(secret());
  const response = await held;
  await world.patch(await world.gitSync(), { spec: { secretRef: { name: 'git' } } });
  repo.intercept = (request, response, backend) => {
    if (request.headers.authorization === `Bearer ${token}`) repo.intercept = undefined;
    backend(request, response);
  };
  await expect.poll(() => repo.intercept).toBeUndefined();
  onApply(deny);
  deny(response);
  await endsIn(/a webhook denies \*\*\*/);
  repo.commit({
    'secret.yaml': `apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  password: *${value}\n`,
  });
  await endsIn(/secret\.yaml:5/);
  repo.intercept = (request, response) => response.writeHead(401).end(request.headers.authorization);
  await endsIn(/HTTP 401/);

  await expect.poll(() => told.filter((body) => body.includes('HTTP 401')).length).toBe(2);
  const metrics = await (await fetch(`${agent.url}/metrics`)).text();
  const everything = JSON.stringify([
    agent.logs,
    statuses,
    await world.list({ apiVersion: 'v1', kind: 'Event' }),
    await world.list(configMap('')),
    metrics,
    told,
  ]);
  for (const planted of [value, token, urlToken, btoa(value), btoa(`bot:${urlToken}`)])
    expect(everything).not.toContain(planted);
});
