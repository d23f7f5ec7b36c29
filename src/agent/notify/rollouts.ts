import { conditionOf } from '../../api/conditions.ts';
import type { GitSync, Rollout } from '../../api/generated/types.ts';
import { keyOf } from '../../api/object.ts';
import { hashOf } from '../../base/hash.ts';
import { sortedBy } from '../../base/text.ts';
import { isBaseline } from '../../explain/rollouts.ts';
import { syncRefOf } from '../../explain/sync-steps.ts';
import type { Fleet } from '../../fleet/caches.ts';
import type { ServedObjects } from '../../kube/served-objects.ts';
import { offerFor } from '../../release/catalogue.ts';
import { progressOf } from '../../release/pacing.ts';
import { releasingCommit, rolloutNews } from './notice.ts';
import type { Topic } from './notifier.ts';
import type { Look, Seen } from './outbox.ts';

const ENDED = new Set(['RolledBack', 'Completed']);
const TOLD = new Set([...ENDED, 'Halted', 'RollingBack', 'WaitingForEvidence', 'WaitingForApproval']);

function reasonOf(rollout: Rollout): string {
  return (progressOf(rollout) && conditionOf(rollout, 'Ready')?.reason) ?? '';
}

function stateOf(rollout: Rollout): string {
  const [{ id = '', version }, reason] = [rollout.spec, reasonOf(rollout)];
  const request = reason === 'WaitingForApproval' && rollout.status?.approvalRequest;
  return hashOf([id, version, TOLD.has(reason) && reason, request ?? false]).slice(0, 12);
}

/** An entry of `seen` is a Rollout's state. If receivers were told of that state, a space and the commit follow. */
interface Step {
  entry?: string;
  found?: Look['found'][number];
}

function ownStep(sync: GitSync, rollout: Rollout, entry: string | undefined, isFirstLook: boolean): Step {
  const [reason, state] = [reasonOf(rollout), stateOf(rollout)];
  // A Rollout that starts out complete only records what the fleet already runs.
  const isPast = isFirstLook ? ENDED.has(reason) : !entry && isBaseline(rollout);
  if (!TOLD.has(reason) || isPast) return { entry: state };
  // A rollout can end before the sync pass that started it has added the commit to the history.
  const commit = releasingCommit(sync, rollout)?.id.slice(0, 12) ?? '';
  const [was, toldCommit] = entry?.split(' ') ?? [];
  if (was === state && (toldCommit === undefined || !commit || commit === toldCommit)) return { entry };
  return { entry: `${state} ${commit}`, found: { news: rolloutNews(sync, rollout), isOnlyStatus: was === state } };
}

/** The end of another GitSync's rollout is noted, so that it is no news when this one takes the release over. */
function otherStep(rollout: Rollout, entry: string | undefined): Step {
  const state = stateOf(rollout);
  return { entry: ENDED.has(reasonOf(rollout)) && !entry?.startsWith(state) ? state : entry };
}

export function lookAtRollouts(
  sync: GitSync,
  before: Seen | undefined,
  rollouts: Rollout[],
  isOwn: (rollout: Rollout) => boolean,
): Look {
  const known = new Map(Object.entries(before ?? {}));
  const look: Look = { seen: {}, found: [] };
  for (const rollout of sortedBy(rollouts, keyOf)) {
    const { name } = rollout.metadata;
    const { entry, found } =
      reasonOf(rollout) && isOwn(rollout)
        ? ownStep(sync, rollout, known.get(name), !before)
        : otherStep(rollout, known.get(name));
    if (entry) look.seen[name] = entry;
    if (found) look.found.push(found);
  }
  return look;
}

/** How rollouts go, for the receivers of the GitSync that applied the release. */
export function rolloutTopic(fleet: Fleet, syncs: ServedObjects<GitSync>): Topic {
  const { rollouts, releases, templates, catalogue } = fleet;
  function owns({ metadata }: GitSync, { spec }: Rollout): boolean {
    const source = offerFor(catalogue, spec.module, spec.channel)?.source;
    const owner = source && syncRefOf(source);
    return owner?.name === metadata.name && owner.namespace === metadata.namespace;
  }
  return {
    name: 'rollout',
    watch(wake) {
      function wakeAll(): void {
        for (const sync of syncs.all()) if (sync.spec.notify?.length) wake(keyOf(sync));
      }
      rollouts.store.onChange((before, after) => {
        if (!before || !after || stateOf(before) !== stateOf(after)) wakeAll();
      });
      for (const { store } of [releases, templates]) store.onChange(wakeAll);
      return fleet.synced;
    },
    isOurs: async (sync, hasOutbox) =>
      hasOutbox || sync.metadata.namespace === fleet.namespace || rollouts.store.all().some((one) => owns(sync, one)),
    look: (sync, seen) => lookAtRollouts(sync, seen, rollouts.store.all(), (one) => owns(sync, one)),
  };
}
