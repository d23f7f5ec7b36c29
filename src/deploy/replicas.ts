import type { V2HorizontalPodAutoscaler } from '@kubernetes/client-node';
import { type Kind, sameKind } from '../api/builtin.ts';
import { groupKind, type KubeObject } from '../api/object.ts';
import { remember } from '../base/collections.ts';
import { valueAt, withValue } from '../base/fields.ts';
import type { Cluster } from '../kube/cluster.ts';
import { fieldsOf, nodeAt } from './fields.ts';
import type { Desired } from './model.ts';
import { ifUnreadable } from './read.ts';

type Autoscaler = KubeObject & Pick<V2HorizontalPodAutoscaler, 'spec'>;

export const AUTOSCALER: Kind<Autoscaler> = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler' };
const SCALED = new Set(['Deployment.apps', 'StatefulSet.apps', 'ReplicaSet.apps', 'ReplicationController']);

export const REPLICAS = ['spec', 'replicas'];

/** Tells whether the declaration or an autoscaler decides a workload's replica count. */
export class Replicas {
  private readonly listed = new Map<string, Promise<Autoscaler[] | undefined>>();
  private declared?: Autoscaler[];

  constructor(
    private readonly cluster: Cluster,
    private readonly objects: ReadonlyMap<string, Desired>,
  ) {}

  /** The replacement for a workload. It keeps the live replica count if the count is undeclared or autoscaled. */
  async keepingCount(declared: KubeObject, live: KubeObject): Promise<KubeObject> {
    const isUndeclared = SCALED.has(groupKind(live)) && valueAt(declared, REPLICAS) === undefined;
    const isKept = isUndeclared || (await this.isAutoscaled(declared, live));
    return isKept ? withValue(declared, REPLICAS, valueAt(live, REPLICAS)) : declared;
  }

  /** An autoscaler does nothing at zero, and a zero in the declaration is meant to stop the workload. */
  async isAutoscaled(body: KubeObject, live: KubeObject): Promise<boolean> {
    if (!valueAt(body, REPLICAS) || !valueAt(live, REPLICAS)) return false;
    const { name, namespace } = live.metadata;
    if (!namespace) return false;
    const targetsIt = ({ metadata, spec }: Autoscaler): boolean =>
      metadata.namespace === namespace && spec?.scaleTargetRef?.kind === live.kind && spec.scaleTargetRef.name === name;
    this.declared ??= [...this.objects.values()]
      .filter(({ ref }) => sameKind(ref, AUTOSCALER))
      .map(({ object }) => object);
    if (this.declared.some(targetsIt)) return true;
    const others = live.metadata.managedFields?.filter(({ subresource }) => subresource === 'scale') ?? [];
    if (others.length === 0 && valueAt(body, REPLICAS) === valueAt(live, REPLICAS)) return false;
    const list = (): Promise<Autoscaler[] | undefined> =>
      this.cluster.list(AUTOSCALER, { namespace }).catch(ifUnreadable);
    // An account that may not list autoscalers can still see who has scaled the workload.
    return (
      (await remember(this.listed, namespace, list))?.some(targetsIt) ??
      others.some(({ manager }) => manager === 'kube-controller-manager')
    );
  }
}

/** Whether `owners` own `replicas` and the declaration now omits it, so that an apply would reset the count to 1. */
export function hasLostReplicas(body: KubeObject, owners: KubeObject['metadata']['managedFields'] = []): boolean {
  const isOwned = nodeAt(fieldsOf(owners), ['f:spec', 'f:replicas']) !== undefined;
  return SCALED.has(groupKind(body)) && valueAt(body, REPLICAS) === undefined && isOwned;
}
