import { execFileSync } from 'node:child_process';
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

export class Repo {
  root = scratchFolder();
  folder = join(this.root, 'config');
  /** Each request to the Git server, as `METHOD path`. */
  requests = [];
  /** Set it to answer requests in place of Git. */
  intercept;

  constructor(files) {
    git(this.root, 'init', '--quiet', '--initial-branch=main', 'config');
    if (files) this.commit(files);
  }

  git(...args) {
    return git(this.folder, ...args);
  }

  write(files) {
    writeFiles(this.folder, files);
  }

  commit(files = {}, subject = 'change') {
    this.write(files);
    this.git('add', '--all');
    this.git('commit', '--quiet', '--allow-empty', '--message', subject);
    this.head = this.git('rev-parse', 'HEAD');
    return this.head;
  }

  async serve() {
    const backend = gitBackend(this.root);
    const { url } = await loopbackServer((request, response) => {
      this.requests.push(`${request.method} ${request.url}`);
      return this.intercept ? this.intercept(request, response, backend) : backend(request, response);
    });
    this.url = `${url}/config`;
    return this;
  }
}
