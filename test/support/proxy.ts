import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';
import { inject, onTestFinished } from 'vitest';
import { remember } from '../../src/base/collections.ts';
import { writeKubeconfig } from '../../src/sandbox/api-server.ts';
import { scratchFolder } from './files.ts';

const pools = new Map();

/** All proxies of a server share their connections to it. Idle ones end here before the server would end them. */
function poolFor({ folder }, ca) {
  const create = () =>
    new https.Agent({ secureContext: createSecureContext({ ca }), keepAlive: true, timeout: 20_000 });
  return remember(pools, folder, create);
}

/** An agent's heartbeat goes on whatever a test does, so no test counts it. A create has no name in its path. */
function isHeartbeat({ method, path }) {
  return path.includes('/leases/sluice-heartbeat') || (method === 'POST' && path.endsWith('/leases'));
}

/** Stands between a client and a real API server, to see each request and to break connections. */
export class ApiProxy {
  requests = [];
  /** Set it to deal with a request in place of the server. It returns false to let the request through. */
  intercept;
  #sockets = new Set();
  #renamedRequests = new Set();
  #isCut = false;

  /**
   * With `renamed`, a pair of names, the client's first is the server's second, in paths and bodies. Without
   * `hasTls`, which costs more than the rest of a proxy's work, the proxy itself adds the admin's token.
   */
  static async start(server, { renamed, hasTls = inject('isBinaryOnly') } = {}) {
    const credentials = hasTls ? {} : { authorization: `Bearer ${server.token}` };
    const proxy = Object.assign(new ApiProxy(), { renamed, credentials });
    const [cert, key] = ['apiserver.crt', 'apiserver.key'].map((name) => readFileSync(join(server.folder, name)));
    const agent = poolFor(server, cert);
    const listener = hasTls ? https.createServer({ cert, key }) : http.createServer();
    listener.on('request', (request, response) => proxy.#forward(server.url, agent, request, response));
    // As kube-apiserver does. Node's 5 s would make a client shake hands again after each short pause.
    listener.keepAliveTimeout = 90_000;
    listener.on('connection', (socket) => (proxy.#isCut ? socket.resetAndDestroy() : proxy.#sockets.add(socket)));
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => {
      listener.close().closeAllConnections();
      for (const upstream of proxy.#renamedRequests) upstream.destroy();
    });
    proxy.kubeconfig = join(scratchFolder(), 'kubeconfig');
    proxy.url = `${hasTls ? 'https' : 'http'}://127.0.0.1:${listener.address().port}`;
    await writeKubeconfig({ ...server, kubeconfig: proxy.kubeconfig, url: proxy.url });
    return proxy;
  }

  #forward(target, agent, request, response) {
    const url = new URL(request.url, target);
    const seen = {
      method: request.method,
      path: url.pathname,
      query: url.searchParams,
      isWatch: url.searchParams.has('watch'),
      at: Date.now(),
    };
    if (!isHeartbeat(seen)) {
      this.requests.push(seen);
      if (this.intercept?.(seen, response)) return;
    }
    Object.assign(request.headers, this.credentials);
    if (this.renamed) return void this.#forwardRenamed(url, agent, request, response).catch(() => response.destroy());
    const upstream = https.request(url, { method: request.method, headers: request.headers, agent }, (answer) => {
      if (seen.insteadOfAnswer) return seen.insteadOfAnswer();
      seen.freeze = () => answer.unpipe(response);
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on('error', () => response.destroy()).pipe(response);
    });
    upstream.on('error', () => response.destroy());
    response.on('close', () => response.writableFinished || upstream.destroy());
    request.pipe(upstream);
  }

  async #forwardRenamed(url, agent, request, response) {
    const [outer, inner] = this.renamed;
    const body = (await text(request)).replaceAll(outer, inner);
    const headers = { ...request.headers, 'content-length': Buffer.byteLength(body) };
    const upstream = https.request(url.href.replaceAll(outer, inner), { method: request.method, headers, agent });
    this.#renamedRequests.add(upstream.on('error', () => {}).on('close', () => this.#renamedRequests.delete(upstream)));
    const [answer] = await once(upstream.end(body), 'response');
    const { 'content-length': _, ...kept } = answer.headers;
    response.writeHead(answer.statusCode, kept).end((await text(answer)).replaceAll(inner, outer));
  }

  get writes() {
    return this.requests
      .filter(({ method, query }) => method !== 'GET' && !query.has('dryRun'))
      .map(({ method, path }) => `${method} ${path}`);
  }

  get watches() {
    return this.requests.filter(({ isWatch }) => isWatch);
  }

  forget() {
    this.requests.length = 0;
  }

  reset() {
    for (const socket of this.#sockets) if (!socket.destroyed) socket.resetAndDestroy();
    this.#sockets.clear();
  }

  cut() {
    this.#isCut = true;
    this.reset();
  }

  mend() {
    this.#isCut = false;
  }
}

export function refuse(response, code, message, headers = {}) {
  response
    .writeHead(code, { 'Content-Type': 'application/json', ...headers })
    .end(JSON.stringify({ kind: 'Status', code, message }));
  return true;
}
