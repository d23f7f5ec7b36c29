import { posix } from 'node:path';
import type { Finding } from '../../api/generated/types.ts';
import type { Unstructured } from '../../api/object.ts';
import { mebibytes, number } from '../../base/text.ts';
import { LIMITS } from '../../files/limits.ts';
import { ManifestFinder } from '../../files/manifests.ts';
import { ParsedFile } from '../../files/objects/parsed-file.ts';
import { attempt, blaming, inFile, LimitError } from '../../files/problem.ts';
import { type File, joinPath, type Located, type Tree } from '../../files/tree.ts';
import { type FoundFile, Walker } from '../../files/walk.ts';
import type { YamlDocument, YamlFile } from '../../files/yaml/parse.ts';
import { bundleProblems } from './check.ts';
import { bundleItems, KUSTOMIZATION } from './documents.ts';
import { BundleError } from './error.ts';
import { oddlyNamedFiles } from './odd-names.ts';
import { isParameters } from './parameters.ts';

export interface BundleDocument {
  object: Unstructured;
  file: string;
  locate: YamlDocument['locate'];
}

type Source = FoundFile | { kind: 'kustomization'; path: string };

type Load = (file: File) => Promise<YamlFile>;

function parseBytes(bytes: Uint8Array | undefined): YamlFile {
  return new ParsedFile(bytes && bytes.length <= LIMITS.fileBytes ? bytes : undefined).parse();
}

async function sourcesOf(tree: Tree, at: Located, findings: Finding[]): Promise<Source[]> {
  const walked: Finding[] = [];
  const finder = new ManifestFinder(new Walker(tree, walked), async (_, path) => [
    { kind: 'kustomization' as const, path },
  ]);
  const path = joinPath(at.path, 'manifests');
  const manifests = await attempt(walked, tree.find(path), blaming(path));
  const sources = walked.length > 0 ? [] : await finder.find(manifests?.entry.kind === 'folder' ? manifests : at);
  // A bundle may hold no kustomization at all, so say that in place of the kustomization's own error.
  for (const found of walked) findings.push(found.code === KUSTOMIZATION.code ? { ...found, ...KUSTOMIZATION } : found);
  return sources;
}

async function readSources(sources: Source[], load: Load, findings: Finding[]): Promise<BundleDocument[]> {
  const documents: BundleDocument[] = [];
  let size = 0;
  for (const source of sources) {
    if (source.kind !== 'file' || /^kustomization\.ya?ml$/.test(posix.basename(source.path))) {
      findings.push(inFile(source.path, KUSTOMIZATION));
      continue;
    }
    const yaml = await load(source.file);
    const { items, problems } = bundleItems(yaml);
    size += yaml.text.length;
    if (size > LIMITS.totalBytes)
      throw new LimitError(`the bundle is past the limit of ${mebibytes(LIMITS.totalBytes)} in all`);
    if (documents.length + items.length > LIMITS.documents)
      throw new LimitError(`the bundle is past the limit of ${number(LIMITS.documents)} documents in all`);
    findings.push(...problems.map((problem) => inFile(source.path, problem)));
    for (const item of items) documents.push({ ...item, file: source.path });
  }
  return documents;
}

/** A bundle's documents, unrendered. `at` is a file or a folder. With any finding, they may be incomplete. */
export async function readBundle(
  tree: Tree,
  at: Located,
  load: Load = async (file) => parseBytes(await file.read(LIMITS.fileBytes)),
): Promise<{ documents: BundleDocument[]; findings: Finding[] }> {
  const findings: Finding[] = [];
  const place = at.path || '.';
  try {
    const documents = await readSources(await sourcesOf(tree, at, findings), load, findings);
    if (findings.length === 0 && at.entry.kind === 'folder') {
      const others = await oddlyNamedFiles(new Walker(tree, findings), at.path, documents, load);
      documents.push(...(await readSources(others, load, findings)));
    }
    for (const [{ file }, problem] of bundleProblems(documents, ({ file, locate }) => `${file}:${locate([]).line}`))
      findings.push(inFile(file, problem));
    if (findings.length === 0 && documents.every(({ object }) => isParameters(object)))
      findings.push(inFile(place, { code: 'missing-payload', message: 'this bundle holds no objects' }));
    return { documents, findings };
  } catch (error) {
    if (!(error instanceof LimitError)) throw error;
    return { documents: [], findings: [inFile(place, { code: 'limit-exceeded', message: error.message })] };
  }
}

/** From Bundle.objects (base64 of JSON or YAML). */
export function embeddedObjects(encoded: readonly string[]): Unstructured[] {
  return encoded.flatMap((text, index) => {
    const which = `olm.bundle.object ${index + 1} of ${encoded.length}`;
    // Node's decoder silently skips invalid characters.
    if (!/^[A-Za-z0-9+/\s]*(=\s*){0,2}$/.test(text)) throw new BundleError('InvalidBundle', `${which} is not base64`);
    const { items, problems } = bundleItems(parseBytes(Buffer.from(text, 'base64')));
    if (problems[0]) throw new BundleError('InvalidBundle', `${which} cannot be read: ${problems[0].message}`);
    if (items.length === 0) throw new BundleError('InvalidBundle', `${which} is empty`);
    return items.map(({ object }) => object);
  });
}
