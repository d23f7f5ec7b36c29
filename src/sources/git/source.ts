import type { GitRef } from '../../api/generated/types.ts';
import type { Commit } from './objects.ts';

/** A repository that sync follows. */
export interface GitSource {
  /** The commit that the ref names now. Its tree can be read until the next call. */
  fetch(ref: GitRef, signal: AbortSignal): Promise<Commit>;
  close(): Promise<void>;
}

/** The meaning of `--ref`. */
export function parseRef(text: string | undefined): GitRef {
  if (!text || text === 'HEAD') return {};
  if (/^[0-9a-f]{40}$/.test(text)) return { commit: text };
  if (text.startsWith('refs/tags/')) return { tag: text.slice('refs/tags/'.length) };
  return { branch: text.replace(/^refs\/heads\//, '') };
}

/** The commit that a ref names, given the remote's refs with annotated tags peeled. */
export function resolveRef({ branch, tag, commit }: GitRef, refs: ReadonlyMap<string, string>): string {
  const candidates = branch ? [`refs/heads/${branch}`, `refs/tags/${branch}`] : [tag ? `refs/tags/${tag}` : 'HEAD'];
  const id = commit ?? candidates.map((name) => refs.get(name)).find(Boolean);
  if (id) return id;
  if (branch) throw new Error(`it has no branch or tag "${branch}"`);
  throw new Error(tag ? `it has no tag "${tag}"` : 'it has no default branch: push a commit, or name a branch');
}
