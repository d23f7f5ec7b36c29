import { setMaxListeners } from 'node:events';
import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { TLSSocket } from 'node:tls';
import { jitter } from '../base/backoff.ts';
import { sleep, systemClock, unlessAborted } from '../base/clock.ts';
import { redact } from '../base/redact.ts';
import { asYaml, mebibytes, messageOf } from '../base/text.ts';
import { readUpTo } from '../net/body.ts';
import { Credentials, type Session } from './credentials.ts';
import { ApiError, apiError, StaleConnectionError, UnreachableError } from './errors.ts';
import type { Access } from './kubeconfig.ts';

export interface ApiRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** How long the server may stay silent. */
  idleMs?: number;
}

const IDLE_MS = 30_000;
/** A webhook may take 30 s, and the server ends a write after 34 s with an error that names the webhook. */
const WRITE_IDLE_MS = 40_000;
const MAX_RESPONSE_BYTES = 256 * 2 ** 20;
const MAX_RETRIES = 4;
const MAX_RETRY_WAIT_MS = 30_000;

/** The failures that client-go retries: 429, and a 5xx that names a wait. */
function asksForRetry(error: unknown): error is ApiError {
  return error instanceof ApiError && (error.code === 429 || (error.code >= 500 && error.retryAfterMs !== undefined));
}

/** The kubeconfig's own impersonation must not lend its groups, uid or extras to a service account. */
function withoutImpersonation(headers: Session['headers']): Session['headers'] {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !name.startsWith('Impersonate-')));
}

function parseOrNothing(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

async function readJson(response: IncomingMessage, maxBytes = MAX_RESPONSE_BYTES): Promise<unknown> {
  const body = await readUpTo(response, maxBytes);
  if (!body) throw new Error(`its answer is over the limit of ${mebibytes(maxBytes)}`);
  return parseOrNothing(body.toString());
}

/** The `Date` header has whole seconds, so a small difference counts as none. */
function skewOf({ headers }: IncomingMessage): number {
  const skewMs = Date.parse(headers.date ?? '') - Date.now();
  return Math.abs(skewMs) > 3000 ? skewMs : 0;
}

/** Calls `send` once connected, so that `mayWrite` is asked after the handshake, which can take any time. */
function whenConnected(outgoing: ClientRequest, send: () => void): void {
  outgoing.once('socket', (socket) => {
    if (socket instanceof TLSSocket && !socket.getPeerFinished()) socket.once('secureConnect', send);
    else if (socket.connecting) socket.once('connect', send);
    else send();
  });
}

/** Sends plain JSON to one API server over kept-alive connections. */
export class Transport {
  readonly server: string;
  /** How far the server's clock was ahead of ours in its last answer. */
  skewMs = 0;
  private readonly credentials: Credentials;
  private readonly closing = new AbortController();

  constructor(private readonly access: Access) {
    this.server = access.config.getCurrentCluster()?.server ?? '';
    this.credentials = new Credentials(access, this.closing.signal);
    setMaxListeners(0, this.closing.signal);
  }

  /** Waits as long as the server asks, a few times, before giving up. */
  async request<T>(request: ApiRequest): Promise<T> {
    for (let retries = 0; ; retries++) {
      try {
        const answer = await readJson(
          await unlessAborted(this.open(request), request.signal),
          this.access.maxResponseBytes,
        );
        if (answer === undefined) throw new Error('its answer is not JSON');
        return answer as T;
      } catch (error) {
        if (!asksForRetry(error) || retries === MAX_RETRIES) throw this.explain(error);
        const stop = AbortSignal.any([this.closing.signal, ...(request.signal ? [request.signal] : [])]);
        await sleep(systemClock, jitter(Math.min(error.retryAfterMs ?? 1000, MAX_RETRY_WAIT_MS)), stop);
      }
    }
  }

  /** Yields one value for each line of the answer. */
  async *stream<T>(request: ApiRequest): AsyncGenerator<T> {
    try {
      const response = await unlessAborted(this.open(request), request.signal);
      let rest = '';
      for await (const chunk of response.setEncoding('utf8')) {
        const lines = String(chunk).split('\n');
        lines[0] = rest + lines[0];
        rest = lines.pop() ?? '';
        for (const line of lines) if (line) yield JSON.parse(line);
      }
    } catch (error) {
      throw this.explain(error);
    }
  }

  rest(): void {
    this.credentials.rest();
  }

  drain(): void {
    this.credentials.drain();
  }

  /** Cuts every request under way, and refuses new ones. */
  close(): void {
    this.closing.abort(new Error('the client is closed'));
    this.credentials.close();
  }

  private explain(error: unknown): Error {
    if (error instanceof ApiError) return error;
    const proxy = this.access.config.getCurrentCluster()?.proxyUrl;
    const via = proxy && URL.canParse(proxy) ? ` through the proxy ${new URL(proxy).host}` : '';
    return new UnreachableError(redact(`cannot reach the cluster at ${this.server}${via}: ${messageOf(error)}`), {
      cause: error,
    });
  }

  private async open(request: ApiRequest): Promise<IncomingMessage> {
    const session = await this.credentials.current();
    const response = await this.send(request, session).catch((error: unknown) => {
      if (!(error instanceof StaleConnectionError)) throw error;
      this.credentials.dropIdleConnections();
      // The server may have acted on the first try. Every other write is idempotent, or has a precondition.
      if (request.method === 'POST') throw error;
      return this.send(request, session);
    });
    this.skewMs = skewOf(response);
    const code = response.statusCode ?? 0;
    if (code < 300) return response;
    if (code === 401) this.credentials.forget(session);
    const error = apiError(code, await readJson(response), response.headers['retry-after']);
    if (code !== 401) throw error;
    throw new ApiError(code, redact(`the cluster refuses the credentials of ${this.access.origin} (${error.message})`));
  }

  private async send(request: ApiRequest, session: Session): Promise<IncomingMessage> {
    if (this.closing.signal.aborted) throw new Error('the client is closed');
    const { method, path, query = {}, body, signal, idleMs = method === 'GET' ? IDLE_MS : WRITE_IDLE_MS } = request;
    const url = new URL(this.server + path);
    for (const [key, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(key, String(value));
    // The server reads the body of an apply as YAML.
    const payload = body === undefined ? undefined : Buffer.from(asYaml(JSON.stringify(body)));
    const headers = {
      Accept: 'application/json',
      'User-Agent': 'sluice',
      ...(payload && { 'Content-Type': 'application/json', 'Content-Length': payload.length }),
      ...(request.headers?.['Impersonate-User'] ? withoutImpersonation(session.headers) : session.headers),
      ...request.headers,
    };
    return new Promise((resolve, reject) => {
      const client = url.protocol === 'http:' ? http : https;
      const outgoing = client.request(url, { ...session, method, headers, signal, timeout: idleMs });
      let incoming: IncomingMessage | undefined;
      outgoing.on('response', (response) => {
        incoming = response;
        resolve(response);
      });
      outgoing.on('timeout', () => {
        // After one connection has gone silent, the idle ones are likely dead too.
        this.credentials.dropIdleConnections();
        (incoming ?? outgoing).destroy(new Error(`no answer for ${idleMs / 1000} s`));
      });
      outgoing.on('error', (error: NodeJS.ErrnoException) => {
        // The server may close an idle connection just as it is taken from the pool.
        const isStale = outgoing.reusedSocket && (error.code === 'ECONNRESET' || error.code === 'EPIPE');
        reject(isStale ? new StaleConnectionError(error.message) : error);
      });
      const { mayWrite } = this.access;
      if (method === 'GET' || !mayWrite) outgoing.end(payload);
      else
        whenConnected(outgoing, () =>
          mayWrite() ? outgoing.end(payload) : outgoing.destroy(new Error('this replica no longer leads')),
        );
    });
  }
}
