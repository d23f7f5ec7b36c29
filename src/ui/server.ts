import type { IncomingMessage, Server } from 'node:http';
import { Readable } from 'node:stream';
import { systemClock } from '../base/clock.ts';
import { isSameSecret } from '../base/hash.ts';
import { isLoopback } from '../net/hosts.ts';
import { type Address, type Reply, type Routes, serve } from '../net/server.ts';
import { FILLS, PALETTE, TONES } from '../preview/render/style.ts';
import { feed } from './feed.ts';
import type { PageState } from './protocol.ts';
import { ICON, SHELL } from './shell.ts';

const HEADERS = {
  'Content-Security-Policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'Cross-Origin-Resource-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
  'Referrer-Policy': 'no-referrer',
  'Cache-Control': 'no-store',
};

/** Guards against DNS rebinding: a site can point its own name at loopback, but cannot forge the Host header. */
function refusal({ method, headers: { host = '', origin } }: IncomingMessage): Reply | undefined {
  // Any port will do, since a tunnel may change it.
  if (!isLoopback(host.replace(/:\d+$/, '')))
    return { status: 403, body: 'this page answers only to localhost and loopback addresses\n', headers: HEADERS };
  if (origin !== undefined && origin !== `http://${host}`)
    return { status: 403, body: 'this page answers no other site\n', headers: HEADERS };
  if (method !== 'GET') return { status: 405, body: 'this page is read-only\n', headers: { ...HEADERS, Allow: 'GET' } };
  return undefined;
}

function reply(type: string, body: Reply['body']): Reply {
  return { status: 200, contentType: `${type}; charset=utf-8`, headers: HEADERS, body };
}

/** Every user of a machine can connect to loopback, so the cluster's data goes only to whoever was given the key. */
function events({ url = '' }: IncomingMessage, key: string, snapshot: () => PageState): Reply {
  if (!isSameSecret(new URLSearchParams(url.split('?')[1]).get('key') ?? '', key))
    return { status: 403, body: 'open the link that sluice ui has printed\n', headers: HEADERS };
  return reply('text/event-stream', Readable.from(feed(snapshot, systemClock), { highWaterMark: 1 }));
}

export function servePage(
  { key, ...address }: Address & { key: string },
  { script, style }: { script: string; style: string },
  snapshot: () => PageState,
): Promise<Server> {
  const routes: Routes = new Map([
    ['GET /', () => reply('text/html', SHELL)],
    ['GET /page.js', () => reply('text/javascript', script)],
    ['GET /page.css', () => reply('text/css', [PALETTE, FILLS, TONES, style].join('\n'))],
    ['GET /icon.svg', () => reply('image/svg+xml', ICON)],
    ['GET /events', (request: IncomingMessage) => events(request, key, snapshot)],
  ]);
  return serve(address, routes, refusal);
}
