import pMap from 'p-map';
import { CRD, type Crd } from '../api/builtin.ts';
import { LABEL } from '../api/names.ts';
import type { TypeMeta } from '../api/object.ts';
import { messageOf } from '../base/text.ts';
import { ownCrds, shouldReplace } from '../crd/own.ts';
import { awaitEstablished } from '../deploy/crds.ts';
import type { Cluster } from '../kube/cluster.ts';
import { ApiError, ignoring } from '../kube/errors.ts';

/** These are a process's first requests, and each that runs beside the others costs a TLS handshake. */
const FEW_AT_A_TIME = { concurrency: 3 };

/** Installs, upgrades or restores one of Sluice's CRDs, and resolves to the live one. */
export async function maintainOwnCrd(cluster: Cluster, own: Crd): Promise<Crd> {
  const live = await cluster.get({ ...CRD, name: own.metadata.name });
  // Applied under sync's field manager, so that a config repo which declares this CRD replaces ours whole.
  if (!live) return cluster.apply(own);
  if (!shouldReplace(live, own)) return live;
  const metadata = { ...own.metadata, resourceVersion: live.metadata.resourceVersion };
  // Keep the live CRD if someone else has just written it (409), or this account may not change CRDs (403).
  return (await cluster.apply({ ...own, metadata }).catch(ignoring(403, 409))) ?? live;
}

/** In one request, the CRDs that Sluice has installed. Any that seems missing or outdated is read again before a write. */
async function installedCrds(cluster: Cluster): Promise<Crd[]> {
  const scope = { labelSelector: `${LABEL.partOf}=sluice`, mayBeStale: true };
  return (await cluster.list(CRD, scope).catch(ignoring(403))) ?? [];
}

/** Installs Sluice's CRDs and waits until all are Established. A CRD that someone else manages stays as it is. */
export async function installOwnCrds(cluster: Cluster, except: TypeMeta[] = []): Promise<void> {
  async function naming<T>({ metadata }: Crd, step: Promise<T>): Promise<T> {
    return step.catch((error: unknown) => {
      throw error instanceof ApiError ? new Error(`cannot install CRD ${metadata.name}: ${messageOf(error)}`) : error;
    });
  }
  const installed = await installedCrds(cluster);
  function maintain(own: Crd): Crd | Promise<Crd> {
    const found = installed.find(({ metadata }) => metadata.name === own.metadata.name);
    return found && !shouldReplace(found, own) ? found : naming(own, maintainOwnCrd(cluster, own));
  }
  const live = await pMap(ownCrds(except), maintain, FEW_AT_A_TIME);
  await Promise.all(live.map((crd) => naming(crd, awaitEstablished(cluster, crd))));
}

/** The names of Sluice's CRDs that are not there. It waits for the others to be Established. */
export async function missingOwnCrds(cluster: Cluster, except: TypeMeta[]): Promise<string[]> {
  const names = ownCrds(except).map(({ metadata }) => metadata.name);
  const live = await pMap(names, (name) => cluster.get({ ...CRD, name }), FEW_AT_A_TIME);
  await Promise.all(live.map((crd) => crd && awaitEstablished(cluster, crd)));
  return names.filter((_, index) => !live[index]);
}
