import { mebibytes } from '../../base/text.ts';
import { BlobCache } from '../blob-cache.ts';
import { LIMITS } from '../limits.ts';
import { sealed } from '../sops/encrypted.ts';
import { parseYaml, type YamlFile } from '../yaml/parse.ts';
import { type ObjectFile, readObjects } from './read.ts';

/** One blob, which is parsed on first use. */
export class ParsedFile {
  private parsedYaml?: YamlFile;
  private parsedObjects?: ObjectFile;
  private parsedForKustomize?: ObjectFile;

  readonly size: number;
  /** The number of YAML documents, counted without parsing so that their limit is cheap to enforce. */
  readonly documents: number;

  /** With no bytes, the file was too large to read. */
  constructor(private bytes: Uint8Array | undefined) {
    this.size = bytes?.length ?? 0;
    this.documents = bytes ? countDocuments(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)) : 0;
  }

  get isParsed(): boolean {
    return this.parsedYaml !== undefined;
  }

  parse(): YamlFile {
    const tooLarge = {
      code: 'limit-exceeded',
      message: `this file is past the limit of ${mebibytes(LIMITS.fileBytes)}: split it`,
    };
    this.parsedYaml ??= this.bytes ? parseYaml(this.bytes) : { text: '', documents: [], problems: [tooLarge] };
    this.bytes = undefined;
    return this.parsedYaml;
  }

  get objects(): ObjectFile {
    this.parsedObjects ??= readObjects(sealed(this.parse()));
    return this.parsedObjects;
  }

  /** The objects as the resource of a kustomization. */
  get kustomizeObjects(): ObjectFile {
    const { isDialectSensitive, text } = this.parse();
    if (!isDialectSensitive) return this.objects;
    this.parsedForKustomize ??= readObjects(sealed(parseYaml(Buffer.from(text), 'kustomize')));
    return this.parsedForKustomize;
  }
}

function countDocuments(bytes: Buffer): number {
  let documents = 1;
  for (let at = bytes.indexOf('\n---'); at >= 0 && documents <= LIMITS.documents; at = bytes.indexOf('\n---', at + 1))
    documents++;
  return documents;
}

export class FileCache extends BlobCache<ParsedFile> {
  constructor() {
    super(LIMITS.fileBytes, (bytes) => new ParsedFile(bytes));
  }
}
