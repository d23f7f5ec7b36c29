import type { Check, Rollout } from '../../api/generated/types.ts';
import { sleep } from '../../base/clock.ts';
import { canonicalJson } from '../../base/hash.ts';
import { messageOf } from '../../base/text.ts';
import type { Context } from '../../kube/context.ts';
import { secretsOf } from '../../kube/secrets.ts';
import { queryKey } from '../../release/rollout/checks.ts';
import type { Sample } from '../../release/rollout/model.ts';
import { fillQuery } from '../../release/rollout/promql.ts';
import { checkIntervalMs } from '../../release/rollout/reading.ts';
import { httpCredentials, tidySecret } from '../../sources/git/credentials.ts';
import { instantQuery } from '../../sources/prometheus.ts';

/** A query gets as long as its interval, within these bounds. */
const TIMEOUT = { shortestMs: 2000, longestMs: 30_000 };

interface Polling {
  /** Of the Rollout and its checks. */
  identity: string;
  samples: Map<string, Sample>;
  stop: AbortController;
}

/** Runs the queries of each running Rollout, outside the workers, and queues the Rollout after each answer. */
export class Sampler {
  private readonly pollings = new Map<string, Polling>();

  constructor(
    private readonly context: Context,
    private readonly wake: (key: string) => void,
  ) {
    context.signal.addEventListener('abort', () => {
      for (const key of [...this.pollings.keys()]) this.stop(key);
    });
  }

  /** The latest sample of each check that has been tried for this Rollout, by `queryKey`. */
  samplesOf(key: string, rollout: Rollout, checks: Check[]): ReadonlyMap<string, Sample> {
    const polling = this.pollings.get(key);
    return polling?.identity === identityOf(rollout, checks) ? polling.samples : new Map();
  }

  keepPolling(key: string, rollout: Rollout, checks: Check[]): void {
    const identity = identityOf(rollout, checks);
    if (this.pollings.get(key)?.identity === identity) return;
    this.stop(key);
    if (checks.length === 0 || this.context.signal.aborted) return;
    const polling = { identity, samples: new Map(), stop: new AbortController() };
    this.pollings.set(key, polling);
    // Checks that differ only in their bounds share a query.
    const slowestFirst = checks.toSorted((a, b) => checkIntervalMs(b) - checkIntervalMs(a));
    for (const check of new Map(slowestFirst.map((one) => [queryKey(one), one])).values())
      void this.poll(key, rollout, check, polling);
  }

  stop(key: string): void {
    this.pollings.get(key)?.stop.abort();
    this.pollings.delete(key);
  }

  private async poll(
    key: string,
    rollout: Rollout,
    check: Check,
    { samples, stop: { signal } }: Polling,
  ): Promise<void> {
    const { clock } = this.context;
    while (!signal.aborted) {
      const takenAt = clock.now();
      const result = await this.ask(rollout, check, signal).then(
        (values) => ({ values }),
        (error: unknown) => ({ problem: `cannot query Prometheus: ${messageOf(error)}` }),
      );
      if (signal.aborted) return;
      samples.set(queryKey(check), { takenAt, ...result });
      this.wake(key);
      await sleep(clock, takenAt + checkIntervalMs(check) - clock.now(), signal);
    }
  }

  private async ask({ spec }: Rollout, check: Check, signal: AbortSignal): Promise<Map<string, number[]>> {
    const [{ cluster, namespace, hosts }, { address, query, runtimeLabel, secretRef }] = [
      this.context,
      check.prometheus,
    ];
    const secret = secretRef && tidySecret(secretRef.name, await secretsOf(cluster, namespace)(secretRef.name));
    const timeoutMs = Math.min(TIMEOUT.longestMs, Math.max(TIMEOUT.shortestMs, checkIntervalMs(check)));
    const credentials = secret && httpCredentials(secret);
    return instantQuery({
      address,
      query: fillQuery(query, spec),
      label: runtimeLabel,
      credentials,
      hosts,
      signal,
      timeoutMs,
    });
  }
}

function identityOf({ spec }: Rollout, checks: Check[]): string {
  return canonicalJson([spec.id, checks.map(({ prometheus, interval }) => [prometheus, interval])]);
}
