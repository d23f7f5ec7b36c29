import { statSync } from 'node:fs';
import type { Finding } from '../api/generated/types.ts';
import { lazy } from '../base/collections.ts';
import { listSome, messageOf } from '../base/text.ts';
import { isError, sortFindings } from '../checks/findings.ts';
import { error } from '../checks/raised.ts';
import type { Declared } from '../config/declared.ts';
import { type Folder, Tree, withEntries } from '../files/tree.ts';
import type { Outside } from '../preview/report.ts';
import { Draft, isSameFile } from '../promote/draft.ts';
import { configReader } from '../render/config.ts';
import { diskFolder } from '../sources/disk.ts';
import { checkoutAround, commitFiles, ignoredAmong, workingTree } from '../sources/git/checkout.ts';
import { baseCommits } from '../sources/git/history.ts';
import type { LocalRepo } from '../sources/git/local.ts';
import { judge, judgeOthers } from './judge.ts';
import { writeDraft } from './write.ts';

export interface ChangeOptions {
  /** A folder of the checkout, or one outside Git. */
  repo: string;
  namespace: string;
  path?: string;
  commit?: boolean;
  /** Looks up the fleet, in a fleet file or a cluster. */
  askOutside?(): Promise<Outside>;
}

/** The files on disk and the last commit, each ready to be changed. */
export interface Workspace {
  folder: string;
  repo?: LocalRepo;
  onDisk: Draft;
  /** Only with `--commit`. */
  inCommit?: Draft;
  /** The states that a change is compared with. */
  bases: Declared[];
  outside(): Promise<Outside | undefined>;
}

export interface Change<T> {
  /** Makes the change in a draft. With `--commit` it runs on the files on disk, and again on those of the last commit. */
  make(draft: Draft): Promise<T>;
  subject(made: T): string;
}

export interface ChangeReport {
  created: string[];
  edited: string[];
  commit?: string;
  findings: Finding[];
}

type Outcome = 'changed' | 'unchanged' | 'refused';

export function refusal(findings: Finding[]): ChangeReport & { outcome: 'refused' } {
  return { outcome: 'refused', created: [], edited: [], findings: sortFindings(findings) };
}

async function findCheckout({ repo: folder, commit }: ChangeOptions): Promise<LocalRepo | undefined> {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`${folder} is not a folder: check --repo`);
  const checkout = await checkoutAround(folder);
  if (checkout) return checkout.repo;
  if (commit) throw new Error(`${folder} is not in a Git checkout: leave out --commit`);
  return undefined;
}

/** Git keeps no empty folder, so a commit may lack a landscape that is on disk. */
async function withFolder(root: Folder, path: string): Promise<Folder> {
  const isThere = await new Tree(root).find(path).catch(() => true);
  return isThere ? root : withEntries(root, new Map([[path, withEntries(undefined, new Map())]]));
}

async function baseRoots(repo: LocalRepo): Promise<Folder[]> {
  return Promise.all((await baseCommits(repo)).map(async (id) => (await repo.objects.commit(id)).root));
}

async function openWorkspace(repo: LocalRepo | undefined, options: ChangeOptions): Promise<Workspace> {
  const [{ path = '', namespace }, reader] = [options, configReader()];
  const read = (root: Folder, at: string): Promise<Declared> => reader.read(root, { path: at, namespace });
  const draftOn = (root: Folder): Draft => new Draft(root, { path, namespace }, read);
  const onDisk = draftOn(repo ? await workingTree(repo) : diskFolder(options.repo));
  const current = await onDisk.declared();
  const commits = await Promise.all((repo ? await baseRoots(repo) : []).map((root) => withFolder(root, current.path)));
  const committed = commits.map(draftOn);
  const bases: Declared[] = [];
  for (const draft of committed) bases.push(await draft.declared());
  const last = committed.at(-1) ?? draftOn(await withFolder(withEntries(undefined, new Map()), current.path));
  return {
    folder: repo?.folder ?? options.repo,
    repo,
    onDisk,
    inCommit: options.commit ? last : undefined,
    bases: bases.length > 0 ? bases : [current],
    outside: lazy(async () => options.askOutside?.()),
  };
}

export async function inWorkspace<T>(options: ChangeOptions, work: (workspace: Workspace) => Promise<T>): Promise<T> {
  const repo = await findCheckout(options);
  try {
    return await work(await openWorkspace(repo, options));
  } finally {
    await repo?.close();
  }
}

const UNCOMMITTED = 'commit the other changes first, or leave out --commit';

/** Makes the change on the last commit, and finds the errors of the result that the files on disk do not have. */
async function prepareCommit<T>(
  { onDisk, bases, outside }: Workspace,
  draft: Draft,
  change: Change<T>,
): Promise<{ subject: string; errors: Finding[] }> {
  const made = await change.make(draft).catch((cause: unknown) => {
    throw new Error(`in the last commit, ${messageOf(cause)}; ${UNCOMMITTED}`);
  });
  const mixed: string[] = [];
  for (const [path, bytes] of draft.files) if (!isSameFile(await onDisk.read(path), bytes)) mixed.push(path);
  if (mixed.length > 0)
    throw new Error(`the commit would take along other uncommitted changes of ${listSome(mixed)}: ${UNCOMMITTED}`);
  const errors =
    draft.files.size > 0 ? (await judge(bases, await draft.declared(), await outside())).filter(isError) : [];
  const why = error('uncommitted', `the commit would have errors that the files on disk do not: ${UNCOMMITTED}`);
  return { subject: change.subject(made), errors: errors.length > 0 ? [...errors, why] : [] };
}

/** Writes a change and perhaps commits it, unless the preview of the files or of the commit would have errors. */
export async function applyChange<T>(
  workspace: Workspace,
  change: Change<T>,
): Promise<ChangeReport & { outcome: Outcome; made: T }> {
  const { folder, repo, onDisk, inCommit, bases, outside } = workspace;
  const made = await change.make(onDisk);
  const head = await onDisk.declared();
  const findings =
    onDisk.files.size > 0
      ? [...(await judge(bases, head, await outside())), ...(await judgeOthers(onDisk, head.path))]
      : head.errors;
  if (findings.some(isError)) return { ...refusal(findings), made };
  const created = [...onDisk.created];
  const ignored = repo ? await ignoredAmong(repo, created) : [];
  if (ignored.length > 0)
    throw new Error(`Git ignores ${listSome(ignored)}, so no commit would have it: change .gitignore`);
  const { subject = '', errors = [] } = inCommit ? await prepareCommit(workspace, inCommit, change) : {};
  if (errors.length > 0) return { ...refusal(errors), made };

  const committed = [...(inCommit?.files.keys() ?? [])];
  const commit = await writeDraft(folder, onDisk, async () =>
    repo && committed.length > 0 ? commitFiles(repo, committed, subject) : undefined,
  );
  const edited = [...onDisk.files.keys()].filter((path) => !onDisk.created.has(path));
  return {
    outcome: onDisk.files.size > 0 || commit ? 'changed' : 'unchanged',
    made,
    created,
    edited,
    commit,
    findings,
  };
}
