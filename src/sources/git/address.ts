import { unescape as percentDecode } from 'node:querystring';
import { fileURLToPath } from 'node:url';
import { redact } from '../../base/redact.ts';
import { portOf } from '../../net/hosts.ts';

export interface Login {
  username: string;
  password: string;
}

/** A Git repository's address, in any of the forms that `git clone` takes. */
export interface GitAddress {
  kind: 'local' | 'http' | 'ssh';
  /** The folder, or the URL without a password. */
  location: string;
  /** Safe to print. */
  shown: string;
  /** Empty for a folder. */
  host: string;
  port?: number;
  /** The segments of the path, without the last one's `.git`. */
  path: string[];
  login?: Login;
}

const INVALID = 'the URL is not valid: if it holds a password, percent-encode the password or move it to a Secret';
// No user, host or path starts with a hyphen, so none can be taken for an option.
const USER_AND_HOST = String.raw`(?:\w[\w.+-]*@)?(?:\w[\w.-]*|\[[\w:][\w:.-]*\])`;
const SSH_URL = new RegExp(String.raw`^ssh://${USER_AND_HOST}(?::\d+)?/[^-@\p{Cc}][^@\p{Cc}]*$`, 'iu');
const SCP_LIKE = new RegExp(String.raw`^(?!(?:https?|ssh|file):)${USER_AND_HOST}:(?!//)[^-:@\p{Cc}][^@\p{Cc}]*$`, 'iu');

export function isLocal(url: string): boolean {
  return url.startsWith('file:') || !/^[^/]+:/.test(url);
}

function segmentsOf(path: string): string[] {
  return path
    .replace(/\.git\/*$/i, '')
    .split('/')
    .filter(Boolean);
}

function httpAddress(url: string): GitAddress {
  try {
    const parsed = new URL(url);
    const { origin, hostname: host, pathname, search, hash, username, password } = parsed;
    // A raw "/", "?" or "#" in a password ends the host early, and the rest of the password would be sent and shown.
    if ((pathname + search + hash).includes('@')) throw new Error(INVALID);
    const location = origin + pathname.replace(/\/+$/, '');
    const login = { username: decodeURIComponent(username), password: decodeURIComponent(password) };
    const path = segmentsOf(pathname).map((segment) => percentDecode(segment));
    return {
      kind: 'http',
      location,
      shown: location,
      host,
      port: portOf(parsed),
      path,
      login: username || password ? login : undefined,
    };
  } catch {
    throw new Error(INVALID);
  }
}

function sshAddress(url: string): GitAddress {
  const [, scheme, name = '', digits, path = ''] =
    /^(ssh:\/\/)?(?:[^@]*@)?(\[.*?\]|[^:/]*)(?::(\d+)\/)?:?(.*)/i.exec(url) ?? [];
  // Git also reads `[host:port]` as a host and a port. Without a scheme, digits after a colon start the path.
  const [, host = name.replace(/^\[|\]$/g, ''), port = scheme && digits] = /^\[([^:]*):(\d+)\]$/.exec(name) ?? [];
  return {
    kind: 'ssh',
    location: url.replace(/^ssh:/i, 'ssh:'),
    shown: redact(url),
    host,
    port: Number(port ?? 22),
    path: segmentsOf(scheme ? path : `${digits ?? ''}/${path}`).map((segment) => percentDecode(segment)),
  };
}

/** What kind of repository a URL names. Errors never repeat the URL. */
export function parseGitAddress(text: string): GitAddress {
  if (isLocal(text)) {
    const location = text.startsWith('file:') ? fileURLToPath(text) : text;
    return { kind: 'local', location, shown: redact(text), host: '', path: segmentsOf(location) };
  }
  const url = text.trim();
  if (/^https?:\/\//i.test(url)) return httpAddress(url);
  if (SSH_URL.test(url) || SCP_LIKE.test(url)) return sshAddress(url);
  if (/^(?!ssh:)[\w+.-]+:(:|\/\/)/i.test(url))
    throw new Error('only https:, http: and SSH URLs, and local folders, are supported');
  throw new Error(`${INVALID}. An SSH URL holds no password: write ssh://user@host/path or user@host:path`);
}

/** Nothing for text that is no address. */
export function tryParseGitAddress(text: string): GitAddress | undefined {
  try {
    return parseGitAddress(text);
  } catch {
    return undefined;
  }
}

/** The host and path that a repository's addresses share. Large hosts serve SSH under a name of its own. */
function identityOf({ host, path }: GitAddress): string[] {
  const site = host.toLowerCase().replace(/^(www|ssh|altssh|vs-ssh)\./, '');
  const names = path.map((name) => name.toLowerCase());
  const azure = /^(?:dev\.azure|(?:(.+)\.)?visualstudio)\.com$/.exec(site);
  if (!azure) return [site, ...names];
  // Of Azure DevOps's many forms, all have the organization and the repository, and not all the project.
  return ['dev.azure.com', azure[1] ?? names[names[0] === 'v3' ? 1 : 0] ?? '', ...names.slice(-1)];
}

/** Two servers of one protocol on one host, each on a port that its URL names. A default port may be a proxy for another. */
function areOtherServers(one: GitAddress, other: GitAddress): boolean {
  if (one.kind !== 'http' || other.kind !== 'http') return false;
  const [a, b] = [new URL(one.location), new URL(other.location)];
  return a.protocol === b.protocol && a.port !== '' && b.port !== '' && a.port !== b.port;
}

/** Whether two URLs name one repository, over whichever protocol. It guards deletes, so it errs towards yes. */
export function isSameRepository(a: string, b: string): boolean {
  const [one, other] = [tryParseGitAddress(a), tryParseGitAddress(b)];
  if (!one || !other) return a.toLowerCase() === b.toLowerCase();
  if (areOtherServers(one, other)) return false;
  const [[host, ...path], [otherHost, ...otherPath]] = [identityOf(one), identityOf(other)];
  // One protocol's path may have a prefix that the other's lacks, such as `/srv/git` or Bitbucket Data Center's `scm`.
  const start = one.kind === other.kind ? 0 : -Math.min(path.length, otherPath.length);
  return host === otherHost && path.slice(start).join('/') === otherPath.slice(start).join('/');
}
