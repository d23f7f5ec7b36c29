import { LRUCache } from 'lru-cache';
import type { Manifest } from '../../api/generated/types.ts';
import { canonicalJson, hashOf } from '../../api/hash.ts';
import { idOf, refOf, type Unstructured } from '../../api/object.ts';
import { messageOf, redact } from '../../api/text.ts';
import { LIMITS } from '../../config/limits.ts';
import { readObjects } from '../../config/objects.ts';
import { REPO_LINK } from '../../config/payloads.ts';
import { parseYaml } from '../../config/yaml/parse.ts';
import type { Desired } from '../../deploy/model.ts';
import type { Context } from '../../kube/context.ts';
import { httpRequest } from '../../sources/http.ts';
import { loadPayload } from '../../sources/payload-store.ts';
import { Trouble } from './trouble.ts';

export interface OcmSettings {
  registry: string;
  /** The name of a pull Secret in the agent's namespace. */
  secret?: string;
}

const DOWNLOAD_TIMEOUT_MS = 60_000;
const CACHE_BYTES = 64 * 2 ** 20;
/** So that a dead link costs the fleet one request, not one for each runtime. */
const REMEMBER_FAILURE_MS = 2000;

async function download(url: string, signal: AbortSignal): Promise<Unstructured[]> {
  const { status, body } = await httpRequest({
    url,
    signal,
    maxBytes: LIMITS.fileBytes,
    timeoutMs: DOWNLOAD_TIMEOUT_MS,
  });
  if (status !== 200) throw new Error(`the server answered HTTP ${status}`);
  const { items, problems } = readObjects(parseYaml(body));
  const [problem] = problems;
  if (problem)
    throw new Error(
      `${problem.line ? `line ${problem.line}: ` : ''}${problem.message.replace(/: if this is not meant.*/, '')}`,
    );
  return items.map(({ object }) => object);
}

/** The objects of each module version, fetched and parsed once for the whole fleet. */
export class Contents {
  private readonly cache = new LRUCache<string, Promise<Desired[]>>({ maxSize: CACHE_BYTES });

  constructor(
    private readonly context: Context,
    readonly ocm: OcmSettings | undefined,
  ) {}

  of({ spec }: Manifest): Promise<Desired[]> {
    const source = spec?.install.source ?? {};
    const key = canonicalJson(source);
    const known = this.cache.get(key);
    if (known) return known;
    const loading = this.load(source);
    this.cache.set(key, loading, { size: 1 });
    loading.then(
      // The cache takes a new size only with a new value.
      (objects) =>
        this.cache.set(key, Promise.resolve(objects), { size: Math.min(CACHE_BYTES, JSON.stringify(objects).length) }),
      () => this.cache.set(key, loading, { size: 1, ttl: REMEMBER_FAILURE_MS }),
    );
    return loading;
  }

  private async load({ template, link, digest }: Record<string, unknown>): Promise<Desired[]> {
    if (typeof link !== 'string')
      throw new Trouble('NoContent', `ModuleTemplate ${template} has no resource named rawManifest`);
    try {
      const objects = await this.fetch(link, digest);
      // Installing nothing would prune everything that the last version had.
      if (objects.length === 0) throw new Error('it holds no objects');
      return objects.map((object) => ({ id: idOf(refOf(object)), object, hash: hashOf(object) }));
    } catch (error) {
      throw new Trouble('ContentUnavailable', redact(`cannot read ${link} (${messageOf(error)})`));
    }
  }

  private async fetch(link: string, digest: unknown): Promise<Unstructured[]> {
    const { cluster, namespace, signal } = this.context;
    if (!link.startsWith(REPO_LINK)) return download(link, signal);
    if (typeof digest !== 'string') throw new Error('a repo: link works only in a template that sync has applied');
    return loadPayload(cluster, namespace, digest);
  }
}
