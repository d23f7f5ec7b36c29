import { posix } from 'node:path';
import { groupKind, idOf, refOf, type Unstructured } from '../../api/object.ts';
import { valueAt } from '../../base/fields.ts';
import type { FileCache, ParsedFile } from '../../files/objects/parsed-file.ts';
import type { Item } from '../../files/objects/read.ts';
import { readObjects } from '../../files/objects/read.ts';
import { inFile, ReadError } from '../../files/problem.ts';
import type { Tree } from '../../files/tree.ts';
import { type Loaded, type Sourced, sourced } from '../sourced.ts';
import { type InputFiles, Inputs } from './inputs.ts';
import type { Build } from './walk.ts';

export interface Built {
  output: Uint8Array;
  /** By id, for the objects in which a chart has generated an ignored field: a hash that leaves that field out. */
  stableHashes?: ReadonlyMap<string, string>;
}

/** Runs `kustomize build` on these files alone. Throws a ReadError if it refuses them. */
export type Kustomize = (overlay: string, files: InputFiles) => Promise<Built>;

/** The files are copied into this folder, under a kustomization of ours that turns on origin annotations. */
export const TREE_FOLDER = 'tree';

const ORIGIN = 'config.kubernetes.io/origin';

function withWrapper(files: InputFiles, folder: string): InputFiles {
  const moved: InputFiles = new Map();
  for (const [path, content] of files)
    moved.set(`${TREE_FOLDER}/${path}`, 'linkTo' in content ? { linkTo: `${TREE_FOLDER}/${content.linkTo}` } : content);
  const wrapper = { resources: [`${TREE_FOLDER}/${folder}`], buildMetadata: ['originAnnotations'] };
  return moved.set('kustomization.yaml', Buffer.from(JSON.stringify(wrapper)));
}

/** The object in its source file. An overlay may have put a prefix or a suffix on its name. */
function sourceItem(built: Unstructured, file: ParsedFile | undefined): Item | undefined {
  const candidates = (file?.kustomizeObjects.items ?? []).filter(
    ({ object }) => groupKind(object) === groupKind(built) && built.metadata.name.includes(object.metadata.name),
  );
  return candidates.sort((a, b) => b.object.metadata.name.length - a.object.metadata.name.length)[0];
}

function traced({ object }: Item, fallback: string, inputs: Inputs, hashes: Built['stableHashes']): Sourced {
  const { annotations: { [ORIGIN]: origin = '', ...annotations } = {}, ...rest } = object.metadata;
  const metadata = Object.keys(annotations).length > 0 ? { ...rest, annotations } : rest;
  const named = /^(?:path|configuredIn): ['"]?(.*?)['"]?$/m.exec(origin)?.[1];
  const source = named ? posix.relative(`/${TREE_FOLDER}`, `/${named}`) : fallback;
  const file = inputs.charts.get(source) ?? source;
  const locate: Item['locate'] = (path) => {
    const item = sourceItem(object, inputs.parsed.get(file));
    const { line = 1, typed } = item?.locate(path) ?? {};
    // Quote the source text only if no overlay has replaced the value.
    return { line, typed: item && valueAt(item.object, path) === valueAt(object, path) ? typed : undefined };
  };
  return sourced({ object: { ...object, metadata }, locate, stableHash: hashes?.get(idOf(refOf(object))) }, file);
}

/** Names the object at a line of kustomize's output. */
function builtAt(output: ParsedFile, line = 0): string {
  const value = output.parse().documents.findLast(({ locate }) => locate([]).line <= line)?.value;
  const [kind, name] = [valueAt(value, ['kind']), valueAt(value, ['metadata', 'name'])];
  return kind && name ? `the ${kind} ${name}` : 'the objects';
}

/** Has the real kustomize read an overlay, and traces each object back to its file. */
export async function buildOverlay(
  { path, folder }: Build,
  tree: Tree,
  cache: FileCache,
  kustomize: Kustomize,
): Promise<Loaded> {
  const inputs = new Inputs(tree, cache);
  const failed = (): Loaded => ({
    objects: [],
    findings: inputs.findings,
    broken: [{ file: path }, ...Array.from(inputs.parsed, ([file, parsed]) => ({ file, text: parsed.parse().text }))],
  });
  try {
    await inputs.addFolder(folder);
    if (inputs.findings.length > 0) return failed();
    const { encrypted } = inputs;
    inputs.refuseEditsOfEncrypted();
    const { output, stableHashes } = await kustomize(path, withWrapper(inputs.files, folder.path));
    const built = await cache.load({ kind: 'file', read: async () => output });
    const { items, problems } = encrypted[0] ? readObjects({ ...built.parse(), isSealed: true }) : built.objects;
    inputs.findings.push(
      ...problems.map(({ code, message, line }) =>
        inFile(path, { code, message: `in ${builtAt(built, line)} that this overlay builds, ${message}` }),
      ),
    );
    return problems.length > 0
      ? failed()
      : {
          objects: items.map((item) => traced(item, path, inputs, stableHashes)),
          findings: [],
          broken: [],
          inputs: inputs.reached,
          encrypted,
        };
  } catch (error) {
    if (!(error instanceof ReadError)) throw error;
    inputs.findings.push(inFile(path, error));
    return failed();
  }
}
