import { posix } from 'node:path';
import { idOf, refOf, type Unstructured } from '../../api/object.ts';
import { type IgnoreRules, isIgnored, withIgnoreFile } from '../../files/ignore.ts';
import { isManifest } from '../../files/manifests.ts';
import { attempt, blaming } from '../../files/problem.ts';
import { type File, joinPath } from '../../files/tree.ts';
import { type Child, childrenOf, type FoundFile, type Walker } from '../../files/walk.ts';
import type { YamlFile } from '../../files/yaml/parse.ts';
import { bundleItems } from './documents.ts';
import { isCsv } from './registry/csv.ts';

const DOCUMENTATION = /\.(md|markdown|rst|adoc|html|pdf|png|jpe?g|gif|svg)$/i;
const OBJECT_FIELD = /(^|[\s{,])["']?(apiVersion|kind|metadata)["']?\s*:/;
const CSV_KIND = /(^|[{,]\s*|^\s+(?="))["']?kind["']?:\s*["']?ClusterServiceVersion\b/m;

interface Bundle {
  ids: ReadonlySet<string>;
  hasCsv: boolean;
  /** The names of the YAML and JSON files in manifests/. */
  names: string[];
}

async function unignored({ tree }: Walker, path: string): Promise<Child[]> {
  const folder = await tree.find(path);
  if (folder?.entry.kind !== 'folder') return [];
  const names = folder.path.split('/');
  let rules: IgnoreRules = [];
  for (let depth = 0; depth <= names.length; depth++)
    rules = await withIgnoreFile(rules, tree, names.slice(0, depth).join('/'));
  return childrenOf(folder.path, await tree.list(folder.entry)).filter(
    ({ name, path }) => !name.startsWith('.') && !isIgnored(rules, path, false),
  );
}

/** Whether a file has new objects, or may be a damaged manifest. One that is too large or not text may be anything. */
function counts(name: string, yaml: YamlFile, { ids, hasCsv, names }: Bundle): boolean {
  const { items, problems } = bundleItems(yaml);
  const fresh = items.filter(({ object }) => !(hasCsv && isCsv(object)) && !ids.has(idOf(refOf(object))));
  // A backup, such as a.yaml~ or a.yaml.orig.
  if (names.some((other) => name.replace(/^#/, '').startsWith(other)))
    return items.length > 0 && fresh.length === items.length;
  if (fresh.length > 0) return true;
  return problems.length > 0 && !DOCUMENTATION.test(name) && (yaml.text === '' || OBJECT_FIELD.test(yaml.text));
}

/**
 * The files in a registry+v1 bundle's manifests/ that count although they do not end in .yaml, .yml or .json. OLM reads
 * them all, and only logs one that it cannot decode. To pass over a damaged manifest would delete its objects.
 */
export async function oddlyNamedFiles(
  walker: Walker,
  bundle: string,
  documents: { object: Unstructured; file: string }[],
  load: (file: File) => Promise<YamlFile>,
): Promise<FoundFile[]> {
  const csv = documents.find(({ object }) => isCsv(object));
  const folder = csv ? posix.dirname(csv.file) : bundle.replace(/(^|\/)manifests$/, '');
  if (csv && posix.basename(folder) !== 'manifests') return [];
  const children = await unignored(walker, csv ? folder : joinPath(folder, 'manifests'));
  const known: Bundle = {
    ids: new Set(documents.map(({ object }) => idOf(refOf(object)))),
    hasCsv: csv !== undefined,
    names: children.map(({ name }) => name).filter(isManifest),
  };
  const found: (FoundFile & { text: string })[] = [];
  for (const { name, path, entry } of children.filter((child) => !isManifest(child.name))) {
    const file = entry.kind === 'symlink' ? (await attempt([], walker.follow(path), blaming(path)))?.entry : entry;
    if (file?.kind !== 'file') continue;
    const yaml = await load(file);
    if (counts(name, yaml, known)) found.push({ kind: 'file', path, file, text: yaml.text });
  }
  return csv || found.some(({ text }) => CSV_KIND.test(text)) ? found : [];
}
