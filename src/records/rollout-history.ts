import { CONFIG_MAP, type ConfigMap } from '../api/builtin.ts';
import type { Rollout } from '../api/generated/types.ts';
import { LABEL } from '../api/names.ts';
import { checkFormat } from '../base/format.ts';
import { canonicalJson, hashOf } from '../base/hash.ts';
import type { Cluster } from '../kube/cluster.ts';
import { type PastRollout, withRollout } from '../release/rollout/history.ts';

const [FORMAT, RECORD] = ['1', 'history'];

export interface ChannelHistory {
  module: string;
  channel: string;
  rollouts: PastRollout[];
}

function historyIn({ metadata, data = {} }: ConfigMap): ChannelHistory {
  checkFormat(`ConfigMap ${metadata.name}`, data.format, FORMAT);
  return { module: data.module ?? '', channel: data.channel ?? '', rollouts: JSON.parse(data.rollouts ?? '[]') };
}

export async function readHistories(cluster: Cluster, namespace: string): Promise<ChannelHistory[]> {
  return (await cluster.list(CONFIG_MAP, { namespace, labelSelector: `${LABEL.record}=${RECORD}` })).map(historyIn);
}

/** Keeps each channel's rollouts in a ConfigMap that has no owner, so that it outlasts the Rollout. */
export class RolloutHistories {
  /** What was last read or written, by name. Only a change of the entry costs a request. */
  private readonly known = new Map<string, PastRollout[]>();

  constructor(
    private readonly cluster: Cluster,
    private readonly namespace: string,
  ) {}

  async record(rollout: Rollout, now: number): Promise<void> {
    const { module, channel } = rollout.spec;
    const name = `sluice-history-${hashOf([module, channel]).slice(0, 16)}`;
    const isSame = (history: PastRollout[] | undefined): boolean =>
      history !== undefined && canonicalJson(withRollout(history, rollout, now)) === canonicalJson(history);
    if (isSame(this.known.get(name))) return;
    const live = await this.cluster.get({ ...CONFIG_MAP, namespace: this.namespace, name });
    const stored = live ? historyIn(live).rollouts : [];
    const rollouts = withRollout(stored, rollout, now);
    const data = { format: FORMAT, module, channel, rollouts: JSON.stringify(rollouts) };
    const metadata = { namespace: this.namespace, name, labels: { [LABEL.record]: RECORD } };
    if (!live) await this.cluster.create<ConfigMap>({ ...CONFIG_MAP, metadata, data });
    else if (!isSame(stored)) await this.cluster.replace({ ...live, data });
    this.known.set(name, rollouts);
  }
}
