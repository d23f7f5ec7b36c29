import { LRUCache } from 'lru-cache';
import { CONFIG_MAP, type ConfigMap } from '../api/builtin.ts';
import type { Manifest } from '../api/generated/types.ts';
import { TEMPLATE } from '../api/kinds.ts';
import { LABEL } from '../api/names.ts';
import { remember } from '../base/collections.ts';
import { checkFormat } from '../base/format.ts';
import { REPO_LINK } from '../config/payloads.ts';
import type { Context } from '../kube/context.ts';
import { ignoring } from '../kube/errors.ts';
import { manifestSource } from '../release/source.ts';
import type { ModuleContent } from './content.ts';
import { contentChanged, type ModuleInventory, whyRepublished } from './record.ts';

const FORMAT = '1';

/**
 * Keeps the digest that each downloaded version first had, on the control plane. A runtime's own record cannot tell that
 * its wave gets other bytes than the canaries did.
 */
export class FirstContents {
  /** Each origin and digest that was found to agree. Callers that ask at the same time share the requests. */
  private readonly agreed = new LRUCache<string, Promise<string>>({ max: 10_000 });

  constructor(private readonly context: Pick<Context, 'cluster' | 'namespace'>) {}

  /** Compares with what the runtime has of this version, or else with what the first runtime got. */
  async whyChanged(
    manifest: Manifest,
    content: ModuleContent,
    inventory: ModuleInventory,
  ): Promise<string | undefined> {
    const { origin, digest } = content;
    if (inventory.record.content?.origin === origin) return whyRepublished(content, inventory);
    const { chart, link, component, template = '' } = manifestSource(manifest);
    if (!component && (chart?.link ?? link)?.startsWith(REPO_LINK)) return undefined;
    const key = `${origin} ${digest}`;
    const first = await remember<string, Promise<string>>(this.agreed, key, () =>
      this.record(origin, digest, template),
    ).catch((error: unknown) => {
      this.agreed.delete(key);
      throw error;
    });
    if (first === digest) return undefined;
    this.agreed.delete(key);
    return contentChanged(first, digest);
  }

  private async record(origin: string, digest: string, template: string): Promise<string> {
    const { cluster, namespace } = this.context;
    const ref = { ...CONFIG_MAP, namespace, name: `sluice-content-${origin}` };
    const known = await cluster.get(ref);
    checkFormat(`ConfigMap ${ref.name}`, known?.data?.format, FORMAT);
    if (known) return known.data?.digest ?? digest;
    // The garbage collector deletes the record with its template.
    const uid = template
      ? (await cluster.getMetadata({ ...TEMPLATE, namespace, name: template }))?.metadata.uid
      : undefined;
    const ownerReferences = uid ? [{ ...TEMPLATE, name: template, uid }] : undefined;
    const metadata = { namespace, name: ref.name, labels: { [LABEL.record]: 'content' }, ownerReferences };
    const made = await cluster
      .create<ConfigMap>({ ...CONFIG_MAP, metadata, data: { format: FORMAT, digest } })
      .catch(ignoring(409));
    return made ? digest : this.record(origin, digest, template);
  }
}
