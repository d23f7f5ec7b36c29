import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { scratchFolder, writeFiles } from './files.ts';
import { listen } from './git-tls.ts';
import { needProgram } from './needs.ts';

export function makeSshKey(context, passphrase = '') {
  const path = join(scratchFolder(), 'key');
  execFileSync(needProgram(context, 'ssh-keygen'), ['-q', '-t', 'ed25519', '-N', passphrase, '-C', 'test', '-f', path]);
  return { path, privateKey: readFileSync(path, 'utf8'), publicKey: readFileSync(`${path}.pub`, 'utf8') };
}

/** Serves a Repo through a real sshd, one for each connection. `secret` holds the values that get in. */
export async function serveSsh(context, repo, { protocol = 2 } = {}) {
  needProgram(context, 'ssh');
  const sshd = needProgram(context, 'sshd');
  const [host, user] = [makeSshKey(context), makeSshKey(context)];
  const folder = scratchFolder({ trace: '' });
  // Run by root, sshd wants the empty folder that its service would have made.
  if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });
  const config = [
    `HostKey ${host.path}`,
    `AuthorizedKeysFile ${user.path}.pub`,
    'StrictModes no',
    'UsePAM no',
    'PasswordAuthentication no',
    'KbdInteractiveAuthentication no',
    'DisableForwarding yes',
    'KexAlgorithms curve25519-sha256',
    `SetEnv GIT_TRACE=${folder}/trace HOME=${folder} GIT_PROTOCOL=version=${protocol}`,
  ];
  writeFiles(folder, { config: config.join('\n') });
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    const child = spawn(sshd, ['-i', '-f', join(folder, 'config'), '-E', join(folder, 'log')], {
      stdio: [socket, socket, 'ignore'],
    });
    socket.destroy();
    children.push(child);
  });
  const children = [];
  onTestFinished(() => {
    for (const child of children) child.kill();
  });
  const { port } = await listen(server);
  const { username } = userInfo();
  return {
    port,
    url: `ssh://${username}@127.0.0.1:${port}${repo.folder}`,
    /** Git reads a port in this form only between brackets. */
    scpUrl: `${username}@[127.0.0.1:${port}]:${repo.folder}`,
    keyPath: user.path,
    secret: { identity: user.privateKey, known_hosts: `[127.0.0.1]:${port} ${host.publicKey}` },
    packsSent: () => readFileSync(join(folder, 'trace'), 'utf8').split('built-in: git pack-objects').length - 1,
  };
}
