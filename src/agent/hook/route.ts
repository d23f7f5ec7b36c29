import type { IncomingMessage } from 'node:http';
import { keyOf } from '../../api/object.ts';
import type { Clock } from '../../base/clock.ts';
import type { Log } from '../../base/log.ts';
import { mebibytes } from '../../base/text.ts';
import type { SyncHandle } from '../../controllers/sync/handle.ts';
import type { Reply } from '../../net/server.ts';
import { type Proof, proofOf } from './proof.ts';
import { couldAffect, readPush } from './push.ts';
import { hookTokens } from './tokens.ts';

/** Runs a key's action at once, and then at most once in `ms`. The last action of a burst always runs. */
function coalescer(clock: Clock, ms: number): (key: string, action: () => void) => void {
  const resting = new Map<string, (() => void) | undefined>();

  function run(key: string, action: () => void): void {
    resting.set(key, undefined);
    clock.after(ms, () => {
      const trailing = resting.get(key);
      resting.delete(key);
      if (trailing) run(key, trailing);
    });
    action();
  }

  return (key, action) => {
    if (resting.has(key)) resting.set(key, action);
    else run(key, action);
  };
}

export const PUSH_ROUTE = 'POST /hooks/git';

/** GitHub sends up to 25 MB. */
const MAX_BYTES = 25 * 2 ** 20;
/** A longer body is authenticated as it streams by, and counts as a push to anything. */
const MAX_KEPT_BYTES = 2 ** 20;
const MAX_BODIES = 64;
const PASS_GAP_MS = 1000;

const TOO_LARGE: Reply = { status: 413, body: `the body is past the limit of ${mebibytes(MAX_BYTES)}\n` };
const BUSY: Reply = { status: 503, body: `${MAX_BODIES} requests are being read already: try again\n` };
const UNAUTHORIZED: Reply = { status: 401, body: 'the signature or token matches no GitSync\n' };

/** Empty if the body is too long to keep, and undefined if it is past the limit. */
async function readBody(request: IncomingMessage, proof: Proof): Promise<string | undefined> {
  const kept: Buffer[] = [];
  let size = 0;
  // Destroying the request would close the connection before the answer is sent.
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > MAX_BYTES) return undefined;
    proof.update(chunk);
    if (size <= MAX_KEPT_BYTES) kept.push(chunk);
    else kept.length = 0;
  }
  return Buffer.concat(kept).toString();
}

/** Answers POST /hooks/git. All that a request can do is start a pass. */
export function pushHook(handle: SyncHandle, clock: Clock, log: Log): (request: IncomingMessage) => Promise<Reply> {
  const readTokens = hookTokens(handle, clock, log);
  const coalesce = coalescer(clock, PASS_GAP_MS);
  let bodies = 0;

  async function receive(request: IncomingMessage): Promise<Reply> {
    const hooked = await readTokens();
    const proof = proofOf(
      request.headers,
      hooked.map(({ token }) => token),
    );
    const body = await readBody(request, proof);
    if (body === undefined) return TOO_LARGE;
    const proven = proof.finish();
    if (proven.size === 0) return UNAUTHORIZED;
    if (request.headers['x-github-event'] === 'ping' || request.headers['x-event-key'] === 'diagnostics:ping')
      return { status: 200, body: 'pong\n' };

    const push = readPush(body);
    const affected = hooked.filter(({ sync, token }) => proven.has(token) && couldAffect(push, sync.spec));
    for (const { sync } of affected)
      coalesce(keyOf(sync), () => {
        log.debug({ gitSync: keyOf(sync) }, 'a push hook asks for a pass');
        handle.requestPass(sync);
      });
    return {
      status: 200,
      body: affected.length > 0 ? 'a pass is requested\n' : 'no GitSync follows this repository and ref\n',
    };
  }

  return async (request) => {
    if (Number(request.headers['content-length']) > MAX_BYTES) return TOO_LARGE;
    if (bodies >= MAX_BODIES) return BUSY;
    bodies++;
    try {
      return await receive(request);
    } finally {
      bodies--;
      // Discards what is left, so that the sender gets to read the answer.
      request.resume();
    }
  };
}
