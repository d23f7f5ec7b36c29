import { parse, Range, validRange } from 'semver';
import type { GitRef } from '../../api/generated/types.ts';
import type { HostPolicy } from '../../net/hosts.ts';
import type { SecretValues } from './credentials.ts';
import type { Commit } from './objects.ts';
import { git, orNothing } from './program.ts';

/** The credentials and host policy for one fetch. */
export interface GitAccess {
  hosts: HostPolicy;
  secret?: SecretValues;
  /** If there is no Secret, use the SSH set-up of the person who runs the command. */
  isInteractive?: boolean;
}

export interface WantedRef extends GitRef {
  /** Chooses among the names of the repository's tags. */
  pickTag?(tags: string[]): string;
}

/** A repository that sync follows. */
export interface GitSource {
  /** The commit that the ref names now. Its tree can be read until the next call. */
  fetch(ref: GitRef, signal: AbortSignal, access: GitAccess): Promise<Commit>;
  close(): Promise<void>;
}

/** The meaning of `--ref`. */
export function parseRef(text: string | undefined): GitRef {
  if (!text || text === 'HEAD') return {};
  if (/^[0-9a-f]{40}$/.test(text)) return { commit: text };
  if (text.startsWith('semver:')) return { semver: checkedRange(text.slice('semver:'.length)) };
  if (text.startsWith('refs/tags/')) return { tag: text.slice('refs/tags/'.length) };
  return { branch: text.replace(/^refs\/heads\//, '') };
}

function checkedRange(range: string): string {
  if (range.trim() && validRange(range)) return range;
  throw new Error(`"${range}" is not a semver range: write one such as ">=1.2.0 <2.0.0" or "1.x"`);
}

/** The full name of the tag with the highest version in the range. */
export function highestTag(range: string, refNames: Iterable<string>): string {
  const wanted = new Range(checkedRange(range));
  const [highest] = [...refNames]
    .filter((name) => name.startsWith('refs/tags/'))
    .sort()
    .flatMap((name) => {
      const version = parse(name.slice('refs/tags/'.length));
      return version && wanted.test(version) ? [{ name, version }] : [];
    })
    .sort((a, b) => b.version.compare(a.version) || b.version.compareBuild(a.version));
  if (!highest) throw new Error(`it has no tag in the range "${range}"`);
  return highest.name;
}

/** A commit, and the name by which the remote offers it. */
export interface RemoteRef {
  id: string;
  name?: string;
}

export const NO_DEFAULT_BRANCH = 'it has no default branch: push a commit, or name a branch';

/** The commit that a ref names, given the remote's refs with annotated tags peeled, and the branch that HEAD names. */
export function resolveRef(
  { branch, semver, pickTag, ...rest }: WantedRef,
  refs: ReadonlyMap<string, string>,
  head = 'HEAD',
): RemoteRef {
  const [anyId] = refs.values();
  if (anyId?.length === 64) throw new Error('its object ids are SHA-256, and Sluice fetches only SHA-1 repositories');
  const tag = pickTag?.([...refs.keys()].flatMap((name) => /^refs\/tags\/(.*)/.exec(name)?.[1] ?? [])) ?? rest.tag;
  const tagRef = semver ? highestTag(semver, refs.keys()) : tag && `refs/tags/${tag}`;
  const names = tagRef ? [tagRef] : [head, 'HEAD'];
  for (const name of branch ? [`refs/heads/${branch}`, `refs/tags/${branch}`] : names) {
    const id = refs.get(name);
    if (id) return { id, name };
  }
  // As in Git, a branch or tag wins over a commit whose id starts with the same text.
  if (branch && isShortId(branch)) return { id: branch.toLowerCase() };
  if (branch) throw new Error(`it has no branch or tag "${branch}"`);
  throw new Error(tag ? `it has no tag "${tag}"` : NO_DEFAULT_BRANCH);
}

/** No server expands a short commit id, so the commit must be looked for in the whole history. */
export function isShortId(text: string): boolean {
  return /^[0-9a-f]{7,39}$/i.test(text);
}

/** The full id of the one commit in a downloaded history whose id starts with `short`. */
export async function expandId(gitdir: string, short: string): Promise<string> {
  const id = await git(gitdir, ['--git-dir=.', 'rev-parse', '--verify', `${short}^{commit}`]).catch(orNothing);
  if (id) return id;
  throw new Error(`it has no branch or tag "${short}", nor exactly one commit whose id starts so`);
}
