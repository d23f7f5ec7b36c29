import { createHmac, type Hmac } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { isSameSecret } from '../../base/hash.ts';

/** What a request offers to show that its sender knows a token. */
export interface Proof {
  update(chunk: Buffer): void;
  /** The tokens that the request proves. Call this once, after the whole body. */
  finish(): Set<string>;
}

/** The first one that is present counts: GitHub also sends `X-Hub-Signature`, but with SHA-1. */
const SIGNATURE_HEADERS = ['x-hub-signature-256', 'x-forgejo-signature', 'x-gitea-signature', 'x-hub-signature'];
const SIGNING_TOKEN_PREFIX = 'whsec_';
/** A sender offers one for each of its keys. */
const MAX_SIGNATURES = 8;

/** One way in which a request may prove one token. */
interface Check {
  token: string;
  /** Takes the body. */
  mac?: Hmac;
  offered: Buffer[];
  expected(): string;
}

/** GitHub, Bitbucket, Gitea and Forgejo sign the body with the token. */
function bodySignature(headers: IncomingHttpHeaders, token: string): Check | undefined {
  const signature = SIGNATURE_HEADERS.map((name) => headers[name]).find(Boolean);
  if (!signature) return undefined;
  const mac = createHmac('sha256', token);
  const offered = [Buffer.from(`${signature}`.toLowerCase().replace(/^sha256=/, ''))];
  return { token, mac, offered, expected: () => mac.digest('hex') };
}

/** GitLab's signing token follows Standard Webhooks. The time is not checked, since a replay can only start a pass. */
function standardSignature(headers: IncomingHttpHeaders, token: string): Check | undefined {
  const { 'webhook-id': id, 'webhook-timestamp': time, 'webhook-signature': signatures } = headers;
  const key = Buffer.from(token.slice(SIGNING_TOKEN_PREFIX.length), 'base64');
  if (!signatures || !token.startsWith(SIGNING_TOKEN_PREFIX) || key.length === 0) return undefined;
  const mac = createHmac('sha256', key).update(`${id}.${time}.`);
  const offered = `${signatures}`.split(' ', MAX_SIGNATURES).map((signature) => Buffer.from(signature));
  return { token, mac, offered, expected: () => `v1,${mac.digest('base64')}` };
}

/** GitLab's secret token comes as it is, and Azure DevOps sends it as the password of any user. */
function plainToken(headers: IncomingHttpHeaders, token: string): Check {
  const login = Buffer.from(/^basic +(.*)/i.exec(headers.authorization ?? '')?.[1] ?? '', 'base64');
  // Node gives a header's bytes as Latin-1.
  const offered = [Buffer.from(`${headers['x-gitlab-token'] ?? ''}`, 'latin1'), login.subarray(login.indexOf(':') + 1)];
  return { token, offered, expected: () => token };
}

/** Any one proof is enough: GitLab can send two, and an ingress may want a login of its own. */
export function proofOf(headers: IncomingHttpHeaders, tokens: Iterable<string>): Proof {
  const checks = [...new Set(tokens)]
    .filter(Boolean)
    .flatMap((token) => [bodySignature, standardSignature, plainToken].flatMap((check) => check(headers, token) ?? []));
  function passes(check: Check): boolean {
    const expected = check.expected();
    return check.offered.some((offered) => isSameSecret(offered, expected));
  }
  return {
    update(chunk) {
      for (const { mac } of checks) mac?.update(chunk);
    },
    finish: () => new Set(checks.filter(passes).map(({ token }) => token)),
  };
}
