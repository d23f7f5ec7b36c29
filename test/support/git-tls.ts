import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { gitBackend } from '../../src/sandbox/git-server.ts';
import { scratchFolder } from './files.ts';
import { needProgram } from './needs.ts';

/** Listens on loopback until the test ends. `open` holds the connections that have not closed. */
export async function listen(server) {
  const open = new Set();
  server.on('connection', (socket) => open.add(socket.on('error', () => {}).on('close', () => open.delete(socket))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of open) socket.destroy();
  });
  return { port: server.address().port, open };
}

/** A certificate that is its own CA. */
export function makeCertificate(context, name = 'IP:127.0.0.1') {
  const cwd = scratchFolder();
  const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test -keyout key -out cert -addext subjectAltName=${name}`;
  execFileSync(needProgram(context, 'openssl'), args.split(' '), { cwd, stdio: 'pipe' });
  return { key: readFileSync(join(cwd, 'key'), 'utf8'), cert: readFileSync(join(cwd, 'cert'), 'utf8') };
}

export async function serveTls(context, repo, certificate = makeCertificate(context)) {
  const { port } = await listen(https.createServer(certificate, gitBackend(repo.root)));
  return { url: `https://127.0.0.1:${port}/config`, ca: certificate.cert };
}

/** A forward proxy that reaches only loopback. `seen` holds the method of each request. */
export async function forwardProxy() {
  const seen = [];
  const server = http.createServer((request, response) => {
    const { method, headers } = request;
    const { port, pathname, search } = new URL(request.url);
    seen.push(method);
    const onward = http.request({ host: '127.0.0.1', port, path: pathname + search, method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  });
  server.on('connect', (request, socket) => {
    seen.push('CONNECT');
    const onward = net.connect(Number(request.url.split(':').at(-1)), '127.0.0.1', () => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(onward).pipe(socket);
    });
    onward.on('error', () => socket.destroy());
  });
  return { url: `http://127.0.0.1:${(await listen(server)).port}`, seen };
}
