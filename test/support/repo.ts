import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { gitBackend, serveOnLoopback } from '../../src/sandbox/git-server.ts';
import { scratchFolder, writeFiles } from './files.ts';

export const GIT_ENV = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'Test',
  GIT_AUTHOR_EMAIL: 'test@example.com',
  GIT_COMMITTER_NAME: 'Test',
  GIT_COMMITTER_EMAIL: 'test@example.com',
};

export function git(folder, ...args) {
  return execFileSync('git', ['-C', folder, ...args], {
    env: { ...process.env, ...GIT_ENV },
    encoding: 'utf8',
    stdio: 'pipe',
  }).trim();
}

export async function loopbackServer(listener) {
  const server = await serveOnLoopback(listener);
  onTestFinished(server.close);
  return server;
}

function stampOf(gitdir) {
  if (!existsSync(join(gitdir, 'refs'))) return undefined;
  const refs = readdirSync(join(gitdir, 'refs'), { recursive: true }).map((path) => join('refs', path));
  const stats = ['HEAD', 'config', 'packed-refs', ...refs].map((path) =>
    statSync(join(gitdir, path), { throwIfNoEntry: false }),
  );
  return stats.map((stat) => `${stat?.ino} ${stat?.ctimeMs}`).join();
}

/** Repeats Git's own list of refs until a ref changes, since agents here poll four times a second. */
function rememberingRefs(backend, gitdir) {
  let last = {};
  return (request, response) => {
    const stamp = request.method === 'GET' && request.url.startsWith('/config/') && stampOf(gitdir);
    if (!stamp) return backend(request, response);
    const key = `${request.url} ${request.headers['git-protocol']} ${stamp}`;
    if (last.key === key) return response.writeHead(...last.head).end(last.body);
    return backend(request, {
      destroy: () => response.destroy(),
      writeHead: (...head) => ({
        end(body) {
          last = { key, head, body };
          response.writeHead(...head).end(body);
        },
      }),
    });
  };
}

const INIT = 'git init --quiet --template= --initial-branch=main';
const COMMIT =
  'git add --all && git -c maintenance.auto=false commit --quiet --allow-empty --message "$0" && git rev-parse HEAD';

export class Repo {
  root = scratchFolder();
  folder = join(this.root, 'config');
  /** Each request to the Git server, as `METHOD path`. */
  requests = [];
  /** Set it to answer requests in place of Git. */
  intercept;

  constructor(files) {
    mkdirSync(this.folder);
    this.write(files ?? {});
    this.head = this.#run(files ? `${INIT} && ${COMMIT}` : INIT, 'change') || undefined;
  }

  /** Starting a program from this large process costs more than running Git does, so one shell does all the steps. */
  #run(steps, subject) {
    const options = { cwd: this.folder, env: { ...process.env, ...GIT_ENV }, encoding: 'utf8', stdio: 'pipe' };
    return execFileSync('sh', ['-c', steps, subject], options).trim();
  }

  git(...args) {
    return git(this.folder, ...args);
  }

  write(files) {
    writeFiles(this.folder, files);
  }

  commit(files = {}, subject = 'change') {
    this.write(files);
    this.head = this.#run(COMMIT, subject);
    return this.head;
  }

  async serve() {
    const backend = rememberingRefs(gitBackend(this.root), join(this.folder, '.git'));
    const { url } = await loopbackServer((request, response) => {
      this.requests.push(`${request.method} ${request.url}`);
      return this.intercept ? this.intercept(request, response, backend) : backend(request, response);
    });
    this.url = `${url}/config`;
    return this;
  }
}
