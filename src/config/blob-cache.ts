import { createHash } from 'node:crypto';
import type { File } from './tree.ts';

function blobId(bytes: Uint8Array): string {
  return createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
}

/** Reads and parses a blob once, and forgets it when a whole read of the repo has not used it. */
export class BlobCache<T> {
  private current = new Map<string, T>();
  private previous = new Map<string, T>();
  /** How many files this round had to read. */
  reads = 0;

  /** `parse` gets no bytes for a file past `maxBytes`. */
  constructor(
    private readonly maxBytes: number,
    private readonly parse: (bytes: Uint8Array | undefined) => T,
  ) {}

  startRound(): void {
    this.previous = this.current;
    this.current = new Map();
    this.reads = 0;
  }

  /** The file, if it need not be read. */
  peek(id: string | undefined): T | undefined {
    const known = id === undefined ? undefined : (this.current.get(id) ?? this.previous.get(id));
    if (id && known) this.current.set(id, known);
    return known;
  }

  async load(file: File): Promise<T> {
    const known = this.peek(file.id);
    if (known) return known;
    this.reads++;
    const bytes = await file.read(this.maxBytes);
    const id = file.id ?? (bytes && blobId(bytes));
    const parsed = this.peek(id) ?? this.parse(bytes);
    if (id) this.current.set(id, parsed);
    return parsed;
  }
}
