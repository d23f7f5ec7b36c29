import pMap from 'p-map';
import type { Finding } from '../api/generated/types.ts';
import { number } from '../api/text.ts';
import type { FileCache, ParsedFile } from './files.ts';
import { overlaid } from './kustomize/overlay.ts';
import { LIMITS, mebibytes } from './limits.ts';
import type { Item } from './objects.ts';
import { inFile, LimitError } from './problem.ts';
import type { File } from './tree.ts';
import type { Build, Source } from './walk.ts';
import type { YamlFile } from './yaml/parse.ts';

/** An object, the file that it came from, and the namespace that an overlay gave it. */
export interface Sourced {
  item: Item;
  file: string;
  namespace?: string;
}

export interface Loaded {
  objects: Sourced[];
  findings: Finding[];
  /** The text of each file that has errors, after a line with its path. */
  brokenTexts: string[];
}

const BREATHE_EVERY_MS = 50;

function leavesOf(sources: Source[]): Exclude<Source, { kind: 'overlay' }>[] {
  return sources.flatMap((source) => (source.kind === 'overlay' ? leavesOf(source.sources) : source));
}

/** Reads the files that a walk found, within the limits for one repository. */
export class Loader {
  private readonly parsed = new Map<File, ParsedFile>();
  private readonly built = new Map<Build, Loaded>();
  private bytes = 0;
  private documents = 0;

  constructor(
    private readonly cache: FileCache,
    private readonly build: (source: Build) => Promise<Loaded>,
  ) {}

  async load(sources: Source[]): Promise<Loaded> {
    const leaves = leavesOf(sources);
    const files = leaves.filter((leaf) => leaf.kind === 'file').map(({ file }) => file);
    const unread = files.filter((file) => !this.keep(file, this.cache.peek(file.id)));
    await pMap(unread, async (file) => this.keep(file, await this.cache.load(file)), { concurrency: 32 });
    await this.parse(files);
    for (const leaf of leaves) if (leaf.kind === 'build') this.built.set(leaf, await this.build(leaf));
    const loaded: Loaded = { objects: [], findings: [], brokenTexts: [] };
    loaded.objects = this.gather(sources, loaded, false);
    return loaded;
  }

  /** One file that no walk has found, within the same limits. */
  async yaml(file: File): Promise<YamlFile> {
    const parsed = await this.cache.load(file);
    if (!this.parsed.has(file)) this.keep(file, parsed);
    if (!parsed.isParsed) await new Promise(setImmediate);
    return parsed.yaml;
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
      const parsed = this.parsed.get(file);
      if (parsed?.isParsed || !parsed?.objects || performance.now() - breathedAt < BREATHE_EVERY_MS) continue;
      await new Promise(setImmediate);
      breathedAt = performance.now();
    }
  }

  private gather(sources: Source[], loaded: Loaded, isInOverlay: boolean): Sourced[] {
    return sources.flatMap((source) => {
      if (source.kind === 'overlay') return overlaid(this.gather(source.sources, loaded, true), source.namespace);
      const part =
        source.kind === 'build' ? this.built.get(source) : this.fromFile(source.path, source.file, isInOverlay);
      loaded.findings.push(...(part?.findings ?? []));
      loaded.brokenTexts.push(...(part?.brokenTexts ?? []));
      return part?.objects ?? [];
    });
  }

  private fromFile(path: string, file: File, isInOverlay: boolean): Loaded | undefined {
    const parsed = this.parsed.get(file);
    if (!parsed) return undefined;
    const { items, problems } = isInOverlay ? parsed.kustomizeObjects : parsed.objects;
    return {
      objects: items.map((item) => ({ item, file: path })),
      findings: problems.map((problem) => inFile(path, problem)),
      brokenTexts: problems.length > 0 ? [`${path}\n${parsed.yaml.text}`] : [],
    };
  }
}
