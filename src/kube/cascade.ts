import { CONFIG_MAP, type ConfigMap } from '../api/builtin.ts';
import { LABEL } from '../api/names.ts';
import { describe, type KubeObject, refOf } from '../api/object.ts';
import { hashOf } from '../base/hash.ts';
import type { Cluster } from './cluster.ts';
import { ApiError, ignoring } from './errors.ts';
import { hasFinalizer } from './finalizers.ts';

const OWNER_UID = 'sluice.dev/dependent-of';

/** Named after the owner's name, so that a successor finds the marker of its predecessor without a list. */
function markerOf({ kind, metadata: { namespace, name } }: KubeObject): { namespace?: string; name: string } {
  return { namespace, name: `sluice-${kind.toLowerCase()}-${hashOf([kind, name]).slice(0, 20)}` };
}

function isFor(marker: KubeObject | undefined, owner: KubeObject): marker is KubeObject {
  return marker !== undefined && marker.metadata.labels?.[OWNER_UID] === owner.metadata.uid;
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
    const [{ apiVersion, kind }, { name, uid = '' }] = [owner, owner.metadata];
    if (this.marked.has(uid)) return;
    const found = await this.find(owner);
    if (found?.metadata.labels?.[OWNER_UID] !== uid) {
      // An earlier owner's marker is not reused, since the garbage collector may be about to delete it.
      if (found) await this.cluster.delete(found);
      const labels = { [LABEL.record]: 'dependent', [OWNER_UID]: uid };
      const ownerReferences = [{ apiVersion, kind, name, uid }];
      await this.cluster.apply<ConfigMap>({ ...CONFIG_MAP, metadata: { ...markerOf(owner), labels, ownerReferences } });
    }
    this.marked.add(uid);
  }

  /** Fails with 409 if `owner` is out of date. */
  async isOrphaned(owner: KubeObject): Promise<boolean> {
    if (hasFinalizer(owner, 'orphan')) return true;
    const marker = await this.find(owner);
    if (isFor(marker, owner)) return !marker.metadata.ownerReferences?.length;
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
    const marker = await this.find(owner);
    // The garbage collector may be changing or deleting the marker too, and a successor may have made its own.
    if (isFor(marker, owner))
      await this.cluster
        .delete({ ...CONFIG_MAP, metadata: { ...markerOf(owner), uid: marker.metadata.uid } })
        .catch(ignoring(409));
  }

  private find(owner: KubeObject): Promise<KubeObject | undefined> {
    return this.cluster.getMetadata({ ...CONFIG_MAP, ...markerOf(owner) });
  }
}
