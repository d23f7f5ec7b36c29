import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { GitRef } from '../../api/generated/types.ts';
import { redact } from '../../base/redact.ts';
import { messageOf } from '../../base/text.ts';
import { runProgram } from '../../process/program.ts';
import type { Login } from './address.ts';
import { authorizationOf, httpCredentials, secretsIn } from './credentials.ts';
import { AppTokens } from './github-app.ts';
import { Mirror } from './mirror.ts';
import type { Commit } from './objects.ts';
import { gitError } from './program.ts';
import { SmartHttp, Unauthorized } from './smart-http.ts';
import { expandId, type GitAccess, type GitSource, isShortId, type RemoteRef, resolveRef } from './source.ts';

/** Only a backstop: the caller's signal bounds a fetch. */
const REQUEST_TIMEOUT_MS = 3_600_000;

async function resolve(wanted: GitRef, http: SmartHttp): Promise<RemoteRef> {
  const { refs, head } = await http.advertisement();
  return resolveRef(wanted, refs, head);
}

interface Destination {
  gitdir: string;
  /** The commit that was fetched last. Without one the repository is empty. */
  head?: string;
  signal: AbortSignal;
}

/** Git checks the pack and works out the id of each object in it, so a server cannot pass one off as another. */
async function store(pack: Buffer, { gitdir, signal }: Destination): Promise<void> {
  const args = [`--git-dir=${gitdir}`, '-c', 'core.fsync=none', 'index-pack', '--stdin', '--fix-thin'];
  const { ok, errors } = await runProgram('git', args, { input: pack, signal });
  if (!ok) throw gitError(errors);
}

async function download(http: SmartHttp, id: string, into: Destination): Promise<string> {
  const { gitdir, head } = into;
  const boundary = join(gitdir, 'shallow');
  if (head) {
    const shallow = (await readFile(boundary, 'latin1')).split('\n').filter(Boolean);
    await store((await http.pack({ wants: [id], have: head, shallow })).pack, into);
    return id;
  }
  const request = isShortId(id) ? { wants: (await http.advertisement()).tips } : { wants: [id], depth: 1 };
  const { pack, shallow } = await http.pack(request);
  await writeFile(boundary, shallow.map((one) => `${one}\n`).join(''));
  await store(pack, into);
  return isShortId(id) ? expandId(gitdir, id) : id;
}

/** A repository over HTTP(S). A poll that finds the same commit downloads nothing but the list of refs. */
export class HttpRepo implements GitSource {
  private readonly mirror = new Mirror();
  private readonly tokens = new AppTokens();

  constructor(
    private readonly url: string,
    private readonly loginInUrl?: Login,
  ) {}

  async fetch(ref: GitRef, signal: AbortSignal, { secret, hosts }: GitAccess): Promise<Commit> {
    const { ca, app, bearerToken, login = this.loginInUrl } = secret ? httpCredentials(secret) : {};
    const settings = { hosts, ca, timeoutMs: REQUEST_TIMEOUT_MS, signal };
    const credentials = { bearerToken, login: app ? await this.tokens.login(app, settings) : login };
    const http = new SmartHttp(this.url, { ...settings, authorization: authorizationOf(credentials) });
    try {
      const { id, name } = ref.commit ? { id: ref.commit } : await resolve(ref, http);
      const commit = await this.mirror.get(id, (gitdir, head) => download(http, id, { gitdir, head, signal }), signal);
      return { ...commit, ref: name };
    } catch (error) {
      if (error instanceof Unauthorized) this.tokens.drop();
      throw new Error(redact(messageOf(error), secretsIn(credentials)));
    }
  }

  close(): Promise<void> {
    return this.mirror.close();
  }
}
