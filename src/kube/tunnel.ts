import type { Agent } from 'node:http';
import type { RequestOptions } from 'node:https';
import { isIPv6 } from 'node:net';
import { checkServerIdentity } from 'node:tls';

/** The client library's agent for an HTTP(S) proxy. */
interface TunnelAgent {
  proxy: Pick<URL, 'protocol' | 'username' | 'password' | 'hostname' | 'port'>;
  createConnection(options: RequestOptions, callback: unknown): unknown;
}

function withoutBrackets(host: string): string {
  return host.replace(/^\[|\]$/g, '');
}

/** The library leaves an IPv6 server's brackets out of CONNECT, and looks an IPv6 proxy up in DNS with its brackets. */
export function mendIpv6Tunnel(agent: Agent): void {
  if (!(Reflect.get(agent, 'proxy') instanceof URL)) return;
  const tunnel = agent as unknown as TunnelAgent;
  const { protocol, username, password, hostname, port } = tunnel.proxy;
  tunnel.proxy = { protocol, username, password, hostname: withoutBrackets(hostname), port };
  const connect = tunnel.createConnection.bind(tunnel);
  tunnel.createConnection = (options, callback) => {
    const host = options.host ?? '';
    if (!isIPv6(host)) return connect(options, callback);
    const bracketed: RequestOptions = {
      ...options,
      host: `[${host}]`,
      checkServerIdentity: (name, certificate) => checkServerIdentity(withoutBrackets(name), certificate),
    };
    return connect(bracketed, callback);
  };
}
