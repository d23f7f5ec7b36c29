import type { GitRef, GitSyncSpec } from '../../api/generated/types.ts';

/** What a body says was pushed. Whatever it leaves out could be anything. */
export interface Push {
  /** The repository's names and addresses. */
  repositories: string[];
  ref?: string;
}

const REPOSITORY_FIELDS = ['full_name', 'path_with_namespace', 'clone_url', 'ssh_url', 'git_http_url', 'git_ssh_url'];

export function readPush(body: string): Push {
  try {
    // A form holds the JSON in its field `payload`.
    const { ref, repository, project } = JSON.parse(
      body.trimStart().startsWith('{') ? body : (new URLSearchParams(body).get('payload') ?? ''),
    );
    return {
      repositories: REPOSITORY_FIELDS.flatMap((field) => [repository?.[field], project?.[field]]).filter(
        (value) => typeof value === 'string' && value !== '',
      ),
      ref: typeof ref === 'string' && ref !== '' ? ref : undefined,
    };
  } catch {
    return { repositories: [] };
  }
}

/** Only the last part of the path: a mirror has another host, and often another owner or a prefix. */
function repositoryName(address: string): string | undefined {
  const parts = address.trim().toLowerCase().split(/[?#]/)[0]?.split(/[/:]/);
  return parts
    ?.map((part) => part.replace(/\.git$/, ''))
    .filter(Boolean)
    .at(-1);
}

function shortRef(ref: string): string {
  return ref.replace(/^(refs\/)?(heads|tags)\//, '');
}

function couldMove({ branch, tag, semver, commit }: GitRef, pushed: string): boolean {
  // Any push may bring a commit that was missing so far.
  if (commit) return true;
  if (semver) return !pushed.startsWith('refs/heads/');
  const name = branch ?? tag ?? 'HEAD';
  return name === 'HEAD' ? !pushed.startsWith('refs/tags/') : shortRef(name) === shortRef(pushed);
}

/** Errs towards yes: a needless pass is harmless, and a missed one is not. */
export function couldAffect({ repositories, ref }: Push, spec: GitSyncSpec): boolean {
  const isSameRepository =
    repositories.length === 0 || repositories.map(repositoryName).includes(repositoryName(spec.url));
  return isSameRepository && (ref === undefined || couldMove(spec.ref ?? {}, ref));
}
