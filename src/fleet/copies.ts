import type { Secret } from '../api/builtin.ts';
import { CRD, isKind, SECRET } from '../api/builtin.ts';
import { ConditionError } from '../api/conditions.ts';
import type { ObjectMeta } from '../api/generated/types.ts';
import { KLM_MANAGER } from '../api/lifecycle-manager.ts';
import { ANNOTATION, MODULE_NAMESPACE } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { describe, refOf, withMetadata } from '../api/object.ts';
import { hashOf } from '../base/hash.ts';
import { awaitEstablished } from '../deploy/crds.ts';
import { ensureNamespace } from '../deploy/namespaces.ts';
import { refusalOf } from '../deploy/refusal.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Context } from '../kube/context.ts';
import { startCache } from '../kube/context.ts';
import { ApiError } from '../kube/errors.ts';
import type { Reflector } from '../kube/reflector.ts';

/** An object of the control plane as it goes to a runtime. `hash` identifies its content. */
export interface Copy {
  object: KubeObject;
  hash: string;
}

export function copyOf(object: KubeObject): Copy {
  return { object, hash: hashOf(object) };
}

export function isCurrentCopy(live: KubeObject | undefined, { hash }: Copy): boolean {
  return live?.metadata.annotations?.[ANNOTATION.copyHash] === hash;
}

/** `fieldManager` is the one that lifecycle-manager uses for the object, so that either can carry on from the other. */
export async function applyCopy(runtime: Cluster, { object, hash }: Copy, fieldManager: string): Promise<KubeObject> {
  const marked = withMetadata(object, { annotations: { [ANNOTATION.copyHash]: hash } });
  const written = await runtime.apply(marked, { fieldManager }).catch((error: unknown) => {
    throw error instanceof ApiError
      ? new ApiError(error.code, `${describe(refOf(object))}: ${refusalOf(object, error)}`)
      : error;
  });
  if (isKind(written, CRD)) await awaitEstablished(runtime, written);
  return written;
}

const PULL_SECRET_TYPES = ['kubernetes.io/dockerconfigjson', 'kubernetes.io/dockercfg'];

/** The Secret that `--runtime-pull-secret` names, as it goes to each runtime. */
export class RuntimePullSecret {
  readonly cache: Reflector<Secret>;

  constructor(
    context: Context,
    readonly name: string,
  ) {
    this.cache = startCache(context, SECRET, {
      scope: { namespace: context.namespace, fieldSelector: `metadata.name=${name}` },
    });
  }

  /** Throws if the Secret is missing. A Secret of another type is refused, since customers can read the copy. */
  copy(): Copy {
    const [secret] = this.cache.store.all();
    const problem = !secret
      ? 'does not exist'
      : !PULL_SECRET_TYPES.includes(secret.type ?? '') && `is not of type ${PULL_SECRET_TYPES[0]}`;
    if (!secret || problem)
      throw new ConditionError('BadPullSecret', `the pull Secret ${this.name} ${problem} on the control plane`);
    const { type, data } = secret;
    const copy: Secret = {
      ...SECRET,
      metadata: { namespace: MODULE_NAMESPACE, name: this.name, ...marksForRuntime(secret) },
      type,
      data,
    };
    return copyOf(copy);
  }

  /** Brings the runtime's copy up to date. An earlier copy serves while the control plane has none. */
  async deliver(runtime: Cluster): Promise<void> {
    const live = await runtime.getMetadata({ ...SECRET, namespace: MODULE_NAMESPACE, name: this.name });
    if (live && this.cache.store.all().length === 0) return;
    const copy = this.copy();
    if (isCurrentCopy(live, copy)) return;
    await ensureNamespace(runtime, MODULE_NAMESPACE);
    await applyCopy(runtime, copy, KLM_MANAGER.main);
  }
}

/** Sluice's own marks and kubectl's copy of the object are of no use to a customer. */
function isForCustomers([key]: [string, string]): boolean {
  return !/^(sluice\.dev|kubectl\.kubernetes\.io)\//.test(key);
}

export function marksForRuntime({ metadata }: KubeObject): Required<Pick<ObjectMeta, 'labels' | 'annotations'>> {
  const kept = (map: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(map).filter(isForCustomers));
  return { labels: kept(metadata.labels), annotations: kept(metadata.annotations) };
}
