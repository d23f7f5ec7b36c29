import { posix } from 'node:path';
import { isMap, isScalar, isSeq, LineCounter, type ParsedNode, type YAMLSeq } from 'yaml';
import { isRecord } from '../base/fields.ts';
import { isWithin, joinPath } from '../files/tree.ts';
import { parseYaml } from '../files/yaml/parse.ts';
import { syntaxTrees } from '../files/yaml/syntax.ts';
import { toText } from '../files/yaml/text.ts';
import { addText, setField } from './collections.ts';
import type { Draft } from './draft.ts';
import { includersIn } from './landscapes.ts';
import { fieldOf } from './layout.ts';
import { folderOf, type Renaming, renamed } from './paths.ts';
import { type Splice, spliceBytes } from './splice.ts';
import { asNeighbour, fileLike, styleOf } from './written.ts';

interface Kustomization {
  file: string;
  folder: string;
  /** The files and folders that it includes, from the root of the repository. */
  lists: string[];
}

const LISTS = ['resources', 'bases', 'components'];
/** What a kustomization says of all its resources alike. */
const COMMON_FIELDS = ['apiVersion', 'kind', 'namespace', 'labels', 'commonLabels', 'commonAnnotations'];

function fieldsOf(bytes: Uint8Array | undefined): Record<string, unknown> {
  const value = bytes && parseYaml(bytes).documents[0]?.value;
  return isRecord(value) ? value : {};
}

async function kustomizationsIn(draft: Draft): Promise<Kustomization[]> {
  const found: Kustomization[] = [];
  for (const file of (await includersIn(draft.root)).kustomizations) {
    const [folder, fields] = [folderOf(file), fieldsOf(await draft.read(file))];
    const entries = LISTS.flatMap((list) => fields[list] ?? []).map(String);
    found.push({ file, folder, lists: entries.map((path) => posix.join(folder, path).replace(/\/$/, '')) });
  }
  return found;
}

/** Those at which a walk from the landscape's folder stops. */
function outermost(all: Kustomization[], landscape: string): Kustomization[] {
  const inside = all.filter(({ folder }) => isWithin(folder, landscape));
  return inside.filter((one) => !inside.some((other) => other !== one && isWithin(one.folder, other.folder)));
}

function reachedFrom(all: Kustomization[], landscape: string): Kustomization[] {
  const reached = new Set(outermost(all, landscape));
  for (const { lists } of reached) for (const one of all) if (lists.includes(one.folder)) reached.add(one);
  return [...reached];
}

function sharedFolders(a: string, b: string): number {
  const [left = [], right = []] = [a, b].map((path) => posix.normalize(path).split('/'));
  return left.findIndex((name, index) => name !== right[index]);
}

/** The last of the entries that lie closest to a path. */
function closestEntry(list: YAMLSeq.Parsed, path: string): ParsedNode | undefined {
  const closeness = (item: ParsedNode): number => (isScalar(item) ? sharedFolders(path, item.source) : -1);
  return list.items.toSorted((a, b) => closeness(a) - closeness(b)).at(-1);
}

function entrySplices(text: string, path: string): Splice[] | undefined {
  const [tree] = syntaxTrees(text, new LineCounter());
  if (!isMap(tree?.contents)) return undefined;
  const list = fieldOf(tree.contents, 'resources')?.value;
  if (!list || isScalar(list)) return setField(text, tree.contents, 'resources', [path]);
  if (!isSeq(list)) return undefined;
  const like = closestEntry(list, path);
  const dot = isScalar(like) && like.source.startsWith('./') && !path.startsWith('.') ? './' : '';
  return addText(text, list, dot + path, like);
}

async function addEntry(draft: Draft, { file, folder, lists }: Kustomization, target: string): Promise<void> {
  if (lists.includes(target)) return;
  await draft.edit(file, (bytes) => {
    const splices = entrySplices(toText(bytes), posix.relative(`/${folder}`, `/${target}`));
    if (splices) return spliceBytes(bytes, splices);
    throw new Error(`the resources of ${file} are not written out as a list, so ${target} cannot be added to them`);
  });
}

async function createLike(draft: Draft, model: string, file: string, target: string): Promise<void> {
  const bytes = await draft.read(model);
  const common = Object.entries(fieldsOf(bytes)).filter(([name]) => COMMON_FIELDS.includes(name));
  const resources = [posix.relative(`/${folderOf(file)}`, `/${target}`)];
  await draft.create(file, fileLike(asNeighbour(styleOf(bytes)), { ...Object.fromEntries(common), resources }));
}

/**
 * Includes a file in the way that its model is included. A kustomization of the model's own module or version gets a
 * counterpart, which is included in turn. A new version goes wherever its model does, but a new module only into this
 * landscape.
 */
export async function listLike(draft: Draft, file: string, model: string, renaming: Renaming): Promise<void> {
  const all = await kustomizationsIn(draft);
  const candidates = renaming.from.module === renaming.to.module ? all : reachedFrom(all, renaming.landscape);
  const done = new Set<string>();
  async function include(target: string, like: string): Promise<void> {
    for (const parent of candidates.filter(({ lists }) => lists.includes(like))) {
      const folder = renamed(parent.folder, renaming);
      if (done.has(`${folder}\0${target}`)) continue;
      done.add(`${folder}\0${target}`);
      const counterpart = all.find((one) => one.folder === folder);
      if (counterpart) await addEntry(draft, counterpart, target);
      else await createLike(draft, parent.file, joinPath(folder, posix.basename(parent.file)), target);
      if (folder !== parent.folder) await include(folder, parent.folder);
    }
  }
  await include(file, model);
}

/** Lists a file in the landscape's own kustomization, or in the one that hides the file. False if there is neither. */
export async function listInLandscape(draft: Draft, file: string, landscape: string): Promise<boolean> {
  const tops = outermost(await kustomizationsIn(draft), landscape);
  const top = tops.find(({ folder }) => folder === landscape || isWithin(file, folder));
  if (top) await addEntry(draft, top, file);
  return top !== undefined;
}
