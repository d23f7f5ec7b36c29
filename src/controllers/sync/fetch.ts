import type { GitSync } from '../../api/generated/types.ts';
import { isDeleting } from '../../api/object.ts';
import { intervalMs } from '../../base/duration.ts';
import { type Outcome, REST } from '../../kube/controller.ts';
import type { SyncDeps } from './session.ts';

const OTHER_AGENT_RECHECK_MS = 5 * 60_000;

export function intervalOf({ spec }: GitSync): number {
  return intervalMs(spec.interval ?? '1m');
}

/** Fetches a GitSync's commit, and hands it to the queue that applies it. */
export async function poll(deps: SyncDeps, key: string, signal: AbortSignal): Promise<Outcome> {
  const sync = deps.syncs.get(key);
  if (sync && !(await deps.syncs.isServed(sync))) {
    await deps.forget(key);
    return { next: 'check', afterMs: OTHER_AGENT_RECHECK_MS };
  }
  if (!sync || sync.spec.suspend || isDeleting(sync) || deps.whyInvalid(sync)) {
    deps.queues.apply.add(key);
    return REST;
  }
  const [session, spec] = [deps.session(key), deps.specOf(sync)];
  // Loading the inventory now lets the first pass notice if someone syncs during this fetch. That pass reports any failure.
  if (!session.state.polled) await session.syncer.inventory.load().catch(() => {});
  const { missing } = session.state;
  const earlier =
    missing && (await session.fetch({ ...spec, ref: { commit: missing.commit }, path: missing.path }, signal));
  if (earlier?.outcome === 'read') session.dispatch({ type: 'missingFetched', revision: earlier.revision });
  const startedAt = performance.now();
  const attempt = await session.fetch(spec, signal);
  signal.throwIfAborted();
  session.dispatch({ type: 'polled', fetch: { attempt, sync, startedAt } });
  return attempt.outcome === 'unfetched'
    ? { next: 'retry', withinMs: intervalOf(sync) }
    : { next: 'check', afterMs: intervalOf(sync) };
}
