import { existsSync, readFileSync } from 'node:fs';
import type { LookupFunction } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve, sep } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { parse } from 'yaml';
import { isRecord, valueAt } from '../base/fields.ts';
import { toText } from '../files/yaml/text.ts';
import { guardHost } from '../net/host-guard.ts';
import { type HostPolicy, portOf } from '../net/hosts.ts';
import { apiProxyFor } from '../net/proxy.ts';
import type { ExecPlugin } from './exec-plugin.ts';

export interface KubeconfigFlags {
  kubeconfig?: string;
  context?: string;
}

/** How to reach one cluster as one user. */
export interface Access {
  config: KubeConfig;
  headers: Record<string, string | string[]>;
  /** Where the credentials come from, for messages. */
  origin: string;
  plugin?: ExecPlugin;
  /** The namespace of the kubeconfig's context. */
  namespace?: string;
  /** Asked right before each write is sent. */
  mayWrite?(): boolean;
  maxResponseBytes?: number;
  /** DNS lookups that enforce the host policy on the server and the proxy. */
  lookups?: { server?: LookupFunction; proxy?: LookupFunction };
}

type Section = Record<string, unknown>;

interface Source {
  content: Section;
  folder: string;
}

interface Selection {
  cluster: Section;
  user: Section;
  namespace?: string;
}

const FILE_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile', 'token-file'];
const RUNS_CODE = ['exec', 'auth-provider'];
/** With any of these, kubectl does not run the user's exec plugin. */
const STATIC_CREDENTIALS = ['token', 'tokenFile', 'username', 'client-certificate', 'client-certificate-data'];

function parseSource(bytes: Uint8Array, name: string, folder: string): Source {
  try {
    const content: unknown = parse(toText(bytes), { logLevel: 'error', uniqueKeys: false }) ?? {};
    if (isRecord(content)) return { content, folder };
  } catch (error) {
    // Drop the parser's message: it quotes the file, which holds credentials.
    const line = valueAt(error, ['linePos', 0, 'line']);
    if (line) throw new Error(`${name} is not a kubeconfig: it is not valid YAML at line ${line}`);
  }
  throw new Error(`${name} is not a kubeconfig: it is not valid YAML, or not a mapping`);
}

/** Finds a named entry as kubectl does: the first file that has it wins, and its paths are relative to that file. */
function lookUp(sources: Source[], kind: 'cluster' | 'context' | 'user', name: unknown): Section | undefined {
  for (const { content, folder } of sources) {
    const entries = content[`${kind}s`];
    const entry: unknown = Array.isArray(entries) && entries.find((item) => isRecord(item) && item.name === name);
    if (!isRecord(entry)) continue;
    const section = isRecord(entry[kind]) ? { ...entry[kind] } : {};
    for (const field of FILE_FIELDS) if (section[field]) section[field] = resolve(folder, String(section[field]));
    // A command without a separator is looked up on PATH.
    const { exec } = section;
    if (isRecord(exec) && ['/', sep].some((separator) => String(exec.command).includes(separator)))
      section.exec = { ...exec, command: resolve(folder, String(exec.command)) };
    return section;
  }
  return undefined;
}

function select(sources: Source[], wanted: string | undefined, fix = 'set one'): Selection {
  const name = wanted ?? sources.map(({ content }) => content['current-context']).find(Boolean);
  if (!name) throw new Error(`the kubeconfig has no current context: ${fix}`);
  const context = lookUp(sources, 'context', name);
  if (!context) throw new Error(`the kubeconfig has no context "${name}"`);
  const cluster = lookUp(sources, 'cluster', context.cluster);
  if (!cluster?.server) throw new Error(`the kubeconfig has no server for cluster "${context.cluster}"`);
  const namespace = typeof context.namespace === 'string' ? context.namespace : undefined;
  return { cluster, user: lookUp(sources, 'user', context.user) ?? {}, namespace };
}

function toUrl(field: string, text: unknown): URL {
  if (!URL.canParse(String(text))) throw new Error(`the kubeconfig's "${field}" is not a URL`);
  return new URL(String(text));
}

/** The library knows only `as`. */
function impersonationOf(user: Section): Access['headers'] {
  const extra = Object.entries(isRecord(user['as-user-extra']) ? user['as-user-extra'] : {});
  const headers: [string, unknown][] = [
    ['Impersonate-User', user.as],
    ['Impersonate-Uid', user['as-uid']],
    ['Impersonate-Group', user['as-groups']],
    ...extra.map(([key, values]): [string, unknown] => [
      `Impersonate-Extra-${encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29')}`,
      values,
    ]),
  ];
  return Object.fromEntries(
    headers.filter(([, value]) => value).map(([name, value]) => [name, [value].flat().map(String)]),
  );
}

/** The part of a user that the library handles. */
function credentialsOf({ exec: _, as: __, ...user }: Section): Section {
  const { token, tokenFile } = user;
  if (!tokenFile || (token && !existsSync(String(tokenFile)))) return user;
  // The library ignores `tokenFile`, but rereads a token file that is given as an auth provider.
  return { ...user, token: undefined, 'auth-provider': { name: 'tokenFile', config: { tokenFile } } };
}

function toAccess({ cluster, user }: Selection, origin: string): Access {
  const server = String(cluster.server).includes('://')
    ? String(cluster.server).replace(/^\w+:/, (scheme) => scheme.toLowerCase())
    : `http://${cluster.server}`;
  const url = toUrl('server', server);
  const proxy = cluster['proxy-url'] || apiProxyFor(url);
  if (proxy && !cluster['proxy-url'] && !URL.canParse(String(proxy)))
    throw new Error('the proxy is not a valid URL: check HTTPS_PROXY and HTTP_PROXY');
  // kubectl sends no credentials over plain HTTP. The library accepts it only along with `insecure-skip-tls-verify`.
  const isPlain = url.protocol === 'http:';
  const tls = isPlain ? { 'insecure-skip-tls-verify': true } : cluster;
  const config = new KubeConfig();
  config.loadFromString(
    JSON.stringify({
      clusters: [{ name: 'cluster', cluster: { ...tls, server, 'proxy-url': proxy } }],
      users: [{ name: 'user', user: isPlain ? {} : credentialsOf(user) }],
      contexts: [{ name: 'context', context: { cluster: 'cluster', user: 'user' } }],
      'current-context': 'context',
    }),
  );
  const exec = isPlain || STATIC_CREDENTIALS.some((field) => user[field]) ? undefined : user.exec;
  return { config, origin, headers: impersonationOf(user), plugin: isRecord(exec) ? { exec, cluster } : undefined };
}

/** The user's own cluster: `--kubeconfig`, `KUBECONFIG`, `~/.kube/config`, or the pod's service account. */
export function ownAccess({ kubeconfig, context }: KubeconfigFlags): Access {
  const named = kubeconfig ? [kubeconfig] : (process.env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  const paths = (named.length > 0 ? named : [join(homedir(), '.kube', 'config')]).filter((path) => existsSync(path));
  if (paths.length > 0) {
    const sources = paths.map((path) => parseSource(readFileSync(path), path, dirname(path)));
    return toAccess(select(sources, context, 'set one, or pass --context'), `kubeconfig ${paths.join(', ')}`);
  }
  if (named.length > 0)
    throw new Error(`kubeconfig ${named.join(', ')} does not exist: fix --kubeconfig or KUBECONFIG`);
  if (!process.env.KUBERNETES_SERVICE_HOST)
    throw new Error('no kubeconfig found: pass --kubeconfig, or set KUBECONFIG');
  const config = new KubeConfig();
  // The pod's own API server is never reached through a proxy.
  config.loadFromCluster();
  return { config, headers: {}, origin: "the pod's service account" };
}

function guardUrl(hosts: HostPolicy, field: string, text: unknown): LookupFunction | undefined {
  if (!text) return undefined;
  const url = toUrl(field, text);
  return guardHost(hosts, url.hostname, portOf(url));
}

/** A kubeconfig that someone else wrote. It may not run a program, read the agent's files or name a refused host. */
export function untrustedAccess(bytes: Uint8Array, hosts: HostPolicy, origin: string): Access {
  const selected = select([parseSource(bytes, 'the value', '/')], undefined);
  const refused = [...RUNS_CODE, ...FILE_FIELDS].find((field) => selected.user[field] || selected.cluster[field]);
  if (refused)
    throw new Error(`the kubeconfig uses "${refused}", which is not allowed: embed a token or a certificate`);
  const access = toAccess(selected, origin);
  // A proxy from the environment is the operator's own choice, so only the kubeconfig's is checked.
  const lookups = {
    server: guardUrl(hosts, 'server', access.config.getCurrentCluster()?.server),
    proxy: guardUrl(hosts, 'proxy-url', selected.cluster['proxy-url']),
  };
  return { ...access, lookups, namespace: selected.namespace };
}
