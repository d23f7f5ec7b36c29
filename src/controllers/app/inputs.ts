import { CONFIG_MAP, type Kind, SECRET } from '../../api/builtin.ts';
import type { App } from '../../api/generated/types.ts';
import type { KubeObject } from '../../api/object.ts';
import { keyOf } from '../../api/object.ts';
import { remember } from '../../base/collections.ts';
import { isRecord } from '../../base/fields.ts';
import { type Context, startCache } from '../../kube/context.ts';

interface Watch {
  stop: AbortController;
  /** The names that each App reads, by the App's key. */
  readers: Map<string, string[]>;
}

const KINDS: [Kind<KubeObject>, RegExp][] = [
  [SECRET, /^(secretRef|\w+SecretRef)$/],
  [CONFIG_MAP, /^configMapRef$/],
];

function namesUnder(field: RegExp, value: unknown): string[] {
  if (!isRecord(value) && !Array.isArray(value)) return [];
  return Object.entries(value).flatMap(([name, inner]) =>
    field.test(name) && isRecord(inner) ? String(inner.name) : namesUnder(field, inner),
  );
}

/** Wakes an App when a Secret or ConfigMap that it reads changes. It watches metadata, in the namespaces of such Apps. */
export class InputWatches {
  private readonly watches = new Map<string, Watch>();

  constructor(
    private readonly context: Context,
    private readonly wake: (key: string) => void,
  ) {}

  follow(app: App): void {
    const [key, { namespace = '' }] = [keyOf(app), app.metadata];
    for (const [kind, field] of KINDS) {
      const [id, names] = [`${kind.kind} ${namespace}`, namesUnder(field, app.spec)];
      if (names.length > 0) remember(this.watches, id, () => this.start(kind, namespace)).readers.set(key, names);
      else this.leave(id, key);
    }
  }

  forget(key: string): void {
    for (const [{ kind }] of KINDS) this.leave(`${kind} ${key.split('/')[0]}`, key);
  }

  private leave(id: string, key: string): void {
    const watch = this.watches.get(id);
    if (!watch?.readers.delete(key) || watch.readers.size > 0) return;
    watch.stop.abort();
    this.watches.delete(id);
  }

  private start(kind: Kind<KubeObject>, namespace: string): Watch {
    const watch: Watch = { stop: new AbortController(), readers: new Map() };
    const signal = AbortSignal.any([this.context.signal, watch.stop.signal]);
    const trim = ({ metadata: { name, uid, resourceVersion } }: KubeObject): KubeObject => ({
      ...kind,
      metadata: { namespace, name, uid, resourceVersion },
    });
    const { store } = startCache({ ...this.context, signal }, kind, { scope: { namespace, metadataOnly: true }, trim });
    // The first list counts too, since an object may have changed between a pass's read and that list.
    store.onChange((before, after) => {
      const name = (after ?? before)?.metadata.name ?? '';
      for (const [key, names] of watch.readers) if (names.includes(name)) this.wake(key);
    });
    return watch;
  }
}
