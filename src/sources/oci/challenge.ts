import type { HttpRequest } from '../../net/http.ts';
import type { RegistryLogin } from './pull-secret.ts';

export type Challenge = { scheme: 'basic' } | { scheme: 'bearer'; realm: string; service?: string };

const PART = /([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/g;

/** Picks from a WWW-Authenticate header, which may offer several schemes. A token is preferred to a password. */
export function parseChallenge(header = ''): Challenge | undefined {
  const schemes = new Map<string, Map<string, string>>();
  let parameters = new Map<string, string>();
  for (const [, name = '', quoted, bare] of header.matchAll(PART)) {
    const value = quoted?.replace(/\\(.)/g, '$1') ?? bare;
    if (value === undefined) {
      parameters = new Map();
      schemes.set(name.toLowerCase(), parameters);
    } else parameters.set(name.toLowerCase(), value);
  }
  const bearer = schemes.get('bearer');
  const realm = bearer?.get('realm');
  if (realm) return { scheme: 'bearer', realm, service: bearer?.get('service') };
  return schemes.has('basic') ? { scheme: 'basic' } : undefined;
}

/** Where to ask for a token that can pull the repository, and do nothing else. */
export function tokenUrl(
  { realm, service }: Extract<Challenge, { scheme: 'bearer' }>,
  origin: string,
  repository: string,
): string {
  if (!URL.canParse(realm)) throw new Error('the registry names a token service that is not a URL');
  const url = new URL(realm);
  if (origin.startsWith('https:') && url.protocol !== 'https:')
    throw new Error('the registry is on https: and names a token service that is not');
  if (service) url.searchParams.set('service', service);
  url.searchParams.set('scope', `repository:${repository}:pull`);
  return url.href;
}

/** The request that trades a login for a token, at the address that `tokenUrl` gives. */
export function tokenRequest(
  url: string,
  login: RegistryLogin | undefined,
): Pick<HttpRequest, 'url'> & Partial<HttpRequest> {
  if (typeof login !== 'object') return { url, authorization: login };
  const target = new URL(url);
  const form = new URLSearchParams({
    grant_type: 'refresh_token',
    refresh_token: login.identityToken,
    client_id: 'sluice',
  });
  for (const name of ['service', 'scope']) {
    const value = target.searchParams.get(name);
    if (value) form.set(name, value);
    target.searchParams.delete(name);
  }
  const headers = { 'Content-Type': 'application/x-www-form-urlencoded' };
  return { url: target.href, method: 'POST', headers, body: Buffer.from(String(form)), isBodySecret: true };
}
