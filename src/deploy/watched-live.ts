import { LABEL } from '../api/names.ts';
import { type KubeObject, type ObjectRef, refOf } from '../api/object.ts';
import type { Clock } from '../base/clock.ts';
import { canonicalJson } from '../base/hash.ts';
import type { Log } from '../base/log.ts';
import type { Cluster } from '../kube/cluster.ts';
import { Reflector } from '../kube/reflector.ts';
import type { Kinds } from './kinds.ts';
import { ListedLive } from './listed-live.ts';
import { type FindLive, type Live, type LiveState, liveStateOf } from './live.ts';
import { type Collection, collectionOf } from './model.ts';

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
    const find = await new ListedLive(this.cluster, this.kinds).collection(objects);
    if (!reflector && this.watches.size < MAX_WATCHES) this.start(like);
    return find;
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
