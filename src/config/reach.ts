import type { FileCache } from '../files/objects/parsed-file.ts';
import { ifBadInput } from '../files/problem.ts';
import type { Tree } from '../files/tree.ts';
import { Inputs } from './kustomize/inputs.ts';
import { SourceFinder } from './kustomize/walk.ts';
import { leavesOf } from './load.ts';

/**
 * The real paths of the files that a read of this folder takes in, apart from payloads. It runs no kustomize. What is
 * behind a bad path or past a limit is left out: a read of the folder reports that.
 */
export async function filesReached(tree: Tree, cache: FileCache, path: string): Promise<Set<string>> {
  const [finder, inputs] = [new SourceFinder(tree, cache, [], new WeakMap()), new Inputs(tree, cache)];
  const start = await tree.find(path).catch(ifBadInput);
  const leaves = leavesOf((start && (await finder.sourcesAt(start).catch(ifBadInput))) ?? []);
  for (const leaf of leaves) if (leaf.kind === 'build') await inputs.addFolder(leaf.folder).catch(ifBadInput);
  const files = leaves.filter(({ kind }) => kind === 'file').map((leaf) => leaf.path);
  return new Set([...finder.kustomizations, ...files, ...inputs.reached]);
}
