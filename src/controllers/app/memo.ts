import type { Desired } from '../../deploy/model.ts';

export interface Parsed {
  path: string;
  objects: Desired[];
}

/** Parses each content once, and forgets what a whole pass has not asked for. */
export class Memo {
  private known = new Map<string, Parsed[]>();
  private readonly used = new Set<string>();

  /** `key` changes whenever the content does. */
  async of(key: unknown[], read: () => Promise<Parsed[]> | Parsed[]): Promise<Parsed[]> {
    const id = JSON.stringify(key);
    const files = this.known.get(id) ?? (await read());
    this.known.set(id, files);
    this.used.add(id);
    return files;
  }

  sweep(): void {
    this.known = new Map([...this.known].filter(([id]) => this.used.has(id)));
    this.used.clear();
  }
}
