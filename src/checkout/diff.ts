import type { ReadOptions } from '../config/accept.ts';
import type { Declared } from '../config/declared.ts';
import type { Preview } from '../preview/model.ts';
import type { Outside } from '../preview/report.ts';
import { configReader } from '../render/config.ts';
import { defaultBase, mergeBase, openCheckout, requireCommit, workingTree } from '../sources/git/checkout.ts';
import type { LocalRepo } from '../sources/git/local.ts';
import type { ProposedChange } from '../sync/dry-run/change.ts';
import type { FetchOptions } from './contents.ts';
import { previewChange } from './preview.ts';

export interface DiffOptions extends FetchOptions {
  /** A folder of the checkout. */
  repo: string;
  path?: string[];
  namespace: string;
  targetNamespace?: string;
  /** The name of the GitSync that would apply the change. */
  name?: string;
  forceSemver?: boolean;
  /** By default the remote's default branch. */
  base?: string;
  /** By default the working tree. */
  head?: string;
  /** Looks up what the repository cannot tell, in a fleet file or a cluster. */
  askOutside?(change: ProposedChange): Promise<Outside>;
}

async function previewIn(repo: LocalRepo, path: string, options: DiffOptions): Promise<Preview> {
  const { namespace, targetNamespace, name, forceSemver, base, head } = options;
  const headId = await requireCommit(repo, head ?? 'HEAD');
  const baseId = await mergeBase(repo, base ?? (await defaultBase(repo)), headId, head);
  const reader = configReader();
  const readCommit = async (id: string): Promise<Declared> =>
    reader.read((await repo.objects.commit(id)).root, { path, namespace, targetNamespace, isBase: true });
  // The head is read first, so that only the base's files that differ need reading.
  const tree = head ? (await repo.objects.commit(headId)).root : await workingTree(repo);
  const after = await reader.read(tree, {
    path,
    namespace,
    targetNamespace,
    base: (await repo.objects.commit(baseId)).root,
  });
  const before = await readCommit(baseId);
  const readFolder = (other: ReadOptions): Promise<Declared> => configReader().read(tree, other);
  const change = { repo, baseId, headId, base: before, head: after, readCommit, readFolder };
  const outside = await options.askOutside?.(change);
  return previewChange(
    { commit: baseId, declared: before },
    { commit: head ? headId : null, declared: after },
    { ...outside, forceSemver, sync: { namespace, name } },
    options,
  );
}

/** Compares the head with its merge base, as a pull request would. Each path gets a preview. */
export async function previewCheckout(options: DiffOptions): Promise<Preview[]> {
  const [{ repo }, previews] = [await openCheckout(options.repo), [] as Preview[]];
  try {
    for (const path of options.path ?? ['']) previews.push(await previewIn(repo, path, options));
    return previews;
  } finally {
    await repo.close();
  }
}
