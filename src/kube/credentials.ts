import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { createSecureContext, type SecureContext } from 'node:tls';
import { unlessAborted, withTimeout } from '../base/clock.ts';
import { hashOf } from '../base/hash.ts';
import { type PluginCredential, runPlugin } from './exec-plugin.ts';
import type { Access } from './kubeconfig.ts';
import { mendIpv6Tunnel } from './tunnel.ts';

export interface Session extends RequestOptions {
  agent: Agent;
  headers: OutgoingHttpHeaders;
  secureContext: SecureContext;
}

const FRESH_FOR_MS = 30_000;
/** The client library gives an `auth-provider` no deadline. */
const PROVIDER_MS = 5 * 60_000;

/** Gives each request current credentials and a pool of open connections. */
export class Credentials {
  private session?: Promise<Session>;
  private loaded?: Session;
  private freshUntil = 0;
  /** What the exec plugin last gave. It is kept until it expires or is refused. */
  private issued?: PluginCredential;
  private pool?: { agent: Agent; certificates: string; secureContext: SecureContext };

  constructor(
    private readonly access: Access,
    private readonly signal: AbortSignal,
  ) {}

  /** Concurrent callers share one load, so that an exec plugin starts once. */
  current(): Promise<Session> {
    if (!this.session || Date.now() >= this.freshUntil) {
      this.loaded = undefined;
      this.freshUntil = Number.POSITIVE_INFINITY;
      this.session = this.load();
      this.session.then(
        (session) => {
          this.loaded = session;
          this.freshUntil = Math.min(Date.now() + FRESH_FOR_MS, this.issued?.expiresAt ?? Number.POSITIVE_INFINITY);
        },
        () => {
          this.session = undefined;
        },
      );
    }
    return this.session;
  }

  /** Drops credentials that the server has refused, unless newer ones have already replaced them. */
  forget(refused: Session): void {
    if (refused !== this.loaded) return;
    this.session = undefined;
    this.issued = undefined;
  }

  dropIdleConnections(): void {
    for (const socket of Object.values(this.pool?.agent.freeSockets ?? {}).flat()) socket?.destroy();
  }

  /** Lets the requests under way finish, and keeps no connection after them. */
  drain(): void {
    Object.assign(this.pool?.agent ?? {}, { keepAlive: false });
    this.dropIdleConnections();
  }

  /** Frees the connections and the parsed certificates of a client that is not in use. The next request makes new ones. */
  rest(): void {
    if (!this.loaded) return;
    this.drain();
    this.pool = this.session = this.loaded = undefined;
  }

  close(): void {
    this.pool?.agent.destroy();
  }

  private async fromPlugin(): Promise<Partial<PluginCredential>> {
    const { plugin } = this.access;
    if (plugin && Date.now() >= (this.issued?.expiresAt ?? 0)) this.issued = await runPlugin(plugin, this.signal);
    return this.issued ?? {};
  }

  private async load(): Promise<Session> {
    const { token, cert, key } = await this.fromPlugin();
    const bearer = token ? { Authorization: `Bearer ${token}` } : {};
    const options: RequestOptions = { headers: { ...this.access.headers, ...bearer }, cert, key };
    await withTimeout(PROVIDER_MS, '5 min', this.signal, (signal) =>
      unlessAborted(this.access.config.applyToHTTPSOptions(options), signal),
    );
    const { server: lookup, proxy } = this.access.lookups ?? {};
    const certificates = hashOf([options.ca, options.cert, options.key].map(String));
    if (this.pool?.certificates !== certificates) {
      this.drain();
      // The library's agent knows the certificates and `proxy-url`; all it lacks is keep-alive.
      // `getName` is constant: there is one server, and Node would build a key from the certificates for each request.
      const agent = Object.assign(options.agent as Agent, {
        keepAlive: true,
        getName: () => 'server',
      });
      // The library leaves `timeout: undefined` here, which would overrule each request's limit for a silent proxy.
      Reflect.deleteProperty(Reflect.get(agent, 'options') ?? {}, 'timeout');
      // The library's HTTP and SOCKS proxy agents each take the proxy's DNS lookup from a different option.
      if (proxy) Object.assign(agent, { proxyRequestOptions: { lookup: proxy }, socketOptions: { lookup: proxy } });
      mendIpv6Tunnel(agent);
      // Without a shared context, each connection parses the certificates again.
      const secureContext = createSecureContext({ ca: options.ca, cert: options.cert, key: options.key });
      this.pool = { agent, certificates, secureContext };
    }
    // A token file often ends in a line break, which no header may hold.
    const headers = options.headers as Record<string, string>;
    if (headers.Authorization) headers.Authorization = headers.Authorization.trim();
    const { agent, secureContext } = this.pool;
    return { headers, auth: options.auth, servername: options.servername, lookup, agent, secureContext };
  }
}
