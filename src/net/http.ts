import http, { type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { checkServerIdentity, type PeerCertificate, rootCertificates } from 'node:tls';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { withTimeout } from '../base/clock.ts';
import { mebibytes } from '../base/text.ts';
import { readUpTo } from './body.ts';
import { guardHost } from './host-guard.ts';
import { type HostPolicy, portOf } from './hosts.ts';
import { proxyFor } from './proxy.ts';

export interface HttpRequest {
  url: string;
  /** The policy is checked for `url` and for each redirect. */
  hosts: HostPolicy;
  method?: string;
  headers?: Record<string, string>;
  body?: Uint8Array;
  /** A redirect to another origin then fails, so that the body does not go there. */
  isBodySecret?: boolean;
  /** The value of the Authorization header. It goes to the origin of `url` and to no other. */
  authorization?: string;
  /** PEM certificates to trust besides the public authorities. */
  ca?: string;
  maxBytes: number;
  /** Takes the body of an HTTP 200 as it arrives. The response's `body` is then empty. */
  consume?: (chunks: AsyncIterable<Buffer>) => Promise<void>;
  /** For the whole exchange, redirects included. */
  timeoutMs: number;
  signal?: AbortSignal;
}

export interface HttpResponse {
  url: string;
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

const MAX_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

export function basicAuthorization(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

function toUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (url?.protocol !== 'https:' && url?.protocol !== 'http:') throw new Error('it is not a valid https: or http: URL');
  if (base?.protocol === 'https:' && url.protocol === 'http:') throw new Error('it redirects from https: to http:');
  return url;
}

function proxyAgent(url: URL, ca: string[] | undefined, signal: AbortSignal): http.Agent | undefined {
  const proxy = proxyFor(url);
  if (!proxy) return undefined;
  if (!URL.canParse(proxy) || !/^https?:/i.test(proxy))
    throw new Error('the proxy is not a valid http: or https: URL: check HTTPS_PROXY and HTTP_PROXY');
  return new (url.protocol === 'https:' ? HttpsProxyAgent : HttpProxyAgent)(proxy, { ca, signal });
}

function send(
  url: URL,
  request: HttpRequest,
  authorization: string | undefined,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  // A proxy resolves the name itself, and its agent leaves this lookup unused.
  const lookup = guardHost(request.hosts, url.hostname, portOf(url));
  const headers = {
    'User-Agent': 'sluice',
    ...request.headers,
    ...(authorization && { Authorization: authorization }),
  };
  const ca = request.ca ? [...rootCertificates, request.ca] : undefined;
  // In a tunnel to an IP address, Node would check the certificate against the name of the proxy.
  const checkHost = (_: string, certificate: PeerCertificate): Error | undefined =>
    checkServerIdentity(url.hostname.replace(/^\[|\]$/g, ''), certificate);
  return new Promise((resolve, reject) => {
    // A fresh connection each time: requests are a poll apart, and a pooled one may have died meanwhile.
    const agent = proxyAgent(url, ca, signal) ?? false;
    const options = { method: request.method, headers, signal, agent, lookup, ca, checkServerIdentity: checkHost };
    (url.protocol === 'https:' ? https : http).request(url, options, resolve).on('error', reject).end(request.body);
  });
}

function tooLarge(maxBytes: number): never {
  throw new Error(`the answer is past the limit of ${mebibytes(maxBytes)}`);
}

async function* upTo(response: IncomingMessage, maxBytes: number): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > maxBytes) tooLarge(maxBytes);
    yield chunk;
  }
}

async function readBody(response: IncomingMessage, { maxBytes, consume }: HttpRequest): Promise<Buffer> {
  if (!consume) return (await readUpTo(response, maxBytes)) ?? tooLarge(maxBytes);
  if (response.statusCode === 200) await consume(upTo(response, maxBytes)).finally(() => response.destroy());
  else response.destroy();
  return Buffer.alloc(0);
}

async function exchange(request: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
  let url = toUrl(request.url);
  const { origin, username, password } = url;
  const inUrl = username ? basicAuthorization(decodeURIComponent(username), decodeURIComponent(password)) : undefined;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    Object.assign(url, { username: '', password: '' });
    const response = await send(
      url,
      request,
      url.origin === origin ? (request.authorization ?? inUrl) : undefined,
      signal,
    );
    const { statusCode: status = 0, headers } = response;
    if (!REDIRECTS.has(status) || !headers.location)
      return { url: url.href, status, headers, body: await readBody(response, request) };
    response.destroy();
    url = toUrl(headers.location, url);
    if (request.isBodySecret && url.origin !== origin) throw new Error('it redirects a login to another origin');
  }
  throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
}

/** The one way to reach anything but an API server: bounded in time and size. Errors do not repeat the URL. */
export function httpRequest(request: HttpRequest): Promise<HttpResponse> {
  return withTimeout(request.timeoutMs, `${request.timeoutMs / 1000} s`, request.signal, (signal) =>
    exchange(request, signal),
  );
}
