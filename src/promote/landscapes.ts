import { filesReached } from '../config/reach.ts';
import { kustomizationIn } from '../files/manifests.ts';
import { FileCache } from '../files/objects/parsed-file.ts';
import { type Folder, isWithin, joinPath, Tree } from '../files/tree.ts';
import type { Draft } from './draft.ts';
import { folderOf } from './paths.ts';

/** The paths of the files by which one folder of a repository can include another's files. */
interface Includers {
  kustomizations: string[];
  symlinks: string[];
}

export async function includersIn(root: Folder, tree = new Tree(root)): Promise<Includers> {
  const found: Includers = { kustomizations: [], symlinks: [] };
  async function visit(folder: string, entry: Folder): Promise<void> {
    // A folder with two of them is an error only for the landscapes that read it.
    const name = await kustomizationIn(tree, entry).catch(() => undefined);
    if (name) found.kustomizations.push(joinPath(folder, name));
    for (const [child, inner] of await tree.list(entry)) {
      if (inner.kind === 'symlink') found.symlinks.push(joinPath(folder, child));
      if (inner.kind === 'folder' && !child.startsWith('.')) await visit(joinPath(folder, child), inner);
    }
  }
  await visit('', root);
  return found;
}

/** Nothing marks the top of a landscape that has no kustomization, so take it to lie as deep as the known one. */
function landscapeAround(symlink: string, known: string): string {
  return folderOf(symlink).split('/').slice(0, known.split('/').length).join('/');
}

interface OtherLandscape {
  path: string;
  /** Only a symlink suggests that the folder is a landscape. */
  isGuessed: boolean;
}

/** The landscapes that read a changed file, apart from the draft's own. A base is judged in those that include it. */
export async function otherLandscapes(draft: Draft, landscape: string): Promise<OtherLandscape[]> {
  if (landscape === '') return [];
  const { root } = draft;
  const [tree, cache] = [new Tree(root), new FileCache()];
  const { kustomizations, symlinks } = await includersIn(root, tree);
  const overlays = kustomizations.map(folderOf);
  const plain = symlinks
    .filter((link) => !overlays.some((folder) => isWithin(link, folder)))
    .map((link) => landscapeAround(link, landscape))
    .filter((folder) => folder === landscape || !isWithin(landscape, folder));
  const reaches = new Map<string, Set<string>>();
  for (const folder of new Set([...plain, ...overlays])) reaches.set(folder, await filesReached(tree, cache, folder));
  const isIncluded = (file: string): boolean =>
    [...reaches].some(([folder, files]) => folder !== folderOf(file) && files.has(file));
  const bases = new Set(kustomizations.filter(isIncluded).map(folderOf));
  return [...reaches]
    .filter(([folder]) => !isWithin(folder, landscape) && !bases.has(folder))
    .filter(([, files]) => [...draft.files.keys()].some((path) => files.has(path)))
    .map(([path]) => ({ path, isGuessed: !overlays.includes(path) }));
}
