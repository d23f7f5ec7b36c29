import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Finding } from '../api/generated/types.ts';
import { messageOf } from '../base/text.ts';
import { isError, sortFindings } from '../checks/findings.ts';
import type { Declared } from '../config/declared.ts';
import { type Folder, withEntries } from '../files/tree.ts';
import type { Outside } from '../preview/report.ts';
import { editRelease } from '../promote/edit.ts';
import { findRelease, planPromotion, versionAt, versionToPromote } from '../promote/plan.ts';
import { verifyEdit } from '../promote/verify.ts';
import { describeChange } from '../release/channels.ts';
import { direction } from '../release/version.ts';
import { configReader } from '../render/config.ts';
import { diskFolder } from '../sources/disk.ts';
import { checkoutAround, commitFile, workingTree } from '../sources/git/checkout.ts';
import { baseCommits } from '../sources/git/history.ts';
import type { LocalRepo } from '../sources/git/local.ts';
import { previewChange } from './preview.ts';

export interface PromoteOptions {
  /** A folder of the checkout, or one outside Git. */
  repo: string;
  namespace: string;
  to: string;
  from?: string;
  version?: string;
  path?: string;
  fromPath?: string;
  rollback?: boolean;
  commit?: boolean;
  /** Looks up the fleet, in a fleet file or a cluster. */
  askOutside?(): Promise<Outside>;
}

export interface PromoteResult {
  outcome: 'promoted' | 'unchanged' | 'refused';
  module: string;
  channel: string;
  from?: string;
  to?: string;
  file?: string;
  consent?: string;
  commit?: string;
  findings: Finding[];
}

async function findCheckout({ repo: folder, commit }: PromoteOptions): Promise<LocalRepo | undefined> {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`${folder} is not a folder: check --repo`);
  const checkout = await checkoutAround(folder);
  if (checkout) return checkout.repo;
  if (commit) throw new Error(`${folder} is not in a Git checkout: leave out --commit`);
  return undefined;
}

export function subjectOf(module: string, channel: string, from?: string, to = ''): string {
  return describeChange({ module, channel, type: from ? direction(from, to) : 'added', from, to });
}

async function committedStates(repo: LocalRepo, read: (root: Folder) => Promise<Declared>): Promise<Declared[]> {
  const states: Declared[] = [];
  for (const id of await baseCommits(repo)) states.push(await read((await repo.objects.commit(id)).root));
  return states;
}

async function promoteIn(repo: LocalRepo | undefined, options: PromoteOptions, module: string): Promise<PromoteResult> {
  const { to: channel, path = '', fromPath = path, namespace } = options;
  const reader = configReader();
  const read = (root: Folder, at = path): Promise<Declared> => reader.read(root, { path: at, namespace });
  const root = repo ? await workingTree(repo) : diskFolder(options.repo);
  const source = await read(root, fromPath);
  const current = fromPath === path ? source : await read(root);
  const unreadable = sortFindings([...source.errors, ...current.errors]);
  if (unreadable.length > 0) return { outcome: 'refused', module, channel, findings: unreadable };

  const release = findRelease(current, module, namespace, path);
  const version =
    options.version ?? versionToPromote(findRelease(source, module, namespace, fromPath), options.from ?? channel);
  const target = { release, channel, version };
  const move = { module, channel, from: versionAt(current, target), to: version, file: release.file };
  const committed = repo ? await committedStates(repo, read) : [];
  const bases = committed.length > 0 ? committed : [current];
  const promotion = planPromotion(target, bases, options.rollback === true);
  if (!promotion) return { outcome: 'unchanged', ...move, findings: [] };

  const file = join(repo?.folder ?? options.repo, release.file);
  const original = readFileSync(file);
  const bytes = editRelease(original, promotion);
  const edited = await read(withEntries(root, new Map([[release.file, { kind: 'file', read: async () => bytes }]])));
  if (edited.errors.length === 0) verifyEdit(current, edited, promotion);
  const fleet = await options.askOutside?.();
  const findings = sortFindings(
    (
      await Promise.all(
        bases.map((base) => previewChange({ commit: null, declared: base }, { commit: null, declared: edited }, fleet)),
      )
    ).flatMap(({ report }) => report.findings),
  );
  if (findings.some(isError)) return { outcome: 'refused', ...move, findings };

  writeFileSync(file, bytes);
  const consent = promotion.consents.filter((entry) => entry.startsWith(`${channel}=`)).join(',') || undefined;
  const result: PromoteResult = { outcome: 'promoted', ...move, consent, findings };
  if (!repo || !options.commit) return result;
  const subject = subjectOf(module, channel, versionAt(bases.at(-1) ?? current, target), version);
  const commit = await commitFile(repo, release.file, subject).catch((error: unknown) => {
    writeFileSync(file, original);
    throw new Error(`cannot commit ${release.file}, so it is left as it was: ${messageOf(error)}`);
  });
  return { ...result, commit };
}

/** Edits one channel of a module's release, unless the preview of that edit has errors. */
export async function promote(options: PromoteOptions, module: string): Promise<PromoteResult> {
  if (options.version === '' || (options.version ?? options.from ?? options.fromPath) === undefined)
    throw new Error('say what to promote, with --from CHANNEL, --from-path PATH or --version VERSION');
  const repo = await findCheckout(options);
  return promoteIn(repo, options, module).finally(() => repo?.close());
}
