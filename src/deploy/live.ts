import type { ManagedFieldsEntry } from '../api/generated/types.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import { isDeleting, type KubeObject, type ObjectRef, refOf } from '../api/object.ts';
import type { Clock } from '../base/clock.ts';
import { remember } from '../base/collections.ts';
import { canonicalJson, hashOf } from '../base/hash.ts';
import type { Log } from '../base/log.ts';
import type { FieldSet } from '../crd/field-set.ts';
import type { Cluster } from '../kube/cluster.ts';
import { hasCode } from '../kube/errors.ts';
import { Reflector } from '../kube/reflector.ts';
import { WRITE_MARK_NAMES, type WriteMarks, writeMarksOn } from '../marks/writing.ts';
import { fieldsOf, isAppliedByKlm, isOurApply, nodeAt } from './fields.ts';
import type { Kinds } from './kinds.ts';
import { type Collection, collectionOf, inParallel } from './model.ts';

/** All that the deployer needs to know of a live object. It is all in the metadata. */
export interface LiveState {
  owner?: string;
  hash?: string;
  fields: string;
  isDeleting: boolean;
  /** The write marks that someone else has put on the object. */
  marks?: WriteMarks;
}

export type FindLive = (name: string) => LiveState | undefined;

/** The deployed objects of a cluster. */
export interface Live {
  collection(objects: Collection): Promise<FindLive>;
  /** Call with the server's response to an apply. */
  wrote(object: KubeObject): void;
}

/** The keys of every item of a list in `spec`, whoever added the item. */
function itemKeys(entries: ManagedFieldsEntry[], list: string): string[] {
  return Object.keys(nodeAt(fieldsOf(entries), ['f:spec', `f:${list}`]) ?? {})
    .filter((key) => key !== '.')
    .sort();
}

function withoutConversion(fields: FieldSet): FieldSet {
  const { 'f:conversion': _, ...spec } = nodeAt(fields, ['f:spec']) ?? {};
  return { ...fields, 'f:spec': spec };
}

/** Leaves out the marks that we applied, so that removing a mark from the declaration takes effect. */
function marksOfOthers(object: KubeObject, ours: FieldSet): WriteMarks | undefined {
  if (!writeMarksOn(object)) return undefined;
  const theirs = (map: 'labels' | 'annotations'): Record<string, string> =>
    Object.fromEntries(
      Object.entries(object.metadata[map] ?? {}).filter(
        ([name]) => WRITE_MARK_NAMES.has(name) && !nodeAt(ours, ['f:metadata', `f:${map}`, `f:${name}`]),
      ),
    );
  return writeMarksOn({ metadata: { labels: theirs('labels'), annotations: theirs('annotations') } });
}

/**
 * Whoever changes or removes a field takes it out of our entry in `managedFields`. So an object has drifted exactly when
 * that entry is not what our last apply left, and no value need be compared, however the server defaults or rewrites it.
 */
export function liveStateOf(object: KubeObject, kinds: Kinds): LiveState {
  const { wholeList } = kinds(object) ?? {};
  const { annotations, managedFields = [] } = object.metadata;
  const applied = managedFields.find(isOurApply)?.fieldsV1 ?? {};
  const ours = annotations?.[ANNOTATION.converted] ? withoutConversion(applied) : applied;
  const owned = wholeList ? [ours, itemKeys(managedFields, wholeList)] : ours;
  return {
    owner: annotations?.[ANNOTATION.owner],
    hash: annotations?.[ANNOTATION.hash],
    fields: hashOf(isAppliedByKlm(object) ? [owned, 'and lifecycle-manager'] : owned).slice(0, 12),
    isDeleting: isDeleting(object),
    marks: marksOfOthers(object, applied),
  };
}

async function readCollection(cluster: Cluster, kinds: Kinds, objects: Collection): Promise<Map<string, LiveState>> {
  const { apiVersion, kind, namespace } = objects[0].ref;
  const states = new Map<string, LiveState>();
  function keep(object: KubeObject | undefined): void {
    if (object) states.set(object.metadata.name, liveStateOf(object, kinds));
  }
  try {
    for await (const { items } of cluster.pages(
      { apiVersion, kind },
      { namespace, labelSelector: LABEL.deployed, metadataOnly: true },
    ))
      items.forEach(keep);
  } catch (error) {
    // A service account may have rights to named objects only.
    if (!hasCode(error, 403)) throw error;
    await inParallel(objects, async ({ ref }) => keep(await cluster.getMetadata(ref)));
  }
  return states;
}

/** For one pass: it lists each collection once. */
export function listedLive(cluster: Cluster, kinds: Kinds): Live {
  const listed = new Map<string, Promise<Map<string, LiveState>>>();
  return {
    async collection(objects) {
      const key = objects[0].collection;
      const reading = remember(listed, key, () => readCollection(cluster, kinds, objects));
      // Do not cache a failure: a kind that is not served yet may be in a moment.
      reading.catch(() => listed.delete(key));
      const states = await reading;
      return (name) => states.get(name);
    },
    wrote(object) {
      const remembered = listed.get(collectionOf(refOf(object)));
      remembered?.then((states) => states.set(object.metadata.name, liveStateOf(object, kinds))).catch(() => {});
    },
  };
}

type Watched = KubeObject & { state?: LiveState };

/** Each watch holds a connection. Collections past this many are listed on each pass instead. */
const MAX_WATCHES = 200;

/** A watch is on one namespace, so the name alone is the key. */
function trim(object: KubeObject, kinds: Kinds): Watched {
  const { name, uid, resourceVersion } = object.metadata;
  return {
    apiVersion: object.apiVersion,
    kind: object.kind,
    metadata: { name, uid, resourceVersion },
    state: liveStateOf(object, kinds),
  };
}

/** Watches the metadata of what has been deployed, so that drift is seen at once and finding none costs no request. */
export class WatchedLive implements Live {
  private readonly watches = new Map<string, { reflector: Reflector<Watched>; stop: AbortController }>();

  constructor(
    private readonly cluster: Cluster,
    private readonly kinds: Kinds,
    private readonly context: { clock: Clock; log: Log },
    private readonly onChange: () => void,
  ) {}

  async collection(objects: Collection): Promise<FindLive> {
    const like = objects[0].ref;
    const reflector = this.watches.get(collectionOf(like))?.reflector;
    if (reflector?.isCurrent) return (name) => reflector.store.get(name)?.state;
    const listed = await readCollection(this.cluster, this.kinds, objects);
    if (!reflector && this.watches.size < MAX_WATCHES) this.start(like);
    return (name) => listed.get(name);
  }

  wrote(object: KubeObject): void {
    this.watches.get(collectionOf(refOf(object)))?.reflector.store.wrote(trim(object, this.kinds));
  }

  keepOnly(refs: Iterable<{ ref: ObjectRef }>): void {
    const needed = new Set<string>();
    for (const { ref } of refs) needed.add(collectionOf(ref));
    for (const [key, { stop }] of this.watches) {
      if (needed.has(key)) continue;
      stop.abort();
      this.watches.delete(key);
    }
  }

  private start(like: ObjectRef): void {
    const { apiVersion, kind, namespace } = like;
    const { clock, log } = this.context;
    const scope = { namespace, labelSelector: LABEL.deployed, metadataOnly: true };
    const reflector = new Reflector<Watched>({
      cluster: this.cluster,
      clock,
      log,
      kind: { apiVersion, kind },
      scope,
      trim: (object) => trim(object, this.kinds),
    });
    const stop = new AbortController();
    reflector.store.onChange((before, after) => {
      if (before && canonicalJson(before.state) !== canonicalJson(after?.state)) this.onChange();
    });
    // Something may have changed between the list above and the watch's first list.
    void reflector.synced.then(this.onChange);
    void reflector.run(stop.signal);
    this.watches.set(collectionOf(like), { reflector, stop });
  }
}
