import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import { messageOf } from '../api/text.ts';
import type { Address } from './options.ts';

export interface Reply {
  status: number;
  body: string;
  contentType?: string;
}

/** By method and path, such as `GET /healthz`. */
export type Routes = Map<string, (request: IncomingMessage) => Reply | Promise<Reply>>;

async function answer(routes: Routes, request: IncomingMessage): Promise<Reply> {
  const path = request.url?.split('?')[0];
  const route = routes.get(`${request.method === 'HEAD' ? 'GET' : request.method} ${path}`);
  if (route) return route(request);
  return [...routes.keys()].some((key) => key.endsWith(` ${path}`))
    ? { status: 405, body: 'method not allowed\n' }
    : { status: 404, body: 'not found\n' };
}

export async function serve({ host, port }: Address, routes: Routes): Promise<Server> {
  const server = createServer({ requestTimeout: 30_000, headersTimeout: 10_000 }, async (request, response) => {
    const { status, body, contentType } = await answer(routes, request).catch(
      (): Reply => ({ status: 500, body: 'internal error\n' }),
    );
    response.writeHead(status, { 'Content-Type': contentType ?? 'text/plain; charset=utf-8' }).end(body);
  });
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new Error(`cannot listen on ${host}:${port} (${messageOf(error)}): choose another address with --listen`);
  });
  return server;
}
