import type { Receiver } from '../../api/generated/types.ts';
import { type Clock, sleep } from '../../base/clock.ts';
import { messageOf } from '../../base/text.ts';
import { HostRefused } from '../../net/host-guard.ts';
import type { HostPolicy } from '../../net/hosts.ts';
import { type HttpResponse, httpRequest } from '../../net/http.ts';
import { retryAfterMs } from '../../net/retry-after.ts';
import type { Post } from './post.ts';

export interface Verdict {
  /** `denied` lasts until someone mends the token or the address. `refused` is final for this notification. */
  outcome: 'delivered' | 'retry' | 'denied' | 'refused';
  /** Never quotes the response, which may repeat a secret. */
  cause: string;
  /** How long to wait before the next request to this service. */
  quietMs: number;
}

const MAX_QUIET_MS = 3_600_000;
/** What GitHub asks for when it names no time. */
const DEFAULT_QUIET_MS = 60_000;

const HINTS: Record<number, string> = {
  401: 'check the token',
  403: "check the token's rights",
  404: "check the address, and the token's rights",
  410: 'the address is no longer in use',
};

function askedMs({ status, headers }: HttpResponse, now: number): number | undefined {
  const after = headers['retry-after'] ?? '';
  const waits = [
    retryAfterMs(after, now) ?? Number.NaN,
    // GitHub's and GitLab's resets are in seconds since 1970, and come with every answer.
    headers['x-ratelimit-remaining'] === '0' ? Number(headers['x-ratelimit-reset']) * 1000 - now : Number.NaN,
    status === 429 && !after ? Number(headers['ratelimit-reset']) * 1000 - now : Number.NaN,
  ].filter(Number.isFinite);
  return waits.length > 0 ? Math.min(MAX_QUIET_MS, Math.max(0, ...waits)) : undefined;
}

function isOnNoBranch(type: Receiver['type'], { status, body }: HttpResponse): boolean {
  return type === 'gitlab' && status === 404 && body.includes('References for commit');
}

function causeOf(type: Receiver['type'], response: HttpResponse): string {
  const { status } = response;
  const hint = isOnNoBranch(type, response)
    ? 'the commit is on no branch, so follow a branch or a tag that has it'
    : HINTS[status];
  return `it answered ${status}${hint ? `: ${hint}` : ''}`;
}

function verdictOf(type: Receiver['type'], response: HttpResponse, now: number): Verdict {
  const { status, body } = response;
  const asked = askedMs(response, now);
  const cause = causeOf(type, response);
  const quietMs = asked ?? 0;

  // Only their text tells these two answers from other refusals.
  const isRepeat = type === 'gitlab' && status === 400 && body.includes('Cannot transition status');
  const isGithubLimit = type === 'github' && status === 403 && (asked !== undefined || body.includes('rate limit'));
  if ((status >= 200 && status < 300) || isRepeat) return { outcome: 'delivered', cause, quietMs };
  if (status === 429 || isGithubLimit)
    return {
      outcome: 'retry',
      cause: `it answered ${status}: past its rate limit`,
      quietMs: asked ?? DEFAULT_QUIET_MS,
    };
  // GitLab's 409 means that another status of this commit is being written.
  if (status >= 500 || status === 408 || (type === 'gitlab' && status === 409))
    return { outcome: 'retry', cause, quietMs };
  const isDenied = [401, 403, 404].includes(status) && !isOnNoBranch(type, response);
  return { outcome: isDenied ? 'denied' : 'refused', cause, quietMs };
}

const HOST_REFUSED = 'its host, or one that it redirects to, is not allowed: see --allowed-hosts';
const TIMEOUT_MS = 15_000;
const MAX_ANSWER_BYTES = 2 ** 20;

/** Sends posts within rate limits that hold across GitSyncs. */
export class Sender {
  /** When the next post may go, by rate limit: per token and host, or per webhook address. */
  private readonly quietUntil = new Map<string, number>();

  constructor(
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
    private readonly hosts: HostPolicy,
  ) {}

  /** Makes one attempt, once the rate limit allows it. */
  async send(type: Receiver['type'], post: Post): Promise<Verdict> {
    const limit = post.token ? `${new URL(post.url).origin} ${post.token}` : post.url;
    await this.takeTurn(limit, post.gapMs);
    const verdict = await this.attempt(type, post);
    this.keepQuiet(limit, Math.max(verdict.quietMs, post.gapMs));
    return verdict;
  }

  private async takeTurn(limit: string, gapMs: number): Promise<void> {
    for (;;) {
      this.signal.throwIfAborted();
      const wait = (this.quietUntil.get(limit) ?? 0) - this.clock.now();
      if (wait <= 0) return this.keepQuiet(limit, gapMs);
      await sleep(this.clock, wait, this.signal);
    }
  }

  private keepQuiet(limit: string, ms: number): void {
    const now = this.clock.now();
    for (const [key, until] of this.quietUntil) if (until <= now) this.quietUntil.delete(key);
    if (ms > 0) this.quietUntil.set(limit, Math.max(now + ms, this.quietUntil.get(limit) ?? 0));
  }

  private async attempt(type: Receiver['type'], { url, token, headers, body }: Post): Promise<Verdict> {
    try {
      const response = await httpRequest({
        url,
        hosts: this.hosts,
        method: 'POST',
        headers: { 'Content-Type': 'application/json', ...headers },
        // Unlike GitLab's own token header, `Authorization` is not forwarded on a redirect to another host.
        authorization: token && `Bearer ${token}`,
        body: Buffer.from(JSON.stringify(body)),
        maxBytes: MAX_ANSWER_BYTES,
        timeoutMs: TIMEOUT_MS,
        signal: this.signal,
      });
      return verdictOf(type, response, this.clock.now());
    } catch (error) {
      // HostRefused and Node's errors name the host, which is part of a secret address, so their messages are not used.
      if (error instanceof HostRefused) return { outcome: 'refused', cause: HOST_REFUSED, quietMs: 0 };
      const why = error instanceof Error && 'code' in error ? error.code : messageOf(error);
      return { outcome: 'retry', cause: `the request failed (${why})`, quietMs: 0 };
    }
  }
}
