import { createHash } from 'node:crypto';
import { LIMITS, mebibytes } from './limits.ts';
import { type ObjectFile, readObjects } from './objects.ts';
import type { File } from './tree.ts';
import { parseYaml, type YamlFile } from './yaml/parse.ts';

/** One blob, parsed as far as anyone has asked. */
export class ParsedFile {
  private parsedYaml?: YamlFile;
  private parsedObjects?: ObjectFile;
  private parsedForKustomize?: ObjectFile;
  readonly size: number;
  /** Counted without parsing, so that the limit on them costs nothing to enforce. */
  readonly documents: number;

  /** With no bytes, the file was too large to read. */
  constructor(private bytes: Uint8Array | undefined) {
    this.size = bytes?.length ?? 0;
    this.documents = bytes ? countDocuments(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)) : 0;
  }

  get isParsed(): boolean {
    return this.parsedYaml !== undefined;
  }

  get yaml(): YamlFile {
    const tooLarge = {
      code: 'limit-exceeded',
      message: `this file is past the limit of ${mebibytes(LIMITS.fileBytes)}: split it`,
    };
    this.parsedYaml ??= this.bytes ? parseYaml(this.bytes) : { text: '', documents: [], problems: [tooLarge] };
    this.bytes = undefined;
    return this.parsedYaml;
  }

  get objects(): ObjectFile {
    this.parsedObjects ??= readObjects(this.yaml);
    return this.parsedObjects;
  }

  /** The objects as the resource of a kustomization. */
  get kustomizeObjects(): ObjectFile {
    if (!this.yaml.isDialectSensitive) return this.objects;
    this.parsedForKustomize ??= readObjects(parseYaml(Buffer.from(this.yaml.text), 'kustomize'));
    return this.parsedForKustomize;
  }
}

function countDocuments(bytes: Buffer): number {
  let documents = 1;
  for (let at = bytes.indexOf('\n---'); at >= 0 && documents <= LIMITS.documents; at = bytes.indexOf('\n---', at + 1))
    documents++;
  return documents;
}

function blobId(bytes: Uint8Array): string {
  return createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
}

/** Reads and parses a blob once, and forgets it when a whole read of the repo has not used it. */
export class FileCache {
  private current = new Map<string, ParsedFile>();
  private previous = new Map<string, ParsedFile>();
  /** How many files this round had to read. */
  reads = 0;

  startRound(): void {
    this.previous = this.current;
    this.current = new Map();
    this.reads = 0;
  }

  /** The file, if it need not be read. */
  peek(id: string | undefined): ParsedFile | undefined {
    const known = id === undefined ? undefined : (this.current.get(id) ?? this.previous.get(id));
    if (id && known) this.current.set(id, known);
    return known;
  }

  async load(file: File): Promise<ParsedFile> {
    const known = this.peek(file.id);
    if (known) return known;
    this.reads++;
    const bytes = await file.read(LIMITS.fileBytes);
    const id = file.id ?? (bytes && blobId(bytes));
    const parsed = this.peek(id) ?? new ParsedFile(bytes);
    if (id) this.current.set(id, parsed);
    return parsed;
  }
}
