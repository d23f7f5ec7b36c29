import { CRD, type Crd } from '../../api/builtin.ts';
import type { Extension } from '../../api/generated/types.ts';
import { ANNOTATION } from '../../api/names.ts';
import { listSome } from '../../api/text.ts';
import { isAllowed } from '../../config/allow.ts';
import { compareCrds } from '../../crd/compare.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { Trouble } from '../trouble.ts';

/** `before` names the CRDs that the App has had. kapp deletes one that is left out, and all its objects with it. */
export async function refuseUnsafeCrds(
  cluster: Cluster,
  extension: Extension,
  crds: Crd[],
  before: string[],
): Promise<void> {
  if (extension.spec.skipCRDUpgradeSafetyCheck) return;
  const next = new Map(crds.map((crd) => [crd.metadata.name, crd]));
  const dangers: { code: string; message: string }[] = [];
  for (const name of new Set([...next.keys(), ...before])) {
    const [live, crd] = [await cluster.get({ ...CRD, name }), next.get(name)];
    if (live && !crd) dangers.push({ code: 'crd-version-removed', message: `${name} is no longer in the bundle` });
    for (const { severity, code, message } of live && crd ? compareCrds(live, crd) : [])
      if (severity === 'error') dangers.push({ code, message: `${name} ${message}` });
  }
  const refused = dangers.filter(({ code }) => !isAllowed(extension, code));
  if (refused.length === 0) return;
  const codes = [...new Set(refused.map(({ code }) => code))].join(',');
  const list = listSome(
    refused.map(({ message }) => message),
    5,
    '; ',
  );
  throw new Trouble('UnsafeCRDChange', `${list}. To go ahead, annotate the Extension ${ANNOTATION.allow}=${codes}`);
}
