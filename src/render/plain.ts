import type { Unstructured } from '../api/object.ts';
import { mebibytes, messageOf } from '../base/text.ts';
import { refuseErrors } from '../checks/findings.ts';
import { LIMITS } from '../files/limits.ts';
import { isManifest } from '../files/manifests.ts';
import { readObjects } from '../files/objects/read.ts';
import { ReadError } from '../files/problem.ts';
import type { Folder, Located } from '../files/tree.ts';
import { Tree } from '../files/tree.ts';
import type { FoundFile, Selector } from '../files/walk.ts';
import { childrenOf, Walker } from '../files/walk.ts';
import type { YamlFile } from '../files/yaml/parse.ts';
import { parseYaml } from '../files/yaml/parse.ts';

/** Turns one file into objects, or throws an error that names the file. */
export type RenderFile = (path: string, yaml: YamlFile) => Unstructured[];

/** With no `path`, as for a download, an error names only its line. */
export function plainObjects(path: string | undefined, yaml: YamlFile): Unstructured[] {
  const { items, problems } = readObjects(yaml);
  const [problem] = problems;
  if (!problem) return items.map(({ object }) => object);
  const place = path ? [path, problem.line].filter(Boolean).join(':') : problem.line && `line ${problem.line}`;
  const message = place ? `${place}: ${problem.message}` : problem.message;
  throw path ? new Error(message) : new ReadError(problem.code, message);
}

function everyManifest(tree: Tree): Selector<never> {
  const selector: Selector<never> = async ({ path, entry }) => ({
    children: childrenOf(path, await tree.list(entry)).filter(
      (child) => child.entry.kind !== 'file' || isManifest(child.name),
    ),
    next(child, target) {
      if (child.entry.kind === 'folder') return selector;
      if (target.entry.kind === 'folder')
        throw new ReadError('invalid-path', 'is a symlink to a folder: copy its files in');
      return isManifest(child.name) ? selector : undefined;
    },
  });
  return selector;
}

export async function locateIn(root: Folder, subPath = ''): Promise<{ tree: Tree; start: Located }> {
  const tree = new Tree(root, 'what was fetched');
  const start = await tree.find(subPath).catch((error: unknown) => {
    throw new Error(`${subPath} ${messageOf(error)}`);
  });
  if (!start) throw new Error(`${subPath} does not exist`);
  return { tree, start };
}

async function manifestsIn(root: Folder, subPath: string): Promise<FoundFile[]> {
  const { tree, start } = await locateIn(root, subPath);
  const walker = new Walker(tree, [], 'it');
  if (start.entry.kind === 'file' && !isManifest(subPath)) return [];
  const files = await walker.walk(start, everyManifest(walker.tree));
  refuseErrors(walker.findings);
  return files;
}

/** The objects in the YAML and JSON files at or below `subPath`. One bad file fails the whole render. */
export async function renderPlain(
  root: Folder,
  subPath = '',
  renderFile: RenderFile = plainObjects,
): Promise<Unstructured[]> {
  const objects: Unstructured[][] = [];
  let size = 0;
  for (const { file, path: target, link: path = target } of await manifestsIn(root, subPath)) {
    const bytes = await file.read(LIMITS.fileBytes);
    if (!bytes) throw new Error(`${path} is past the limit of ${mebibytes(LIMITS.fileBytes)}`);
    size += bytes.length;
    if (size > LIMITS.totalBytes) throw new Error(`its files are past the limit of ${mebibytes(LIMITS.totalBytes)}`);
    objects.push(renderFile(path, parseYaml(bytes)));
  }
  return objects.flat();
}
