import type { GitRef } from '../../api/generated/types.ts';
import { mebibytes } from '../../base/text.ts';
import { guardHost, HostRefused } from '../../net/host-guard.ts';
import { parseGitAddress } from './address.ts';
import { MAX_DOWNLOAD_BYTES, Mirror, measure } from './mirror.ts';
import type { Commit } from './objects.ts';
import { GitError } from './program.ts';
import { expandId, type GitAccess, type GitSource, isShortId, type RemoteRef, resolveRef } from './source.ts';
import { type SshGit, withSsh } from './ssh-session.ts';

// Git must not unpack objects or run background maintenance, so that the mirror's files change only during a fetch.
const SETTINGS = ['gc.auto=0', 'maintenance.auto=false', 'fetch.unpackLimit=1'].flatMap((each) => ['-c', each]);
const SIZE_CHECK_MS = 250;

/** Git has no limit of its own for a download, so the folder is watched while `work` fills it. */
async function withSizeLimit<T>(
  folder: string,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const limit = (await measure(folder)).bytes + MAX_DOWNLOAD_BYTES;
  const full = new AbortController();
  const timer = setInterval(async () => {
    if ((await measure(folder)).bytes > limit)
      full.abort(new Error(`the download is past the limit of ${mebibytes(MAX_DOWNLOAD_BYTES)}`));
  }, SIZE_CHECK_MS);
  return work(AbortSignal.any([signal, full.signal])).finally(() => clearInterval(timer));
}

/** Checks the host against the policy. A name that does not resolve passes, and ssh then reports it. */
function checkHost(url: string, { hosts, secret }: GitAccess, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const { host, port = 22 } = parseGitAddress(url);
    const lookup = guardHost(hosts, host, port);
    // Without a Secret the name may be an alias in the user's SSH config, so it is not resolved here.
    if (!secret) return resolve();
    signal.addEventListener('abort', () => reject(signal.reason));
    lookup(host, { all: true }, (error) => (error instanceof HostRefused ? reject(error) : resolve()));
  });
}

/** A repository over SSH, through the `git` and `ssh` programs. */
export class SshRepo implements GitSource {
  private readonly mirror = new Mirror();

  constructor(private readonly url: string) {}

  fetch(ref: GitRef, signal: AbortSignal, access: GitAccess): Promise<Commit> {
    return withSsh(access, signal, async (git) => {
      await checkHost(this.url, access, signal);
      const target = ref.commit ? { id: ref.commit } : await this.resolve(ref, git, signal);
      const download = async (gitdir: string): Promise<string> => {
        const id = await withSizeLimit(gitdir, signal, (stop) =>
          this.download((args) => git([`--git-dir=${gitdir}`, ...SETTINGS, ...args], stop), target),
        );
        return isShortId(id) ? expandId(gitdir, id) : id;
      };
      return { ...(await this.mirror.get(target.id, download, signal)), ref: target.name };
    });
  }

  close(): Promise<void> {
    return this.mirror.close();
  }

  private async resolve(ref: GitRef, git: SshGit, signal: AbortSignal): Promise<RemoteRef> {
    const listing = await git(['ls-remote', '--symref', '--', this.url], signal);
    // An annotated tag is listed again, as NAME^{} with its commit, and the later line wins.
    const ids = new Map(Array.from(listing.matchAll(/^(\w+)\t([^\s^]+)/gm), ([, id = '', name = '']) => [name, id]));
    return resolveRef(ref, ids, /^ref: (\S+)\tHEAD$/m.exec(listing)?.[1]);
  }

  private async download(git: (args: string[]) => Promise<string>, { id, name }: RemoteRef): Promise<string> {
    const fetch = ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules'];
    try {
      await git([...fetch, '--depth=1', '--', this.url, `+${name ?? id}:refs/sluice/head`]);
    } catch (error) {
      if (name || !(error instanceof GitError)) throw error;
      // A server with the older protocol gives out a commit only as part of a ref's history.
      await git([
        ...fetch,
        '--depth=2147483647',
        '--',
        this.url,
        '+refs/heads/*:refs/heads/*',
        '+refs/tags/*:refs/tags/*',
      ]);
    }
    // The ref may have moved since it was listed.
    return name ? git(['rev-parse', '--verify', 'refs/sluice/head^{commit}']) : id;
  }
}
