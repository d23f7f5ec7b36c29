import { CONFIG_MAP, NAMESPACE, SECRET, sameKind } from '../api/builtin.ts';
import type { ObjectRef } from '../api/object.ts';
import { describe, groupKind, idOf, isDeleting, type KubeObject, refOf, type TypeMeta } from '../api/object.ts';
import { remember } from '../base/collections.ts';
import { listSome } from '../base/text.ts';
import { isCustomResource } from '../health/custom-resources.ts';
import type { Cluster } from '../kube/cluster.ts';
import { hasCode } from '../kube/errors.ts';
import { isMeantToGo, isSpared, keepMarkOn } from '../marks/deleting.ts';
import { inParallel } from './model.ts';
import { ifUnserved } from './read.ts';
import type { Target } from './target.ts';

// The garbage collector deletes an object along with its owner, so a delete can remove more than it names.

const DATA: TypeMeta[] = [
  { apiVersion: 'v1', kind: 'PersistentVolumeClaim' },
  { apiVersion: 'snapshot.storage.k8s.io/v1', kind: 'VolumeSnapshot' },
];
const VOLUME: TypeMeta = { apiVersion: 'v1', kind: 'PersistentVolume' };

/** How far a chain of owners is followed. */
const DEPTH = 6;

type Reach = Pick<Target, 'cluster' | 'inventory' | 'kinds'>;

/** What a delete would destroy. `isKept` means that the endangered object has a keep mark, which no approval beats. */
export interface Loss {
  reason: string;
  isKept: boolean;
}

/** Reads metadata as the deploying account or else as the agent, and notes what neither may read. */
class Reader {
  readonly forbidden = new Set<string>();

  constructor(private readonly cluster: Cluster) {}

  async list(type: TypeMeta, namespace?: string): Promise<KubeObject[]> {
    const found = await this.read(type, (cluster) => cluster.list(type, { namespace, metadataOnly: true }));
    return found?.filter((object) => !isDeleting(object)) ?? [];
  }

  get(ref: ObjectRef): Promise<KubeObject | undefined> {
    return this.read(ref, (cluster) => cluster.getMetadata(ref));
  }

  private async read<T>(type: TypeMeta, request: (cluster: Cluster) => Promise<T>): Promise<T | undefined> {
    for (const cluster of [this.cluster, this.cluster.asItself() ?? []].flat()) {
      try {
        return await request(cluster);
      } catch (error) {
        if (!hasCode(error, 403)) return hasCode(error, 404) ? undefined : ifUnserved(error);
      }
    }
    this.forbidden.add(type.kind);
    return undefined;
  }
}

/** Secrets and ConfigMaps with a keep mark. These kinds are kept most often, so look beyond the inventory for them. */
async function listKept(reader: Reader, namespace?: string): Promise<KubeObject[]> {
  const lists = await Promise.all([SECRET, CONFIG_MAP].map((type) => reader.list(type, namespace)));
  return lists.flat().filter(isSpared);
}

function namespacesOf(objects: KubeObject[]): (string | undefined)[] {
  const isClusterWide = objects.some((object) => !object.metadata.namespace && isCustomResource(object));
  return isClusterWide ? [undefined] : [...new Set(objects.flatMap(({ metadata }) => metadata.namespace ?? []))];
}

/** Of the kinds that are not built in or Sluice's own. Their operators commonly create claims. */
function isOperated({ kinds }: Reach, object: KubeObject): boolean {
  return isCustomResource(object) && !kinds(object);
}

/** The objects that hold data, in the same namespaces. */
async function dataNear(reader: Reader, objects: KubeObject[]): Promise<KubeObject[]> {
  const scopes = namespacesOf(objects);
  const lists = scopes.flatMap((scope) => [...DATA, ...(scope ? [] : [VOLUME])].map((type) => ({ type, scope })));
  return (await inParallel(lists, ({ type, scope }) => reader.list(type, scope))).flat();
}

/** The objects with a keep mark, in the same namespaces. */
async function keptNear(reach: Reach, objects: KubeObject[]): Promise<KubeObject[]> {
  const [reader, scopes] = [new Reader(reach.cluster), namespacesOf(objects)];
  const isNear = ({ namespace }: ObjectRef): boolean => scopes.some((scope) => !scope || scope === namespace);
  const listed = [...reach.inventory.entries.values()].filter(({ ref, keepMark }) => keepMark && isNear(ref));
  const operated = namespacesOf(objects.filter((object) => isOperated(reach, object)));
  const found = [
    ...(await inParallel(operated, (scope) => listKept(reader, scope))).flat(),
    ...(await inParallel(listed, ({ ref }) => reader.get(ref))),
  ];
  return found.filter((object) => object !== undefined);
}

/** The UIDs of an object's owners, of theirs, and so on. It reads each owner once. */
function ancestry(reader: Reader): (object: KubeObject) => Promise<string[]> {
  const owners = new Map<string, Promise<KubeObject | undefined>>();
  async function above({ metadata }: KubeObject, depth: number): Promise<string[]> {
    const uids: string[] = [];
    // A claim that a Pod owns is an ephemeral volume, which holds only scratch data.
    for (const { uid, ...ref } of metadata.ownerReferences?.filter((ref) => groupKind(ref) !== 'Pod') ?? []) {
      const read = (): Promise<KubeObject | undefined> => reader.get({ ...ref, namespace: metadata.namespace });
      const owner = depth < DEPTH && (await remember(owners, uid, read));
      uids.push(uid, ...(owner ? await above(owner, depth + 1) : []));
    }
    return uids;
  }
  return (object) => above(object, 1);
}

async function keptIn({ cluster, inventory }: Reach, namespace: string): Promise<Loss | undefined> {
  const reader = new Reader(cluster);
  const lists = await Promise.all([...DATA.map((type) => reader.list(type, namespace)), listKept(reader, namespace)]);
  const marked = [
    ...lists.flat().map((object) => ({ ref: refOf(object), keepMark: keepMarkOn(object) })),
    ...inventory.entries.values(),
  ].find(({ ref, keepMark }) => keepMark && ref.namespace === namespace);
  return marked && { reason: `it holds ${describe(marked.ref)}, which is marked ${marked.keepMark}`, isKept: true };
}

function lossOf(precious: KubeObject, owner: KubeObject): Loss | undefined {
  const mark = keepMarkOn(precious);
  if (!mark && [owner, precious].some(isMeantToGo)) return undefined;
  const what = mark ? `is marked ${mark}` : 'holds data';
  return {
    reason: `${describe(refOf(precious))}, which ${what}, would be deleted with it`,
    isKept: mark !== undefined,
  };
}

/** By id, those of these objects whose delete would take data or a kept object along, or might. */
export async function ownersOfData(reach: Reach, objects: KubeObject[]): Promise<Map<string, Loss>> {
  const byUid = new Map(objects.map((object) => [object.metadata.uid, object]));
  const [reader, losses] = [new Reader(reach.cluster), new Map<string, Loss>()];
  const ownersOf = ancestry(reader);
  function note(object: KubeObject, loss: Loss | undefined): void {
    if (loss && !losses.get(idOf(refOf(object)))?.isKept) losses.set(idOf(refOf(object)), loss);
  }
  async function noteOwnersOf(endangered: KubeObject[]): Promise<void> {
    for (const precious of endangered)
      for (const owner of (await ownersOf(precious)).flatMap((uid) => byUid.get(uid) ?? []))
        note(owner, lossOf(precious, owner));
  }
  await noteOwnersOf(await dataNear(reader, objects));
  const reason = `it may own data, and this account may not read ${listSome([...reader.forbidden].sort())} objects to tell`;
  for (const object of reader.forbidden.size > 0 ? objects : [])
    if (isOperated(reach, object) && !isMeantToGo(object) && !losses.has(idOf(refOf(object))))
      note(object, { reason, isKept: false });
  await noteOwnersOf(await keptNear(reach, objects));
  for (const object of objects)
    if (sameKind(object, NAMESPACE)) note(object, await keptIn(reach, object.metadata.name));
  return losses;
}
