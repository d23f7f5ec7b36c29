import { isKind } from '../api/builtin.ts';
import type { ModuleReleaseMeta } from '../api/generated/types.ts';
import { RELEASE } from '../api/kinds.ts';
import { refOf } from '../api/object.ts';
import { hashOf } from '../base/hash.ts';
import { type Baseline, memoOf } from '../checks/baseline.ts';
import { heldChannels } from '../checks/holds.ts';
import type { Desired, Unfinished } from '../deploy/model.ts';
import type { Cluster } from '../kube/cluster.ts';
import { channelsOf } from '../release/channels.ts';
import { readUsage } from './usage.ts';

interface KeptChannels {
  /** The objects to apply: each release with the channels that it may not lose yet. */
  desired: Desired[];
  releases: ModuleReleaseMeta[];
  /** One result for each held channel. Its id joins the release's id, the channel and the version. */
  held: Unfinished[];
}

function shrinking(
  desired: Desired[],
  baseline: Baseline,
): { item: Desired; before: ModuleReleaseMeta; after: ModuleReleaseMeta }[] {
  const changed = desired.filter(({ id, hash, memo }) => memo && baseline.get(id)?.hash !== hash);
  return changed.flatMap((item) => {
    const [before, after] = [baseline.get(item.id)?.object, item.object];
    if (!before || !isKind(before, RELEASE) || !isKind(after, RELEASE)) return [];
    const kept = channelsOf(after);
    return [...channelsOf(before).keys()].some((channel) => !kept.has(channel)) ? [{ item, before, after }] : [];
  });
}

/** Removing a channel that Kymas follow is a delete too, and is held unless its id is among `approved`. */
export async function keepFollowedChannels(
  cluster: Cluster,
  desired: Desired[],
  baseline: Baseline,
  approved: ReadonlySet<string>,
): Promise<KeptChannels> {
  const candidates = shrinking(desired, baseline);
  const refs = candidates.map(({ after }) => refOf(after));
  const usage = await readUsage(cluster, refs);
  const replaced = new Map<Desired, Desired & { object: ModuleReleaseMeta }>();
  const held: Unfinished[] = [];
  for (const { item, before, after } of candidates) {
    const kept = heldChannels(before, after, usage)
      .map((entry) => ({ ...entry, id: `${item.id} ${entry.channel} ${entry.version}` }))
      .filter(({ id }) => !approved.has(id));
    if (kept.length === 0 || !after.spec) continue;
    const channels = [...(after.spec.channels ?? []), ...kept.map(({ channel, version }) => ({ channel, version }))];
    const object = { ...after, spec: { ...after.spec, channels } };
    // An encrypted release must not be taken for its declared content, and its hash must tell nothing of its values.
    const hash = hashOf(item.aliases ? [item.hash, channels] : object);
    replaced.set(item, { ...item, object, memo: memoOf(object), hash, aliases: item.aliases && [hash] });
    for (const { id, channel, reason } of kept)
      held.push({
        id,
        ref: refOf(after),
        action: 'held',
        message: `channel ${channel} stays: ${reason}`,
        hold: { key: id, isDangerous: true },
      });
  }
  return {
    held,
    releases: Array.from(replaced.values(), ({ object }) => object),
    desired: replaced.size > 0 ? desired.map((item) => replaced.get(item) ?? item) : desired,
  };
}
