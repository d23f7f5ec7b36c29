import pMap from 'p-map';
import { NAMESPACE, sameKind } from '../api/builtin.ts';
import { ConditionError } from '../api/conditions.ts';
import type { Manifest } from '../api/generated/types.ts';
import { MANIFEST } from '../api/kinds.ts';
import { describe, idOf, keyOf, type ObjectRef } from '../api/object.ts';
import { parseOwner } from '../api/owner.ts';
import { groupBy } from '../base/collections.ts';
import { listSome } from '../base/text.ts';
import { Inventory } from '../deploy/inventory.ts';
import { CONCURRENCY, type Collection, type Desired, isNeverApplied } from '../deploy/model.ts';
import { place } from '../deploy/place.ts';
import { ifUnreadable } from '../deploy/read.ts';
import type { Target } from '../deploy/target.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Reflector } from '../kube/reflector.ts';
import { kymaNameOf, moduleNameOf } from '../release/manifest.ts';
import { direction } from '../release/version.ts';
import type { ModuleContent } from './content.ts';
import type { ModuleRecord, ModuleTarget } from './record.ts';

/** Maps each other owner to the desired objects that carry its mark. Namespaces are left out, as owners share them. */
async function markedByOthers(target: Target, desired: Desired[]): Promise<Map<string, ObjectRef[]>> {
  const owned = desired.filter((item) => !sameKind(item.ref, NAMESPACE) && !isNeverApplied(item));
  const { collections } = await place(target, owned);
  async function ownersIn(group: Collection): Promise<{ ref: ObjectRef; owner: string }[]> {
    // What cannot be read cannot be written either, and the deployment will say so.
    const find = await target.live.collection(group).catch(ifUnreadable);
    return group.flatMap(({ ref }) => {
      const owner = find?.(ref.name)?.owner;
      return owner && owner !== target.inventory.owner ? [{ ref, owner }] : [];
    });
  }
  // These are a pass's first reads. A further connection to the runtime takes about as long as four of them.
  const concurrency = Math.min(CONCURRENCY, Math.ceil(collections.length / 4) || 1);
  const marked = (await pMap(collections, ownersIn, { concurrency })).flat();
  const byOwner = groupBy(marked, ({ owner }) => owner);
  return new Map(Array.from(byOwner, ([owner, all]) => [owner, all.map(({ ref }) => ref)]));
}

/** A pass under way, and the objects that it may write. */
interface Writing {
  server: string;
  kyma: string;
  ids: ReadonlySet<string>;
}

function writingOf(
  { cluster, defaultNamespace }: ModuleTarget,
  manifest: Manifest,
  { objects }: ModuleContent,
): Writing {
  const ids = objects
    .filter(({ ref }) => !sameKind(ref, NAMESPACE))
    .map(({ ref }) => idOf({ ...ref, namespace: ref.namespace || defaultNamespace }));
  return { server: cluster.transport.server, kyma: kymaNameOf(manifest), ids: new Set(ids) };
}

function collide(a: Writing, b: Writing): boolean {
  return a.server === b.server && a.kyma !== b.kyma && [...a.ids].some((id) => b.ids.has(id));
}

/** Whether `mark` names another Kyma's Manifest for this module. That Manifest is gone, so only its name can tell. */
function isPredecessor(mark: string, manifest: Manifest): boolean {
  const { kind, namespace, name } = parseOwner(mark);
  const isSibling = namespace === manifest.metadata.namespace && name.startsWith(`${kymaNameOf(manifest)}-`);
  return kind === MANIFEST.kind && !isSibling && name.replace(/-\w+$/, '').endsWith(`-${moduleNameOf(manifest)}`);
}

/** Removes adopted objects from the deleted Manifest's inventory, whose claim would keep them from being pruned. */
async function takeFrom(
  mark: string,
  refs: ObjectRef[],
  { spec }: Manifest,
  { cluster, inventory: { namespace }, signal }: ModuleTarget,
): Promise<void> {
  const inventory = new Inventory<ModuleRecord>(cluster, namespace, mark);
  await inventory.load();
  const had = inventory.record.applied?.version;
  if (had && direction(had, spec?.version ?? '') === 'downgrade')
    throw new ConditionError(
      'RuntimeAhead',
      `another Kyma has left ${had} on the runtime, so ${spec?.version} is not applied: move the channel or pin to ${had} or higher; to downgrade, lower it again once that is applied`,
    );
  for (const ref of refs) inventory.remove(idOf(ref));
  signal.throwIfAborted();
  await inventory.save();
}

/** Two Kymas that reach one runtime would overwrite each other's versions. The modules of one Kyma may share objects. */
export class SharedRuntimes {
  private readonly passes = new Set<Writing>();
  /** Maps the key of each refused Manifest to the key of the Manifest that blocks it. */
  private readonly refused = new Map<string, string>();

  constructor(
    private readonly cluster: Cluster,
    private readonly manifests: Reflector<Manifest>,
  ) {}

  /**
   * Calls `write`, or fails if an object is another Kyma's. Resolves to nothing while another Kyma's pass is at the same
   * objects, since two first installs would each find no mark of the other.
   */
  async guard<T>(
    target: ModuleTarget,
    manifest: Manifest,
    content: ModuleContent,
    write: () => Promise<T>,
  ): Promise<T | undefined> {
    const pass = writingOf(target, manifest, content);
    if ([...this.passes].some((other) => collide(pass, other))) return undefined;
    this.passes.add(pass);
    try {
      const marked = await markedByOthers(target, content.objects);
      await this.refuseIfTaken(manifest, marked);
      for (const [mark, refs] of marked)
        if (isPredecessor(mark, manifest)) await takeFrom(mark, refs, manifest, target);
      return await write();
    } finally {
      this.passes.delete(pass);
    }
  }

  /** Call when a Manifest is deleted. Returns the keys of the Manifests that it blocked. */
  release(key: string): string[] {
    this.refused.delete(key);
    return [...this.refused].filter(([, owner]) => owner === key).map(([waiting]) => waiting);
  }

  private async refuseIfTaken(manifest: Manifest, marked: Map<string, ObjectRef[]>): Promise<void> {
    this.refused.delete(keyOf(manifest));
    for (const [mark, refs] of marked) {
      const { kind, namespace, name } = parseOwner(mark);
      if (kind !== MANIFEST.kind) continue;
      const key = `${namespace}/${name}`;
      // The owning Manifest may be in another shard or namespace, and so not in the cache.
      const other = this.manifests.store.get(key) ?? (await this.cluster.get({ ...MANIFEST, namespace, name }));
      if (!other || (namespace === manifest.metadata.namespace && kymaNameOf(other) === kymaNameOf(manifest))) continue;
      this.refused.set(keyOf(manifest), key);
      throw new ConditionError(
        'RuntimeShared',
        `Kyma ${kymaNameOf(other)} has the same runtime, and its Manifest ${key} owns ${listSome(refs.map(describe), 3)}, so nothing is written: give each Kyma a runtime of its own`,
      );
    }
  }
}
