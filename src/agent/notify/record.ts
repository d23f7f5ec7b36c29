import { CONFIG_MAP, type ConfigMap } from '../../api/builtin.ts';
import { LABEL } from '../../api/names.ts';
import { checkFormat } from '../../base/format.ts';
import { hashOf } from '../../base/hash.ts';
import { type Context, startCache } from '../../kube/context.ts';
import type { Reflector } from '../../kube/reflector.ts';
import type { Outbox } from './outbox.ts';

const FORMAT = '1';

function outboxIn({ metadata, data = {} }: ConfigMap): Outbox {
  checkFormat(`ConfigMap ${metadata.name}`, data.format, FORMAT);
  try {
    const { seen, owed }: Outbox = JSON.parse(data.outbox ?? '');
    return { seen: { ...seen }, owed: [...owed] };
  } catch {
    throw new Error(`ConfigMap ${metadata.name} cannot be read: delete it, and notifications start anew`);
  }
}

/** Keeps the outbox of each GitSync in a ConfigMap. Topics have separate ones, since two agents may share the work. */
export class OutboxRecords {
  readonly cache: Reflector<ConfigMap>;
  private readonly label: string;

  constructor(
    private readonly context: Context,
    topic: string,
  ) {
    this.label = `notify-${topic}`;
    const scope = { namespace: context.namespace, labelSelector: `${LABEL.record}=${this.label}` };
    this.cache = startCache(context, CONFIG_MAP, { scope });
  }

  has(gitSync: string): boolean {
    return this.stored(gitSync) !== undefined;
  }

  read(gitSync: string): Outbox | undefined {
    const stored = this.stored(gitSync);
    return stored && outboxIn(stored);
  }

  async write(gitSync: string, outbox: Outbox): Promise<void> {
    const { cluster, namespace } = this.context;
    const data = { format: FORMAT, gitSync, outbox: JSON.stringify(outbox) };
    if (this.stored(gitSync)?.data?.outbox === data.outbox) return;
    const metadata = { namespace, name: this.nameOf(gitSync), labels: { [LABEL.record]: this.label } };
    await this.cache.track(cluster.apply<ConfigMap>({ ...CONFIG_MAP, metadata, data }));
  }

  async erase(gitSync: string): Promise<void> {
    const stored = this.stored(gitSync);
    if (!stored) return;
    checkFormat(`ConfigMap ${stored.metadata.name}`, stored.data?.format, FORMAT);
    await this.context.cluster.delete(stored);
  }

  private stored(gitSync: string): ConfigMap | undefined {
    return this.cache.store.get(`${this.context.namespace}/${this.nameOf(gitSync)}`);
  }

  private nameOf(gitSync: string): string {
    return `sluice-${this.label}-${hashOf(gitSync).slice(0, 16)}`;
  }
}
