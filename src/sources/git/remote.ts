import fs from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { addRemote, fetch, type HttpClient, init, listServerRefs, readObject } from 'isomorphic-git';
import type { GitRef } from '../../api/generated/types.ts';
import { basicAuthorization } from '../http.ts';
import { type Commit, GitObjects } from './objects.ts';
import { gitHttp } from './smart-http.ts';
import { type GitSource, resolveRef } from './source.ts';

/** A disposable shallow copy of the remote. */
interface Mirror {
  gitdir: string;
  cache: object;
  fetches: number;
  head?: Commit;
}

/** Each fetch adds a pack that isomorphic-git never merges or evicts, so the mirror is replaced after this many. */
const FETCHES_PER_MIRROR = 30;
const TIMEOUT_MS = 60_000;

/** A repository over HTTP(S). A poll that finds the same commit downloads nothing but the list of refs. */
export class HttpRepo implements GitSource {
  private mirror?: Mirror;
  private readonly objects = new GitObjects((id, maxBytes) => this.read(id, maxBytes));
  private readonly url: string;
  private readonly authorization?: string;

  constructor(url: string) {
    if (!URL.canParse(url)) throw new Error('the URL of the repository is not valid');
    const { origin, pathname, username, password } = new URL(url);
    this.url = origin + pathname.replace(/\/+$/, '');
    this.authorization = username
      ? basicAuthorization(decodeURIComponent(username), decodeURIComponent(password))
      : undefined;
  }

  async fetch(ref: GitRef, signal: AbortSignal): Promise<Commit> {
    const http = gitHttp({ authorization: this.authorization, timeoutMs: TIMEOUT_MS, signal });
    const id = ref.commit ?? resolveRef(ref, await this.listRefs(http));
    if (this.mirror?.head?.id === id) return this.mirror.head;
    if (this.mirror?.head && this.mirror.fetches < FETCHES_PER_MIRROR) {
      // A damaged mirror fails in many ways, and starting afresh mends them all.
      const commit = await this.download(this.mirror, id, http).catch(() => undefined);
      if (commit) return commit;
    }
    await this.close();
    this.mirror = await this.createMirror();
    return this.download(this.mirror, id, http);
  }

  async close(): Promise<void> {
    const gitdir = this.mirror?.gitdir;
    this.mirror = undefined;
    if (gitdir) await rm(gitdir, { recursive: true, force: true });
  }

  private async listRefs(http: HttpClient): Promise<Map<string, string>> {
    const refs = await listServerRefs({ http, url: this.url, protocolVersion: 1, peelTags: true });
    return new Map(refs.map(({ ref, oid, peeled }) => [ref, peeled ?? oid]));
  }

  private async createMirror(): Promise<Mirror> {
    const gitdir = await mkdtemp(join(tmpdir(), 'sluice-git-'));
    await init({ fs, gitdir, bare: true });
    await addRemote({ fs, gitdir, remote: 'origin', url: this.url });
    return { gitdir, cache: {}, fetches: 0 };
  }

  private async download(mirror: Mirror, id: string, http: HttpClient): Promise<Commit> {
    const { gitdir, cache, head } = mirror;
    mirror.fetches++;
    // `ref` is what we tell the server that we have, and `remoteRef` what we want.
    const range = head ? { ref: head.id } : { ref: 'HEAD', depth: 1 };
    await fetch({ fs, http, gitdir, cache, remote: 'origin', remoteRef: id, singleBranch: true, ...range });
    // Fetching a commit that the server lacks does not fail.
    mirror.head = await this.objects.commit(id).catch(() => {
      throw new Error(`the server did not send commit ${id}`);
    });
    return mirror.head;
  }

  private async read(oid: string, maxBytes: number): Promise<Buffer | undefined> {
    const { mirror } = this;
    if (!mirror) throw new Error('nothing has been fetched');
    try {
      const { object } = await readObject({ fs, gitdir: mirror.gitdir, cache: mirror.cache, oid, format: 'content' });
      const bytes = object as Uint8Array;
      return bytes.length > maxBytes ? undefined : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    } catch (error) {
      mirror.head = undefined;
      throw error;
    }
  }
}
