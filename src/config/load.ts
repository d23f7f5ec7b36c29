import pMap from 'p-map';
import { mebibytes, number } from '../base/text.ts';
import { LIMITS } from '../files/limits.ts';
import type { FileCache, ParsedFile } from '../files/objects/parsed-file.ts';
import { LimitError } from '../files/problem.ts';
import type { EncryptedFile } from '../files/sops/encrypted.ts';
import type { File } from '../files/tree.ts';
import type { YamlFile } from '../files/yaml/parse.ts';
import { overlaid } from './kustomize/overlay.ts';
import type { Build, Source } from './kustomize/walk.ts';
import type { Loaded, Sourced } from './sourced.ts';
import { loadedAt } from './sourced.ts';

export interface LoadedTree extends Loaded {
  encrypted: EncryptedFile[];
  /** The objects of each kustomization that no other one includes. */
  overlays: { path: string; objects: Sourced[] }[];
}

const BREATHE_EVERY_MS = 50;

type Leaf = Exclude<Source, { kind: 'overlay' }>;

export function leavesOf(sources: Source[], leaves: Leaf[] = []): Leaf[] {
  for (const source of sources) {
    if (source.kind === 'overlay') leavesOf(source.sources, leaves);
    else leaves.push(source);
  }
  return leaves;
}

/** Reads the files that a walk found, within the limits for one repository. */
export class Loader {
  private readonly parsed = new Map<File, ParsedFile>();
  private readonly built = new Map<Build, Loaded>();
  private readonly leaves: Leaf[][] = [];
  private bytes = 0;
  private documents = 0;

  constructor(
    private readonly cache: FileCache,
    private readonly build: (source: Build) => Promise<Loaded>,
  ) {}

  async load(sources: Source[]): Promise<LoadedTree> {
    const leaves = leavesOf(sources);
    this.leaves.push(leaves);
    const files = leaves.filter((leaf) => leaf.kind === 'file').map(({ file }) => file);
    const unread = files.filter((file) => !this.keep(file, this.cache.peek(file.id)));
    await pMap(unread, async (file) => this.keep(file, await this.cache.load(file)), { concurrency: 32 });
    await this.parse(unread);
    for (const leaf of leaves) if (leaf.kind === 'build') this.built.set(leaf, await this.build(leaf));
    const loaded: LoadedTree = { objects: [], findings: [], broken: [], overlays: [], encrypted: [] };
    for (const source of sources) {
      const objects = this.gather(source, loaded, false);
      for (const object of objects) loaded.objects.push(object);
      if (source.kind !== 'file') loaded.overlays.push({ path: source.path, objects });
    }
    return loaded;
  }

  /** Reads a file that the walk did not find, and counts it against the same limits. */
  async yaml(file: File): Promise<YamlFile> {
    const parsed = await this.cache.load(file);
    if (!this.parsed.has(file)) this.keep(file, parsed);
    if (!parsed.isParsed) await new Promise(setImmediate);
    return parsed.parse();
  }

  /** The paths of all the files that have been loaded, or given to kustomize. */
  reached(): string[] {
    return this.leaves
      .flat()
      .flatMap((leaf) => (leaf.kind === 'file' ? leaf.path : (this.built.get(leaf)?.inputs ?? [])));
  }

  private keep(file: File, parsed: ParsedFile | undefined): boolean {
    if (!parsed) return false;
    this.parsed.set(file, parsed);
    this.bytes += parsed.size;
    this.documents += parsed.documents;
    if (this.bytes > LIMITS.totalBytes)
      throw new LimitError(`the files are past the limit of ${mebibytes(LIMITS.totalBytes)} in all`);
    if (this.documents > LIMITS.documents)
      throw new LimitError(`the files are past the limit of ${number(LIMITS.documents)} documents in all`);
    return true;
  }

  /** Parses with pauses, which let health probes and watches through during a long first read. */
  private async parse(files: File[]): Promise<void> {
    let breathedAt = performance.now();
    for (const file of files) {
      this.parsed.get(file)?.parse();
      if (performance.now() - breathedAt < BREATHE_EVERY_MS) continue;
      await new Promise(setImmediate);
      breathedAt = performance.now();
    }
  }

  private gather(source: Source, loaded: LoadedTree, isInOverlay: boolean): Sourced[] {
    if (source.kind === 'overlay')
      return overlaid(
        source.sources.flatMap((inner) => this.gather(inner, loaded, true)),
        source.namespace,
      );
    const file = source.kind === 'file' ? this.parsed.get(source.file) : undefined;
    const part = source.kind === 'build' ? this.built.get(source) : file && loadedAt(file, source.path, isInOverlay);
    if (part?.findings.length) {
      loaded.findings.push(...part.findings);
      loaded.broken.push(...part.broken);
    }
    if (part?.encrypted) loaded.encrypted.push(...part.encrypted);
    return part?.objects ?? [];
  }
}
