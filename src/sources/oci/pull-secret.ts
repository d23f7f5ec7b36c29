import { isRecord } from '../../base/fields.ts';
import type { ReadSecret } from '../../kube/secrets.ts';
import { basicAuthorization } from '../../net/http.ts';
import { parseRegistry } from './address.ts';
import { jsonObject } from './json.ts';

/**
 * An Authorization header, or an OAuth refresh token. A Basic header is traded for a token if the registry asks for one,
 * and so is an identity token. A Bearer header is sent as it is.
 */
export type RegistryLogin = string | { identityToken: string };

/** The login for a repository on a host, or nothing to pull anonymously. */
export type RegistryCredentials = (host: string, repository: string) => Promise<RegistryLogin | undefined>;

const KEY = '.dockerconfigjson';

/** As for the kubelet, `*` stands for any characters within one part of the name. */
function isHostOf(pattern: string, host: string): boolean {
  return new RegExp(`^${pattern.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '[^.:]*')}$`).test(host);
}

/** How closely a key of `auths` names the repository, or -1. A longer path is closer, and then a host with no `*`. */
export function closeness(key: string, host: string, repository: string): number {
  try {
    const address = parseRegistry(key);
    // `docker login` has written the API's version into keys, as in https://index.docker.io/v1/.
    const path = address.prefix.replace(/^v[12](\/|$)/, '');
    if (!isHostOf(address.host, host) || (path && !`${repository}/`.startsWith(`${path}/`))) return -1;
    return path.length * 2 + Number(address.host === host);
  } catch {
    return -1;
  }
}

function loginOf(entry: unknown): RegistryLogin | undefined {
  const { auth, username, password, identitytoken, registrytoken } = isRecord(entry) ? entry : {};
  // `echo user:password | base64` encodes a line break too.
  const pair =
    typeof auth === 'string'
      ? Buffer.from(auth, 'base64')
          .toString()
          .replace(/\r?\n$/, '')
      : '';
  const colon = pair.indexOf(':');
  // Beside an identity token, `docker login` leaves a username with an empty password.
  if (!password && (colon < 0 || colon === pair.length - 1)) {
    if (identitytoken) return { identityToken: String(identitytoken) };
    if (registrytoken) return `Bearer ${registrytoken}`;
  }
  if (colon >= 0) return basicAuthorization(pair.slice(0, colon), pair.slice(colon + 1));
  if (typeof username === 'string' && typeof password === 'string') return basicAuthorization(username, password);
  return undefined;
}

/** Reads the Secret at each call, so that a rotated password is used at once. */
export function pullSecret(readSecret: ReadSecret, name: string): RegistryCredentials {
  return async (host, repository) => {
    const text = (await readSecret(name)).get(KEY);
    if (text === undefined) throw new Error(`Secret ${name} has no key ${KEY}`);
    const { auths } = jsonObject(text, `${KEY} of Secret ${name}`);
    const [best] = Object.entries(isRecord(auths) ? auths : {})
      // `docker login` leaves an empty entry when a credential helper holds the password.
      .filter(([, entry]) => !isRecord(entry) || Object.keys(entry).length > 0)
      .map(([key, entry]) => ({ entry, rank: closeness(key, host, repository) }))
      .filter(({ rank }) => rank >= 0)
      .sort((a, b) => b.rank - a.rank);
    if (!best) return undefined;
    const login = loginOf(best.entry);
    if (login) return login;
    throw new Error(
      `the entry for ${host} in Secret ${name} needs "auth" (user:password in base64), "username" and "password", or "identitytoken"`,
    );
  };
}
