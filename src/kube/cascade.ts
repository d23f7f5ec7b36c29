import { CONFIG_MAP, type ConfigMap } from '../api/builtin.ts';
import { LABEL } from '../api/names.ts';
import { describe, type KubeObject, refOf } from '../api/object.ts';
import { hashOf } from '../base/hash.ts';
import type { Cluster } from './cluster.ts';
import { ApiError, ignoring } from './errors.ts';
import { hasFinalizer } from './finalizers.ts';

const DEPENDENT_OF = 'sluice.dev/dependent-of';

function markerOf({ kind, metadata: { namespace, uid } }: KubeObject): { namespace?: string; name: string } {
  return { namespace, name: `sluice-${kind.toLowerCase()}-${hashOf(uid).slice(0, 12)}` };
}

/**
 * Tells whether an object was deleted with `--cascade=orphan`. The server then adds finalizer `orphan`, but the garbage
 * collector takes it off within moments, whether or not an agent has seen it. What lasts is that the object's dependents
 * lose their owner reference, so the object gets one empty ConfigMap as a dependent.
 */
export class Cascades {
  private readonly marked = new Set<string | undefined>();

  constructor(private readonly cluster: Cluster) {}

  async prepare(owner: KubeObject): Promise<void> {
    const [{ apiVersion, kind }, { namespace, name, uid = '' }] = [owner, owner.metadata];
    if (this.marked.has(uid)) return;
    if (!(await this.find(owner))) {
      const place = hashOf([kind, name]);
      const scope = { namespace, labelSelector: `${DEPENDENT_OF}=${place}`, metadataOnly: true };
      // Delete the markers of earlier owners of this name, such as a Manifest that the kyma controller has replaced.
      for (const marker of await this.cluster.list(CONFIG_MAP, scope))
        if (marker.metadata.name !== markerOf(owner).name) await this.cluster.delete(marker).catch(ignoring(409));
      const labels = { [LABEL.record]: 'dependent', [DEPENDENT_OF]: place };
      const ownerReferences = [{ apiVersion, kind, name, uid }];
      await this.cluster.apply<ConfigMap>({ ...CONFIG_MAP, metadata: { ...markerOf(owner), labels, ownerReferences } });
    }
    this.marked.add(uid);
  }

  /** Fails with 409 if `owner` is out of date. */
  async isOrphaned(owner: KubeObject): Promise<boolean> {
    if (hasFinalizer(owner, 'orphan')) return true;
    const marker = await this.find(owner);
    if (marker) return !marker.metadata.ownerReferences?.length;
    // The marker is also deleted with our finalizer. Check the server, or a stale cache would cause an uninstall.
    const live = await this.cluster.getMetadata(refOf(owner));
    if (
      live?.metadata.uid === owner.metadata.uid &&
      live?.metadata.finalizers?.join() === owner.metadata.finalizers?.join()
    )
      return false;
    throw new ApiError(409, `${describe(refOf(owner))} has just changed: try again`);
  }

  /** Call once the owner's finalizer has been removed. */
  async forget(owner: KubeObject): Promise<void> {
    this.marked.delete(owner.metadata.uid);
    // The garbage collector may be deleting the marker too.
    await this.cluster.delete({ ...CONFIG_MAP, metadata: markerOf(owner) });
  }

  private find(owner: KubeObject): Promise<KubeObject | undefined> {
    return this.cluster.getMetadata({ ...CONFIG_MAP, ...markerOf(owner) });
  }
}
