import type { Kind } from '../api/builtin.ts';
import type { KubeObject } from '../api/object.ts';
import type { Clock } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import type { HostPolicy } from '../net/hosts.ts';
import type { Cluster } from './cluster.ts';
import { Reflector, type ReflectorOptions } from './reflector.ts';
import type { Reporter } from './reporter.ts';

export interface Context {
  cluster: Cluster;
  /** The agent's namespace. */
  namespace: string;
  /** The hosts that cluster objects and Secrets may make the agent connect to. */
  hosts: HostPolicy;
  clock: Clock;
  log: Log;
  reporter: Reporter;
  /** Aborts when the agent stops, or stops leading. */
  signal: AbortSignal;
  /** False once this replica no longer leads. Pass it into the `Access` of every other cluster. */
  mayWrite(): boolean;
}

export type CacheOptions<T extends KubeObject> = Partial<
  Pick<ReflectorOptions<T>, 'scope' | 'isInScope' | 'indexTerms' | 'trim'>
>;

/** Starts a cache of one kind, by default in the agent's namespace, that runs until the context's signal aborts. */
export function startCache<T extends KubeObject>(
  context: Omit<Context, 'mayWrite' | 'reporter' | 'hosts'>,
  kind: Kind<T>,
  options: CacheOptions<T> = {},
): Reflector<T> {
  const { cluster, clock, log, namespace, signal } = context;
  const reflector = new Reflector({ cluster, clock, log, kind, scope: { namespace }, ...options });
  void reflector.run(signal);
  return reflector;
}
