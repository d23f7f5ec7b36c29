import { hashOf } from '../../base/hash.ts';
import type { HostPolicy } from '../../net/hosts.ts';
import type { HttpRequest, HttpResponse } from '../../net/http.ts';
import { parseRegistry, type RegistryAddress } from './address.ts';
import { type Challenge, parseChallenge, tokenRequest, tokenUrl } from './challenge.ts';
import { digestOf, isDigest, readVerified, verify } from './digest.ts';
import { jsonObject } from './json.ts';
import { type PatientRequest, patientRequest } from './patient-request.ts';
import type { RegistryCredentials } from './pull-secret.ts';
import { SignIns } from './sign-ins.ts';

export interface OciOptions {
  hosts: HostPolicy;
  credentials?: RegistryCredentials;
  /** By default a client has its own. */
  signIns?: SignIns;
  signal?: AbortSignal;
  /** The time limit for one manifest or blob, including authentication and retries. */
  timeoutMs?: number;
}

export interface OciManifest {
  digest: string;
  /** An image manifest or an index. */
  document: Record<string, unknown>;
}

type PullOptions = Pick<PatientRequest, 'method' | 'maxBytes' | 'headers' | 'consume'> & { timeoutMs?: number };

const TIMEOUT_MS = 60_000;
const MANIFEST_BYTES = 4 * 2 ** 20;
const MAX_TAG_PAGES = 200;
const TOKEN_BYTES = 2 ** 20;
/** How long a token lives if the token service does not say. */
const TOKEN_SECONDS = 60;
/** Registries differ in how they refuse an expired token. ECR Public answers 400, with no challenge. */
const REFUSALS = [400, 401, 403];
const MANIFEST_TYPES = [
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
].join(', ');
const REPOSITORY_PART = /^[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;

const MANIFEST_OPTIONS = { maxBytes: MANIFEST_BYTES, headers: { Accept: MANIFEST_TYPES } };

function manifestPath(reference: string): string {
  if (!isDigest(reference) && !TAG.test(reference)) throw new Error(`"${reference}" is neither a tag nor a digest`);
  return `manifests/${reference}`;
}

/** How to sign in after a refusal. A 401 that names no way gets the credentials as they are. */
function challengeOf({ status, headers }: HttpResponse, known: Challenge | undefined): Challenge | undefined {
  return status === 401 ? (parseChallenge(headers['www-authenticate']) ?? known ?? { scheme: 'basic' }) : known;
}

function blobPath(digest: string): string {
  if (!isDigest(digest)) throw new Error(`"${digest}" is not a sha256 or sha512 digest`);
  return `blobs/${digest}`;
}

/** Pulls from one registry. Repositories are named relative to the path in its address. */
export class OciClient {
  private readonly address: RegistryAddress;
  private readonly signIns: SignIns;

  constructor(
    registry: string,
    private readonly options: OciOptions,
  ) {
    this.address = parseRegistry(registry);
    this.signIns = options.signIns ?? new SignIns();
  }

  /** The digest that a tag or digest names. It asks with HEAD, which Docker Hub does not count as a pull. */
  async resolve(repository: string, reference: string): Promise<string> {
    const options = { ...MANIFEST_OPTIONS, method: 'HEAD' };
    const response = await this.send(this.fullName(repository), manifestPath(reference), options);
    const stated = [reference, response.headers['docker-content-digest']].find(isDigest);
    if (response.status === 200 && stated) return stated;

    // Some registries and proxies refuse HEAD, or state no digest.
    return (await this.manifest(repository, reference)).digest;
  }

  async has(repository: string, digest: string): Promise<boolean> {
    const response = await this.send(this.fullName(repository), manifestPath(digest), {
      ...MANIFEST_OPTIONS,
      method: 'HEAD',
    });
    if (response.status === 200 || response.status === 404) return response.status === 200;
    throw await this.failure(repository, `manifest ${digest}`, response);
  }

  async tags(repository: string): Promise<string[]> {
    const pages: unknown[] = [];
    for (let query: string | undefined = ''; query !== undefined; ) {
      if (pages.length === MAX_TAG_PAGES) throw new Error(`its tags are past the limit of ${MAX_TAG_PAGES} pages`);
      const { body, headers } = await this.get(repository, `tags/list${query}`, 'such repository', {
        maxBytes: MANIFEST_BYTES,
      });
      pages.push(jsonObject(body, 'the list of tags').tags ?? []);
      // Only the link's query is used, so that the next page comes from the same place.
      query = /<[^>?]*(\?[^>]*)>;\s*rel="?next/.exec(String(headers.link))?.[1];
    }
    return pages.flat().map(String);
  }

  /** `reference` is a tag or a digest. */
  async manifest(repository: string, reference: string): Promise<OciManifest> {
    const what = `manifest ${reference}`;
    const { body, headers } = await this.get(repository, manifestPath(reference), what, MANIFEST_OPTIONS);
    const promised = [reference, headers['docker-content-digest']].find(isDigest);
    if (promised) verify(body, promised, 'the manifest');
    return { digest: promised ?? digestOf(body), document: jsonObject(body, what) };
  }

  async blob(repository: string, digest: string, maxBytes: number): Promise<Buffer> {
    const { body } = await this.get(repository, blobPath(digest), `blob ${digest}`, { maxBytes });
    verify(body, digest, 'the blob');
    return body;
  }

  /** For a blob too large to hold. What `read` saw can be trusted only once this resolves. */
  async streamBlob(
    repository: string,
    digest: string,
    limits: Pick<HttpRequest, 'maxBytes' | 'timeoutMs'>,
    read: (chunks: AsyncIterable<Buffer>) => Promise<void>,
  ): Promise<void> {
    await this.get(repository, blobPath(digest), `blob ${digest}`, {
      ...limits,
      consume: (chunks) => readVerified(chunks, digest, read),
    });
  }

  private fullName(relative: string): string {
    const repository = this.address.prefix ? `${this.address.prefix}/${relative}` : relative;
    if (repository.split('/').every((part) => REPOSITORY_PART.test(part))) return repository;
    throw new Error(`"${repository}" is not a repository name: use lower-case letters and digits, joined by . _ - /`);
  }

  private async get(relative: string, path: string, what: string, options: PullOptions): Promise<HttpResponse> {
    const response = await this.send(this.fullName(relative), path, options);
    if (response.status === 200) return response;
    throw await this.failure(relative, what, response);
  }

  /** Signs in as the registry last asked. After a refusal it signs in anew, and tries once more. */
  private async send(repository: string, path: string, options: PullOptions): Promise<HttpResponse> {
    const { hosts, signal, timeoutMs = TIMEOUT_MS } = this.options;
    const { challenges } = this.signIns;
    const base = `${this.address.origin}/v2/${repository}`;
    const deadline = Date.now() + (options.timeoutMs ?? timeoutMs);
    const attempt = async (challenge: Challenge | undefined, mayReuse: boolean): Promise<HttpResponse> => {
      const authorization = challenge && (await this.authorization(challenge, repository, deadline, mayReuse));
      return patientRequest({ ...options, url: `${base}/${path}`, authorization, hosts, signal, deadline });
    };
    const known = challenges.get(base);
    try {
      const first = await attempt(known, true);
      const challenge = this.isRefusal(first) && challengeOf(first, known);
      if (!challenge) return first;
      challenges.set(base, challenge);
      const second = await attempt(challenge, false);
      // After a failure the next request starts afresh, in case the registry has changed how it signs in.
      if (this.isRefusal(second)) challenges.delete(base);
      return second;
    } catch (error) {
      challenges.delete(base);
      throw error;
    }
  }

  private isOwn({ url }: HttpResponse): boolean {
    return new URL(url).origin === this.address.origin;
  }

  /** Only the registry's own refusal counts, so that a redirect's target cannot choose where the password is sent. */
  private isRefusal(response: HttpResponse): boolean {
    return REFUSALS.includes(response.status) && this.isOwn(response);
  }

  private async authorization(
    challenge: Challenge,
    repository: string,
    deadline: number,
    mayReuse: boolean,
  ): Promise<string | undefined> {
    const { origin, host } = this.address;
    const credentials = await this.options.credentials?.(host, repository);
    const header = typeof credentials === 'string' ? credentials : undefined;
    if (challenge.scheme === 'basic' || header?.startsWith('Bearer ')) return header;
    const key = hashOf([origin, repository, credentials ?? '']);
    const kept = this.signIns.tokens.get(key);
    if (mayReuse && kept && Date.now() < kept.expiresAt) return kept.authorization;
    const { hosts, signal } = this.options;
    // The life is counted from here and not from `issued_at`, so clock skew does not matter.
    const askedAt = Date.now();
    const url = tokenUrl(challenge, origin, repository);
    const request = { ...tokenRequest(url, credentials), maxBytes: TOKEN_BYTES, hosts, signal, deadline };
    const { status, body } = await patientRequest(request);
    if (status !== 200) throw await this.refusal("the registry's token service", status, repository);
    const answer = jsonObject(body, "the token service's answer");
    const token = answer.token || answer.access_token;
    if (typeof token !== 'string') throw new Error("the token service's answer holds no token");
    const expiresAt = askedAt + (Number(answer.expires_in) || TOKEN_SECONDS) * 1000;
    this.signIns.tokens.set(key, { authorization: `Bearer ${token}`, expiresAt });
    return `Bearer ${token}`;
  }

  private async failure(relative: string, what: string, response: HttpResponse): Promise<Error> {
    if (!this.isOwn(response)) return new Error(`the server that holds ${what} answered HTTP ${response.status}`);
    if (response.status === 404) return new Error(`the registry has no ${what}: HTTP 404`);
    return this.refusal('the registry', response.status, this.fullName(relative));
  }

  /** The body of the answer is left out: a server may echo the request's headers in it. */
  private async refusal(who: string, status: number, repository: string): Promise<Error> {
    const [said, { host }, { credentials }] = [`${who} answered HTTP ${status}`, this.address, this.options];
    if (status !== 401 && status !== 403) return new Error(said);
    if (!credentials) return new Error(`${said}: it may need a pull Secret`);
    if (await credentials(host, repository)) return new Error(`${said}: check the credentials in the pull Secret`);
    return new Error(
      `${said}: the pull Secret has no entry in "auths" for ${host}/${repository}, or its "hostname" is another`,
    );
  }
}
