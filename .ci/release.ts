// Runs Sluice as users get it: from the Dockerfile's steps, from `npm pack`, and from the committed HEAD by Git URL.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { CONFIG_MAP } from '../src/api/builtin.ts';
import { type ApiServer, connect } from '../src/sandbox/api-server.ts';
import { findPrograms } from '../src/sandbox/programs.ts';
import { Sandbox } from '../src/sandbox/sandbox.ts';
import { followDockerfile } from './dockerfile.ts';

const PROJECT = resolve(import.meta.dirname, '..');
const TIMEOUT_MS = 300_000;
const [node24Folder] = process.argv.slice(2);
assert(node24Folder, "name the folder of Node 24's node and npm");

/** Without what `npm run` adds, so that nothing can be borrowed from the checkout. */
function environment(...first: string[]): NodeJS.ProcessEnv {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => !folder.endsWith('node_modules/.bin'));
  const kept = Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name),
  );
  return { ...Object.fromEntries(kept), PATH: [...first, ...folders].join(delimiter), NO_COLOR: '1' };
}

const [ownNode, node24] = [environment(), environment(resolve(node24Folder))];
const scratch = await mkdtemp(join(tmpdir(), 'sluice-release-'));
const repo = join(scratch, 'repo');

async function run(env: NodeJS.ProcessEnv, cwd: string, program: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(program, args, { cwd, env, timeout: TIMEOUT_MS })).stdout;
}

async function makeRepo(): Promise<void> {
  await mkdir(repo);
  await writeFile(join(repo, 'hello.json'), JSON.stringify({ ...CONFIG_MAP, metadata: { name: 'hello' } }));
  const author = ['-c', 'user.name=CI', '-c', 'user.email=ci@example.com'];
  for (const args of [['init'], ['add', '.'], ['commit', '--no-gpg-sign', '-m', 'Say hello']])
    await run(ownNode, repo, 'git', ...author, ...args);
}

async function assertSynced(server: ApiServer, namespace: string): Promise<void> {
  const cluster = connect(server);
  const hello = await cluster.get({ ...CONFIG_MAP, namespace, name: 'hello' }).finally(() => cluster.close());
  assert(hello, `${namespace}: the commit was not applied`);
}

async function checkPackage(name: string, source: string, env: NodeJS.ProcessEnv, server: ApiServer): Promise<void> {
  const folder = join(scratch, name);
  await mkdir(folder);
  await writeFile(join(folder, 'package.json'), '{}');
  await run(env, folder, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', source);
  const notices = await readFile(join(folder, 'node_modules/sluice-gitops/dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
  assert.match(notices, /^execa /m);
  assert(
    !(await readdir(join(folder, 'node_modules'))).includes('vitest'),
    `${name}: a development tool was installed`,
  );
  const sluice = join(folder, 'node_modules/.bin/sluice');
  await run(env, folder, sluice, 'sync', '--repo', repo, '--kubeconfig', server.kubeconfig, '--namespace', name);
  await assertSynced(server, name);
  assert.match(await run(env, folder, sluice, 'demo'), /^Done in/m);
  console.log(`${name}: sync and demo work on Node ${(await run(env, folder, 'node', '--version')).trim()}`);
}

async function checkTarball(server: ApiServer): Promise<void> {
  const output = await run(ownNode, PROJECT, 'npm', 'pack', '--silent', '--pack-destination', scratch);
  await checkPackage('tarball', join(scratch, output.trim()), ownNode, server);
}

async function checkImage(server: ApiServer): Promise<void> {
  const shell = (command: string, cwd: string): Promise<string> => run(node24, cwd, 'sh', '-c', command);
  const { root, workdir, entrypoint, cmd } = await followDockerfile(PROJECT, join(scratch, 'image'), shell);
  const [cwd, [program = '', ...args]] = [join(root, workdir), [...entrypoint, ...cmd]];
  await run(node24, cwd, 'node', '--input-type=module', '--eval', "import 'openpgp'");
  const settings = { SLUICE_NAMESPACE: 'image', SLUICE_LISTEN: '127.0.0.1:0', SLUICE_LEADER_ELECT: 'true' };
  const env = { ...node24, ...settings, SLUICE_REPO: repo, SLUICE_KUBECONFIG: server.kubeconfig };
  const agent = spawn(program, args, { cwd, env, stdio: ['ignore', 'inherit', 'pipe'], timeout: TIMEOUT_MS });
  const [closed, lines] = [once(agent, 'close'), [] as string[]];
  for await (const line of createInterface(agent.stderr)) {
    lines.push(line);
    if (line.includes('"msg":"synced"') && !agent.killed) agent.kill('SIGTERM');
  }
  assert.equal((await closed)[0], 0, lines.join('\n'));
  await assertSynced(server, 'image');
  console.log("image: the Dockerfile's steps build an agent that syncs, and stops on SIGTERM");
}

const sandbox = await Sandbox.start(await findPrograms({ env: process.env, say: console.error }));
try {
  assert.match(await run(node24, scratch, 'node', '--version'), /^v24\./);
  const [server] = await Promise.all([sandbox.addCluster('release'), makeRepo()]);
  const fromGit = (): Promise<void> => checkPackage('git', `git+${pathToFileURL(PROJECT)}`, node24, server);
  // Two at a time, since each demo starts five API servers.
  const results = await Promise.allSettled([checkTarball(server), checkImage(server).then(fromGit)]);
  for (const result of results) if (result.status === 'rejected') throw result.reason;
} finally {
  await sandbox.stop();
  await rm(scratch, { recursive: true, force: true });
}
