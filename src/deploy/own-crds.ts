import { CRD, type Crd, definedKind } from '../api/builtin.ts';
import generated from '../api/generated/crds.json' with { type: 'json' };
import { groupKind, type TypeMeta } from '../api/object.ts';
import { messageOf } from '../api/text.ts';
import type { Cluster } from '../kube/cluster.ts';
import { ApiError } from '../kube/errors.ts';
import { awaitEstablished } from './crds.ts';

const OWN_CRDS = generated as unknown as Crd[];

export function isOwnCrd(name: string): boolean {
  return OWN_CRDS.some(({ metadata }) => metadata.name === name);
}

/** Whether one of Sluice's kinds is namespaced; nothing for any other kind. A dry run installs no CRD that could say. */
export function ownScope(type: TypeMeta): boolean | undefined {
  const crd = OWN_CRDS.find((own) => definedKind(own) === groupKind(type));
  return crd && crd.spec.scope === 'Namespaced';
}

/** Whether a live CRD is one that Sluice installed for itself. */
export function isStockCrd({ metadata }: Crd): boolean {
  return isOwnCrd(metadata.name) && metadata.labels?.['app.kubernetes.io/part-of'] === 'sluice';
}

async function installIfMissing(cluster: Cluster, crd: Crd): Promise<void> {
  const { name } = crd.metadata;
  try {
    // Applied under sync's field manager, so that a config repo which declares this CRD replaces ours whole.
    await awaitEstablished(cluster, (await cluster.get({ ...CRD, name })) ?? (await cluster.apply(crd)));
  } catch (error) {
    throw error instanceof ApiError ? new Error(`cannot install CRD ${name}: ${messageOf(error)}`) : error;
  }
}

/** Installs those of Sluice's CRDs that are missing, and waits for all to be Established. Anyone else's stay as they are. */
export async function installOwnCrds(cluster: Cluster, except: TypeMeta[] = []): Promise<void> {
  const wanted = OWN_CRDS.filter((crd) => !except.some((type) => groupKind(type) === definedKind(crd)));
  await Promise.all(wanted.map((crd) => installIfMissing(cluster, crd)));
}
