export interface RegistryAddress {
  origin: string;
  /** With the port, unless it is the scheme's own. */
  host: string;
  /** The path that its repositories lie under, without outer slashes. */
  prefix: string;
}

const DOCKER_HUB = 'registry-1.docker.io';
const DOCKER_HUB_NAMES = new Set(['docker.io', 'index.docker.io']);

/** Reads `HOST[:PORT][/path]`, which means https, or a full URL. Errors do not repeat it: it may hold a password. */
export function parseRegistry(typed: string): RegistryAddress {
  const text = typed.includes('://') ? typed.trim() : `https://${typed.trim()}`;
  if (text.includes('@')) throw new Error("a registry's address may not hold credentials: put them in a pull Secret");
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash)
    throw new Error("a registry's address must be HOST[:PORT][/path], or an https: or http: URL");
  if (DOCKER_HUB_NAMES.has(url.host)) url.host = DOCKER_HUB;
  return { origin: url.origin, host: url.host, prefix: url.pathname.split('/').filter(Boolean).join('/') };
}
