import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { scratchFolder, writeFiles } from './files.ts';
import { makeSshKey } from './git-ssh.ts';
import { needProgram } from './needs.ts';

function signedCommit(repo, files, settings) {
  repo.commit(files, 'signed: grüße');
  repo.git(...settings.flatMap((each) => ['-c', each]), 'commit', '--amend', '--allow-empty', '--no-edit', '-S');
  repo.head = repo.git('rev-parse', 'HEAD');
  return repo.head;
}

export function sshSigner(context) {
  const { path, publicKey } = makeSshKey(context);
  return {
    publicKey,
    commit: (repo, files) => signedCommit(repo, files, ['gpg.format=ssh', `user.signingKey=${path}`]),
  };
}

/** With `isExpired`, the key and its signatures date from 2020, when it was valid for a day. */
export function pgpSigner(context, { isExpired = false, algorithm = 'ed25519' } = {}) {
  const program = needProgram(context, 'gpg');
  const home = scratchFolder();
  onTestFinished(() => void spawnSync('gpgconf', ['--homedir', home, '--kill', 'gpg-agent']));
  const clock = isExpired ? '--faked-system-time 20200101T000000!' : '';
  const wrapper = join(home, 'gpg.sh');
  writeFiles(home, { 'gpg.sh': `#!/bin/sh\nexec ${program} --homedir '${home}' --batch ${clock} "$@"\n` });
  execFileSync('chmod', ['+x', wrapper]);
  const gpg = (args, input) => execFileSync(wrapper, args, { input, encoding: 'utf8', stdio: 'pipe' });
  gpg(['--passphrase', '', '--quick-generate-key', 'test@example.com', algorithm, 'sign', '1d']);
  const fingerprint = /^fpr:+(\w+)/m.exec(gpg(['--with-colons', '--list-keys']))[1];
  return {
    publicKey: gpg(['--armor', '--export']),
    commit: (repo, files) => signedCommit(repo, files, [`gpg.program=${wrapper}`, `user.signingKey=${fingerprint}`]),
    /** Returns the public key with its revocation. */
    revoke() {
      gpg(
        ['--import'],
        readFileSync(join(home, `openpgp-revocs.d/${fingerprint}.rev`), 'utf8').replace(':-----', '-----'),
      );
      return gpg(['--armor', '--export']);
    },
  };
}

/** Replaces the head by a commit with the same signature and another message. */
export function tamper(repo) {
  writeFiles(repo.root, { forged: `${repo.git('cat-file', 'commit', 'HEAD')} and more\n` });
  repo.head = repo.git('hash-object', '-t', 'commit', '-w', join(repo.root, 'forged'));
  repo.git('update-ref', 'HEAD', repo.head);
  return repo.head;
}
