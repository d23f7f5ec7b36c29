import type { ReadSecret } from '../kube/secrets.ts';
import { basicAuthorization } from '../net/http.ts';
import { requireKeys, tidySecret } from '../sources/git/credentials.ts';
import { closeness, pullSecret, type RegistryCredentials } from '../sources/oci/pull-secret.ts';

/** Maps kapp-controller's Secret keys to those of a GitSync. */
const SSH_KEYS = new Map([
  ['ssh-privatekey', 'identity'],
  ['ssh-knownhosts', 'known_hosts'],
]);

export async function login(readSecret: ReadSecret, name: string): Promise<string> {
  const { username, password } = requireKeys(tidySecret(name, await readSecret(name)), ['username', 'password']);
  return basicAuthorization(username, password);
}

/** vendir's keys. With `hostname` the login is for that registry only. `token` is the registry's own bearer token. */
export function registryLogin(readSecret: ReadSecret, name: string): RegistryCredentials {
  return async (host, repository) => {
    const { values } = tidySecret(name, await readSecret(name));
    if (values.has('.dockerconfigjson')) return pullSecret(readSecret, name)(host, repository);
    const [hostname, identityToken] = [values.get('hostname'), values.get('identity-token')];
    if (hostname && closeness(hostname, host, repository) < 0) return undefined;
    if (identityToken && !values.has('password')) return { identityToken };
    if (values.has('username')) return login(readSecret, name);
    if (values.has('token')) return `Bearer ${values.get('token')}`;
    throw new Error(
      `Secret ${name} has nothing for a registry: the keys expected are .dockerconfigjson; username and password; token; or identity-token`,
    );
  };
}

/** Reads an App's Secret with the keys that a GitSync's would have. */
export function asGitSecrets(readSecret: ReadSecret): ReadSecret {
  return async (name) =>
    new Map(Array.from(await readSecret(name), ([key, value]) => [SSH_KEYS.get(key) ?? key, value]));
}

/** vendir trusts any host if there are no known hosts. Sluice does not, and says what is missing in an App's words. */
export async function requireSshKeys(readSecret: ReadSecret, name: string | undefined): Promise<void> {
  const expected = 'an SSH URL needs a secretRef with the keys ssh-privatekey and ssh-knownhosts';
  if (!name) throw new Error(expected);
  const { values } = tidySecret(name, await readSecret(name));
  const missing = [...SSH_KEYS].filter((keys) => !keys.some((key) => values.has(key))).map(([key]) => key);
  if (missing.length > 0) throw new Error(`Secret ${name} lacks ${missing.join(' and ')}: ${expected}`);
}

/** Puts an App's keys in place of a GitSync's, in the message of a failed SSH fetch. */
export function withAppKeys(message: string): string {
  return message.replace(/(?<=\(|check )identity\b/, 'ssh-privatekey').replace(/(?<= )known_hosts\b/, 'ssh-knownhosts');
}
