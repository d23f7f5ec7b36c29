import type { GitSyncSpec } from '../api/generated/types.ts';
import { redact } from '../base/redact.ts';
import { messageOf } from '../base/text.ts';
import { configReader } from '../render/config.ts';
import { MISSING_PROGRAM } from '../render/program.ts';
import { type Fetched, Fetcher, type FetchOptions } from '../sources/git/fetcher.ts';
import type { Commit } from '../sources/git/objects.ts';
import { Decryptor } from './decryption.ts';
import { DesiredState, type SyncContent } from './desired.ts';
import { originOf } from './origin.ts';
import type { Origin } from './record.ts';

/** The content of one folder of one commit. */
export interface Revision extends SyncContent {
  commit: Commit;
  path: string;
  origin: Origin;
  filesRead: number;
}

export type Attempt = Exclude<Fetched, { outcome: 'fetched' }> | { outcome: 'read'; revision: Revision };

/** Fetches and reads the commits of one sync, one at a time. All that it keeps is a cache. */
export class Revisions {
  private readonly fetcher = new Fetcher();
  private readonly reader = configReader();
  private readonly decryptor = new Decryptor();
  private readonly desired: DesiredState;
  private latest?: Revision;
  private turn: Promise<unknown> = Promise.resolve();

  /** Without `decrypts`, the revisions tell what is declared, and cannot be applied. */
  constructor(
    private readonly namespace: string,
    private readonly decrypts = true,
  ) {
    this.desired = new DesiredState(namespace);
  }

  /** Never rejects: a failure is returned as the outcome `unfetched`. */
  fetch(spec: GitSyncSpec, options: FetchOptions): Promise<Attempt> {
    const attempt = this.turn
      .then(() => this.read(spec, options))
      .catch(
        (error: unknown): Attempt => ({
          outcome: 'unfetched',
          message: redact(`cannot read the commit (${messageOf(error)})`),
        }),
      );
    this.turn = attempt;
    return attempt;
  }

  async close(): Promise<void> {
    await this.turn;
    await this.fetcher.close();
  }

  private async read(spec: GitSyncSpec, options: FetchOptions): Promise<Attempt> {
    const fetched = await this.fetcher.fetch(spec, options);
    if (fetched.outcome !== 'fetched') return fetched;
    const [{ commit }, path] = [fetched, spec.path ?? ''];
    const { targetNamespace } = spec;
    const { errors = [], targetNamespace: was } = this.latest?.declared ?? {};
    // The program may have been installed since.
    const mayPassNow = errors.some(({ code }) => code === MISSING_PROGRAM);
    const origin = originOf(spec.url, path);
    const isElsewhere = this.latest?.path !== path || this.latest.origin.url !== origin.url;
    if (this.latest?.commit.id !== commit.id || isElsewhere || was !== targetNamespace || mayPassNow) {
      const declared = await this.reader.read(commit.root, { path, namespace: this.namespace, targetNamespace });
      this.latest = {
        commit,
        path,
        origin,
        declared,
        desired: this.desired.of(declared),
        filesRead: this.reader.filesRead,
      };
    }
    return {
      outcome: 'read',
      revision: this.decrypts ? await this.decryptor.open(this.latest, spec, options) : this.latest,
    };
  }
}
