import { CRD, type Crd } from '../../api/builtin.ts';
import type { Extension } from '../../api/generated/types.ts';
import { isAllowed } from '../../config/allow.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { crdDangers, refuseDangers } from '../crd-safety.ts';

/** `before` names the CRDs that the App has had. kapp deletes one that is left out, and all its objects with it. */
export async function refuseUnsafeCrds(
  cluster: Cluster,
  extension: Extension,
  crds: Crd[],
  before: string[],
): Promise<void> {
  if (extension.spec.skipCRDUpgradeSafetyCheck) return;
  const dangers = await crdDangers(cluster, crds);
  for (const name of before.filter((name) => !crds.some(({ metadata }) => metadata.name === name)))
    if (await cluster.getMetadata({ ...CRD, name }))
      dangers.push({ code: 'crd-removed', message: `${name} is no longer in the bundle` });
  refuseDangers(
    dangers.filter(({ code }) => !isAllowed(extension, code)),
    'the Extension',
  );
}
