import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { connect, createServer as createNetServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { execa } from 'execa';
import { expect, inject, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { GIT_SYNC } from '../../src/api/kinds.ts';
import { ANNOTATION } from '../../src/api/names.ts';
import { Cluster } from '../../src/kube/cluster.ts';
import { ownAccess, untrustedAccess } from '../../src/kube/kubeconfig.ts';
import { parseAllowedHosts } from '../../src/net/hosts.ts';
import { BINARY, sluiceProcess } from '../support/cli.ts';
import { scratchFolder } from '../support/files.ts';
import { setEnv } from '../support/git-fetcher.ts';
import { forwardProxy, listen, makeCertificate } from '../support/git-tls.ts';
import { needProgram } from '../support/needs.ts';
import { ApiProxy, refuse } from '../support/proxy.ts';
import { loopbackServer } from '../support/repo.ts';
import { World } from '../support/world.ts';

const [server] = inject('servers');
const V1 = 'client.authentication.k8s.io/v1';
const REVIEW = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
const VERSION = { method: 'GET', path: '/version' };

/** It logs what it is given, and prints the file `answer`. */
const PLUGIN = `#!/bin/sh
cd "\${0%/*}/.."
printf '{"info":%s,"args":"%s","own":"%s","hasTerminal":%s}\\n' "$(printf %s "$KUBERNETES_EXEC_INFO")" "$*" "$OWN" \\
  "$([ -t 0 ] && echo true || echo false)" >>runs
[ -z "$OWN" ] || echo 'enter the code ABCD' >&2
cat answer
`;

/** A kubeconfig for the shared control plane, in a folder that also holds the plugin. */
function kubeconfigOf(user, cluster = {}) {
  const folder = scratchFolder({ 'bin/login': PLUGIN, token: `${server.token}\n` });
  const kubeconfig = join(folder, 'config');
  const authority = join(server.folder, 'apiserver.crt');
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'c', cluster: { server: server.url, 'certificate-authority': authority, ...cluster } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
    'current-context': 'c',
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  chmodSync(join(folder, 'bin/login'), 0o755);
  const answer = (status) =>
    writeFileSync(join(folder, 'answer'), JSON.stringify({ apiVersion: V1, kind: 'ExecCredential', status }));
  answer({ token: server.token });
  /** The plugin's runs since the last call. */
  function runs() {
    const log = join(folder, 'runs');
    const lines = existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : [];
    rmSync(log, { force: true });
    return lines.map((line) => JSON.parse(line));
  }
  return { kubeconfig, answer, runs };
}

function plugin(fields) {
  return { exec: { apiVersion: V1, command: './bin/login', interactiveMode: 'IfAvailable', ...fields } };
}

function kubectl({ kubeconfig }, args = ['get', '--raw', '/version']) {
  return execa(inject('programs').kubectl, ['--kubeconfig', kubeconfig, ...args], { input: '{}', reject: false });
}

async function kubectlUser(via) {
  return JSON.parse((await kubectl(via, ['create', '--raw', REVIEW, '-f', '-'])).stdout).status.userInfo;
}

function clientOf(via, access = ownAccess(via)) {
  const cluster = new Cluster(access);
  onTestFinished(() => cluster.close());
  return cluster;
}

test("a Gardener kubeconfig's plugin gets what kubectl gives it, and its prompt is shown", async () => {
  const extension = { shootRef: { namespace: 'garden-a', name: 'shop' }, gardenClusterIdentity: 'dev' };
  const via = kubeconfigOf(
    plugin({ provideClusterInfo: true, args: ['get', 'it'], env: [{ name: 'OWN', value: 'set' }] }),
    { 'tls-server-name': 'kubernetes', extensions: [{ name: 'client.authentication.k8s.io/exec', extension }] },
  );
  expect(await kubectl(via)).toMatchObject({ exitCode: 0, stderr: 'enter the code ABCD' });
  const expected = via.runs();
  expect(expected).toMatchObject([{ info: { spec: { cluster: { config: extension } } } }]);
  const result = await sluiceProcess(['status', '--kubeconfig', via.kubeconfig, '--namespace', 'none']);
  expect(result).toMatchObject({ code: 0, stderr: 'enter the code ABCD\n' });
  expect(via.runs()).toEqual(expected);
});

test.for(['IfAvailable', 'Never'])(
  'on a terminal, mode %s gives a plugin the input that kubectl does',
  async (mode, context) => {
    const via = kubeconfigOf(plugin({ interactiveMode: mode }));
    const python = needProgram(context, 'python3');
    const onTerminal = (...args) =>
      execa(python, ['-c', 'import pty, sys; pty.spawn(sys.argv[1:])', ...args, '--kubeconfig', via.kubeconfig]);
    await onTerminal(inject('programs').kubectl, 'get', '--raw', '/version');
    const expected = via.runs();
    expect(expected).toMatchObject([{ hasTerminal: mode !== 'Never' }]);
    await onTerminal(process.execPath, BINARY, 'status', '--namespace', 'none');
    expect(via.runs()).toEqual(expected);
  },
);

test.for([
  [{ command: 'no-such-plugin', installHint: 'see the wiki' }, 'no-such-plugin is not found: see the wiki'],
  [{ command: 'false' }, 'false failed: it ended with exit code 1'],
  [{ command: 'echo', args: ['{ hunter2'] }, /failed: it printed no ExecCredential [a-z, ]+$/],
  [{ interactiveMode: 'Always' }, 'standard input is not a terminal'],
])('a plugin that fails kubectl is explained: %j', async ([fields, message]) => {
  const via = kubeconfigOf(plugin(fields));
  expect((await kubectl(via)).exitCode).toBe(1);
  await expect(clientOf(via).ping()).rejects.toThrow(message);
});

test("a plugin's reason for failing is in the error, without its secrets", async () => {
  const script =
    'echo "login expired: $* $OWN $AWS_SECRET_ACCESS_KEY eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJtZSJ9.c2ln" >&2; exit 3';
  const args = ['-c', script, 'sh', '--realm', 'shop', '--client-secret=hunter2', '--password', 'hunter3'];
  setEnv('AWS_SECRET_ACCESS_KEY', 'hunter4');
  const via = kubeconfigOf(plugin({ command: 'sh', args, env: [{ name: 'OWN', value: 'hunter5' }] }));
  await expect(clientOf(via).ping()).rejects.toThrow(
    /exit code 3: login expired: --realm shop --client-secret=\*+ --password \*+ \*+ \*+ \*+$/,
  );
});

test('a program that a plugin leaves running, such as a browser, is not waited for', async () => {
  const folder = scratchFolder();
  const script = 'tail -f /dev/null >&2 & echo $! >"$1/pid"; printf %s "$2"';
  const answer = JSON.stringify({ status: { token: server.token } });
  const via = kubeconfigOf(plugin({ command: 'sh', args: ['-c', script, 'sh', folder, answer] }));
  onTestFinished(() => void execa('kill', [readFileSync(join(folder, 'pid'), 'utf8').trim()], { reject: false }));
  expect(await clientOf(via).transport.request(VERSION)).toHaveProperty('gitVersion');
});

test("a plugin's credential is kept until it expires or gets a 401", async () => {
  const via = kubeconfigOf(plugin());
  const cluster = clientOf(via);
  via.answer({ token: 'revoked', expirationTimestamp: '2999-01-01T00:00:00Z' });
  await expect(cluster.ping()).rejects.toThrow(
    `refuses the credentials of kubeconfig ${via.kubeconfig} (Unauthorized)`,
  );
  via.answer({ token: server.token, expirationTimestamp: '2001-01-01T00:00:00Z' });
  await cluster.ping();
  expect(via.runs()).toHaveLength(2);
  via.answer({ token: server.token });
  await Promise.all([cluster.ping(), cluster.ping()]);
  await cluster.ping();
  expect(via.runs()).toHaveLength(1);
});

test("a plugin's client certificate is presented as kubectl presents it", async (context) => {
  const [own, client] = [makeCertificate(context), makeCertificate(context)];
  const { port } = await listen(
    https.createServer({ ...own, ca: client.cert, requestCert: true }, ({ socket }, response) =>
      response.end(JSON.stringify(socket.getPeerCertificate().fingerprint)),
    ),
  );
  const status = { clientCertificateData: client.cert, clientKeyData: client.key };
  const via = kubeconfigOf(
    plugin({ command: 'printf', args: ['%s', JSON.stringify({ apiVersion: V1, kind: 'ExecCredential', status })] }),
    {
      server: `https://127.0.0.1:${port}`,
      'certificate-authority': undefined,
      'certificate-authority-data': btoa(own.cert),
    },
  );
  expect(await clientOf(via).transport.request(VERSION)).toBe(JSON.parse((await kubectl(via)).stdout));
});

test.for([
  ['a token beside a plugin', { token: server.token, ...plugin({ command: 'false' }) }],
  ['a token file beside an old token', { token: 'old', tokenFile: 'token' }],
  [
    'impersonation',
    {
      token: server.token,
      as: 'ann',
      'as-uid': '7',
      'as-groups': ['a', 'b'],
      'as-user-extra': { 'a.io/x': ['1', '2'] },
    },
  ],
])('%s makes Sluice the same user as kubectl', async ([_, user]) => {
  const via = kubeconfigOf(user);
  const cluster = clientOf(via);
  expect(await cluster.whoAmI()).toEqual(await kubectlUser(via));
  expect(await cluster.actingAs('bob').whoAmI()).toEqual({ username: 'bob', groups: ['system:authenticated'] });
});

// No proxy applies to a loopback address. 0.0.0.0 reaches the same server, and is not counted as one.
const AWAY = { server: server.url.replace('127.0.0.1', '0.0.0.0'), 'tls-server-name': 'kubernetes' };

test.for([
  ['HTTPS_PROXY', AWAY, '', [true, false]],
  ['a range in NO_PROXY', AWAY, 'example.com, 0.0.0.0/8', [false, false]],
  ['a server on loopback', {}, '', [false, false]],
  ['proxy-url', { ...AWAY, hasOwn: true }, '*', [false, true]],
])('with %s, Sluice takes the way that kubectl takes', async ([_, { hasOwn, ...cluster }, noProxy, expected]) => {
  const proxies = [await forwardProxy(), await forwardProxy()];
  const used = () => proxies.map(({ seen }) => seen.splice(0).length > 0);
  const via = kubeconfigOf({ token: server.token }, { ...cluster, 'proxy-url': hasOwn && proxies[1].url });
  setEnv('HTTPS_PROXY', proxies[0].url);
  setEnv('NO_PROXY', noProxy);
  expect([(await kubectl(via)).exitCode, used()]).toEqual([0, expected]);
  await clientOf(via).ping();
  expect(used()).toEqual(expected);
});

test('through a proxy, the certificate must name the server and not the proxy', async () => {
  setEnv('HTTPS_PROXY', (await forwardProxy()).url);
  const via = kubeconfigOf({ token: server.token }, { server: AWAY.server });
  expect((await kubectl(via)).stderr).toContain('failed to verify certificate');
  await expect(clientOf(via).ping()).rejects.toThrow(/through the proxy 127.* does not match/);
});

test.for([
  ['127.0.0.1', 'IP:::1', true],
  ['[::ffff:127.0.0.1]', 'IP:::1', true],
  ['127.0.0.1', 'IP:127.0.0.1', false],
])(
  'through a proxy at %s, an IPv6 server with a certificate for %s is reached as kubectl reaches it',
  async ([host, name, isTrusted], context) => {
    const own = makeCertificate(context, name);
    const { port } = await listen(https.createServer(own, (_, response) => response.end('{}')));
    const targets = new Set();
    // The tunnel always leads to this test's server, so the machine needs no IPv6 address.
    const proxy = http.createServer().on('connect', ({ url }, socket) => {
      targets.add(url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(connect(port, '127.0.0.1').on('error', () => socket.destroy())).pipe(socket);
    });
    const via = kubeconfigOf(
      { token: 'any' },
      {
        server: `https://[::1]:${port}`,
        'proxy-url': `http://${host}:${(await listen(proxy)).port}`,
        'certificate-authority': undefined,
        'certificate-authority-data': btoa(own.cert),
      },
    );
    expect((await kubectl(via)).failed).toBe(!isTrusted);
    const answer = await clientOf(via)
      .transport.request(VERSION)
      .catch(({ message }) => message);
    expect(answer).toEqual(isTrusted ? {} : expect.stringContaining('does not match'));
    expect([...targets]).toEqual([`[::1]:${port}`]);
  },
);

test("a Secret's kubeconfig needs its server in --allowed-hosts, and not the environment's proxy", async () => {
  const proxy = await forwardProxy();
  setEnv('HTTPS_PROXY', proxy.url);
  const bytes = Buffer.from(
    readFileSync(server.kubeconfig, 'utf8').replace(server.url, `${AWAY.server}\n      tls-server-name: kubernetes`),
  );
  const allowing = (list) => untrustedAccess(bytes, parseAllowedHosts(list), 'Secret a');
  expect(() => allowing('127.0.0.1')).toThrow(/^0\.0\.0\.0:\d+ is not in --allowed-hosts/);
  await clientOf(undefined, allowing('0.0.0.0')).ping();
  expect(proxy.seen).toEqual(['CONNECT']);
});

test('kubectl proxy serves as the server', async () => {
  const proxy = execa(inject('programs').kubectl, ['--kubeconfig', server.kubeconfig, 'proxy', '--port=0'], {
    reject: false,
  });
  onTestFinished(() => void proxy.kill());
  const [line] = await once(createInterface(proxy.stdout), 'line');
  const via = kubeconfigOf({}, { server: `http://${line.split(' ').at(-1)}` });
  expect(await clientOf(via).whoAmI()).toEqual(await kubectlUser(via));
});

test.for([
  ['http://', { token: 'hunter2' }],
  ['http://', plugin()],
  ['', { username: 'me', password: 'hunter2' }],
])('no credentials go over plain HTTP, as with kubectl: %#', async ([scheme, user]) => {
  const { url } = await loopbackServer(({ headers }, response) =>
    response.end(JSON.stringify([headers.authorization])),
  );
  const cluster = {
    server: scheme + new URL(url).host,
    'certificate-authority': undefined,
    'insecure-skip-tls-verify': true,
  };
  const via = kubeconfigOf(user, cluster);
  expect((await kubectl(via)).stdout).toBe('[null]');
  expect([await clientOf(via).transport.request(VERSION), via.runs()]).toEqual([[null], []]);
});

test.for([
  ['a 503 with Retry-After', (response) => refuse(response, 503, 'later', { 'Retry-After': '0' }), 2],
  ['a 503 without it', (response) => refuse(response, 503, 'no'), 1],
  ['a reset', (response) => response.destroy(), 1],
])('after %s, a POST is sent as often as kubectl sends it', async ([_, fail, times]) => {
  const proxy = await ApiProxy.start(server, { hasTls: true });
  const cluster = clientOf(proxy);
  await cluster.ping();
  const posts = () => proxy.requests.filter(({ method }) => method === 'POST').length;
  proxy.intercept = ({ method }, response) => method === 'POST' && posts() === 1 && fail(response);
  const { failed } = await kubectl(proxy, ['auth', 'can-i', 'get', '/version']);
  expect([posts(), failed]).toEqual([times, times === 1]);
  proxy.forget();
  const [{ status }] = await Promise.allSettled([cluster.whoAmI()]);
  expect([posts(), status === 'rejected']).toEqual([times, failed]);
});

test.for([false, true])(
  'a create whose connection is reset makes its object once (it had arrived: %s)',
  async (hadArrived) => {
    const [world, proxy] = [await World.on(server), await ApiProxy.start(server, { hasTls: true })];
    const [cluster, object] = [
      clientOf(proxy),
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', namespace: world.namespace } },
    ];
    await cluster.get(world.ref(object));
    proxy.intercept = (seen, response) => {
      if (seen.method !== 'POST' || proxy.writes.length > 1) return false;
      if (hadArrived) seen.insteadOfAnswer = () => response.destroy();
      return !hadArrived && response.destroy();
    };
    const [{ status }] = await Promise.allSettled([cluster.create(object)]);
    expect([status, proxy.writes.length]).toEqual(hadArrived ? ['rejected', 1] : ['fulfilled', 2]);
    expect(await world.uid(object)).toBeDefined();
  },
);

test('a request through a proxy that never answers ends at its time limit, or when it is aborted', async () => {
  const silent = createNetServer((socket) => socket.resume().unref()).listen(0, '127.0.0.1');
  await once(silent, 'listening');
  onTestFinished(() => void silent.close());
  const config = parse(readFileSync(server.kubeconfig, 'utf8'));
  config.clusters[0].cluster['proxy-url'] = `http://127.0.0.1:${silent.address().port}`;
  const { transport } = clientOf({ kubeconfig: join(scratchFolder({ config: JSON.stringify(config) }), 'config') });
  await expect(transport.request({ method: 'GET', path: '/api', idleMs: 100 })).rejects.toThrow(/through the proxy/);
  await expect(transport.request({ method: 'GET', path: '/api', signal: AbortSignal.timeout(50) })).rejects.toThrow(
    /aborted/,
  );
});

test('a GET is sent again when a kept connection is reset', async () => {
  const proxy = await ApiProxy.start(server, { hasTls: true });
  const cluster = clientOf(proxy);
  await cluster.ping();
  proxy.intercept = (_, response) => proxy.requests.length === 2 && response.destroy();
  await cluster.ping();
  expect(proxy.requests).toHaveLength(3);
});

test('reconcile waits for its own request or a later one, whatever the clocks say', async () => {
  const world = await (await World.on()).reserved();
  const sync = { ...GIT_SYNC, metadata: { name: 'default' }, spec: { url: 'https://git.example/config' } };
  const request = async () => (await world.gitSync()).metadata.annotations[ANNOTATION.requestedAt];
  async function handle(time, message) {
    await world.patch(sync, { metadata: { annotations: { [ANNOTATION.requestedAt]: time } } });
    const ready = { type: 'Ready', status: 'True', reason: 'Synced', observedGeneration: 1, lastTransitionTime: time };
    const status = { observedGeneration: 1, lastHandledRequest: time, conditions: [{ ...ready, message }] };
    await world.patch(sync, { status }, 'status');
  }
  const [ahead, behind] = ['2999-01-01T00:00:00Z', '2001-01-01T00:00:00Z'];
  await world.apply(sync);
  await handle(ahead, 'the pass before');
  const result = world.sluice(['reconcile', '--timeout', '20s']);
  await expect.poll(request).not.toBe(ahead);
  await handle(behind, 'the pass after');
  expect(await result).toMatchObject({ code: 0, stdout: 'GitSync default: the pass after\n' });
  await world.delete(sync);
});
