import pMap from 'p-map';
import { remember } from '../api/collections.ts';
import type { Finding } from '../api/generated/types.ts';
import { number } from '../api/text.ts';
import type { FileCache, ParsedFile } from './files.ts';
import { LIMITS, mebibytes } from './limits.ts';
import { moveToNamespace } from './namespace.ts';
import type { Item } from './objects.ts';
import { inFile } from './problem.ts';
import type { File } from './tree.ts';
import { LimitError, type Source } from './walk.ts';

/** An object, the file that it came from, and the namespace that an overlay gave it. */
export interface Sourced {
  item: Item;
  file: string;
  namespace?: string;
}

export interface Loaded {
  objects: Sourced[];
  findings: Finding[];
  /** The text of each file that has errors. */
  brokenTexts: string[];
}

const BREATHE_EVERY_MS = 50;

function filesOf(sources: Source[]): File[] {
  return sources.flatMap((source) => (source.kind === 'file' ? [source.file] : filesOf(source.sources)));
}

/** Reads the files that a walk found, within the limits for one repository. */
export class Loader {
  private readonly parsed = new Map<File, ParsedFile>();
  private bytes = 0;
  private objects = 0;

  constructor(private readonly cache: FileCache) {}

  async load(sources: Source[]): Promise<Loaded> {
    const files = filesOf(sources);
    const unread = files.filter((file) => !this.keep(file, this.cache.peek(file.id)));
    await pMap(unread, async (file) => this.keep(file, await this.cache.load(file)), { concurrency: 32 });
    await this.parse(files);
    const loaded: Loaded = { objects: [], findings: [], brokenTexts: [] };
    loaded.objects = this.gather(sources, loaded);
    return loaded;
  }

  private keep(file: File, parsed: ParsedFile | undefined): boolean {
    if (!parsed) return false;
    remember(this.parsed, file, () => {
      this.bytes += parsed.size;
      return parsed;
    });
    if (this.bytes > LIMITS.totalBytes)
      throw new LimitError(`the files are past the limit of ${mebibytes(LIMITS.totalBytes)} in all`);
    return true;
  }

  private async parse(files: File[]): Promise<void> {
    let breathedAt = performance.now();
    for (const file of files) {
      const parsed = this.parsed.get(file);
      const wasParsed = parsed?.isParsed;
      this.objects += parsed?.objects.items.length ?? 0;
      if (this.objects > LIMITS.objects)
        throw new LimitError(`the repository is past the limit of ${number(LIMITS.objects)} objects`);
      if (wasParsed || performance.now() - breathedAt < BREATHE_EVERY_MS) continue;
      // Lets health probes and watches through during a long first read.
      await new Promise(setImmediate);
      breathedAt = performance.now();
    }
  }

  private gather(sources: Source[], loaded: Loaded): Sourced[] {
    return sources.flatMap((source) => {
      if (source.kind === 'overlay') {
        const objects = this.gather(source.sources, loaded);
        return source.namespace ? moveToNamespace(objects, source.namespace) : objects;
      }
      const parsed = this.parsed.get(source.file);
      if (!parsed) return [];
      const { items, problems } = parsed.objects;
      loaded.findings.push(...problems.map((problem) => inFile(source.path, problem)));
      if (problems.length > 0) loaded.brokenTexts.push(`${source.path}\n${parsed.yaml.text}`);
      return items.map((item) => ({ item, file: source.path }));
    });
  }
}
