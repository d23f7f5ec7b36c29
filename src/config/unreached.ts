import type { Finding } from '../api/generated/types.ts';
import { canonicalJson } from '../base/hash.ts';
import { LIMITS } from '../files/limits.ts';
import { ManifestFinder } from '../files/manifests.ts';
import { ifBadInput, LimitError } from '../files/problem.ts';
import { type File, type Folder, type Located, Tree } from '../files/tree.ts';
import { Walker } from '../files/walk.ts';
import { parseYaml } from '../files/yaml/parse.ts';
import { isToolSettings } from './tool-settings.ts';

function unreached(file: string, message: string): Finding {
  return { severity: 'warning', code: 'unreached-file', message, file };
}

export function unusedComponent(file: string): Finding {
  return unreached(file, 'no kustomization includes this Component, so no object in its folder is applied');
}

async function fileAt(tree: Tree, path: string): Promise<File | undefined> {
  const found = await tree.find(path).catch(ifBadInput);
  return found?.entry.kind === 'file' ? found.entry : undefined;
}

/** Comments, layout and line endings are no change, and neither is anything in another tool's settings. */
async function hasChanged(path: string, file: File, old: File | undefined): Promise<boolean> {
  if (file.id !== undefined && file.id === old?.id) return false;
  const [bytes, oldBytes] = [await file.read(LIMITS.fileBytes), await old?.read(LIMITS.fileBytes)];
  if (!bytes) return old === undefined || oldBytes !== undefined;
  if (oldBytes && Buffer.compare(bytes, oldBytes) === 0) return false;
  const [now, before] = [parseYaml(bytes), parseYaml(oldBytes ?? new Uint8Array())];
  const [content, oldContent] = [now, before].map(({ text, documents, problems }) =>
    problems.length > 0 ? text : canonicalJson(documents.map(({ value }) => value)),
  );
  return content !== oldContent && !isToolSettings(path, now);
}

/** A warning for each YAML or JSON file below `start` that differs from the base, and that the read did not reach. */
export async function unreachedChanges(
  tree: Tree,
  start: Located,
  base: Folder,
  isReached: (path: string) => boolean,
): Promise<Finding[]> {
  const files = await new ManifestFinder<never>(new Walker(tree, [])).find(start).catch((error: unknown) => {
    // A kustomization may pick a few files from a repository that is past the limits as a whole.
    if (error instanceof LimitError) return [];
    throw error;
  });
  const [baseTree, findings] = [new Tree(base), [] as Finding[]];
  const message =
    'no kustomization reaches this file, so its change has no effect: list it in one, or name it in .sluiceignore';
  for (const { path, file } of files) {
    if (!isReached(path) && (await hasChanged(path, file, await fileAt(baseTree, path))))
      findings.push(unreached(path, message));
  }
  return findings;
}
