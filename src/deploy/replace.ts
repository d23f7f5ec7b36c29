import { isIP } from 'node:net';
import { CRD, NAMESPACE, sameKind, serviceAccountUser } from '../api/builtin.ts';
import { ANNOTATION } from '../api/names.ts';
import { describe, groupKind, type KubeObject, refOf } from '../api/object.ts';
import { valueAt, withValue } from '../base/fields.ts';
import { cut, listSome, messageOf } from '../base/text.ts';
import type { Cluster } from '../kube/cluster.ts';
import { hasCode, ignoring, NotYetError } from '../kube/errors.ts';
import { confirmMarkOn, keepMarkOn, whyHoldsData } from '../marks/deleting.ts';
import { runsToAnEnd } from '../marks/hooks.ts';
import { type Path, type Pattern, pathsOf } from '../marks/paths.ts';
import { ownersOfData } from './dependents.ts';
import type { Deployment } from './deployment.ts';
import { hasFinished, isJob } from './jobs.ts';
import type { Desired } from './model.ts';
import { prepared } from './prepare.ts';
import { refusalOf } from './refusal.ts';
import type { Target } from './target.ts';

/** The server has no reason code for an immutable field, and each kind words the error differently. */
const IMMUTABLE = /immutable|cannot change|(may|can) ?not (be )?change|updates to .* are forbidden|field is forbidden/i;

/** The immutable fields that a 422 names. Empty if the error has any other cause too. */
export function immutableFields(error: unknown): string[] {
  if (!hasCode(error, 422)) return [];
  // Strip the quoted value: it is the user's text, and could match `IMMUTABLE` by accident.
  const wording = (message = ''): string => message.replace(/^Invalid value: .*: (?=[^:]*$)/s, '');
  const causes = error.causes.filter(({ field }) => field !== '<nil>');
  return causes.every(({ message }) => IMMUTABLE.test(wording(message)))
    ? [...new Set(causes.map(({ field = '' }) => field))]
    : [];
}

/** Why an object is never deleted in order to be created again. */
export async function whyIrreplaceable(
  target: Target,
  live: KubeObject,
  body: KubeObject,
): Promise<string | undefined> {
  if (sameKind(live, NAMESPACE) || sameKind(live, CRD)) return 'that would delete the objects in it';
  const mark = [live, body].map((object) => keepMarkOn(object) ?? confirmMarkOn(object)).find(Boolean);
  return (
    whyHoldsData(live) ??
    (mark && `it is marked ${mark}`) ??
    [...(await ownersOfData(target, [live])).values()][0]?.reason ??
    (await whyNeededToDeploy(target.cluster, live))
  );
}

/** Why the object cannot be replaced to change these fields, in one line. Nothing if it can. */
export async function whyNotReplaced(
  target: Target,
  fields: string[],
  live: KubeObject,
  body: KubeObject,
  mayReplace: boolean | undefined,
): Promise<string | undefined> {
  const [fixed, never] = [`${listSome(fields, 3)} cannot be changed`, await whyIrreplaceable(target, live, body)];
  if (never) return `${fixed}, and Sluice does not replace this object, since ${never}`;
  if (mayReplace || (isJob(live) && hasFinished(live))) return undefined;
  const otherwise = isJob(live)
    ? 'it is replaced once it has finished, or at once if you'
    : 'to delete it and create it again,';
  return `${fixed}: ${otherwise} annotate it ${ANNOTATION.replace}: "true"`;
}

/** Deleting a binding of the deploying account could leave that account unable to create the replacement. */
async function whyNeededToDeploy(cluster: Cluster, live: KubeObject): Promise<string | undefined> {
  const subjects = valueAt(live, ['subjects']);
  if (!groupKind(live).endsWith('RoleBinding.rbac.authorization.k8s.io') || !Array.isArray(subjects)) return undefined;
  const { username, groups = [] } = (await cluster.whoAmI()) ?? {};
  const isUs = ({
    kind,
    name = '',
    namespace = live.metadata.namespace,
  }: Record<string, string | undefined>): boolean =>
    kind === 'Group'
      ? groups.includes(name)
      : username === (kind === 'User' ? name : serviceAccountUser(namespace, name));
  return subjects.some(isUs)
    ? 'it gives rights to the account that deploys it: give the new binding another name'
    : undefined;
}

export const BEING_DELETED = 'it is being deleted, and will be made again once it is gone';

const ALLOCATED: Pattern[] = [
  ['spec', 'ports', { every: true }, 'nodePort'],
  ['spec', 'healthCheckNodePort'],
  ['spec', 'clusterIP'],
  ['spec', 'clusterIPs'],
];

/** The Service without the cluster IPs and node ports that the live Service holds and is about to free. */
function withoutInherited(body: KubeObject, live: KubeObject): KubeObject {
  const valuesIn = (object: KubeObject): [Path, string][] =>
    ALLOCATED.flatMap((pattern) => pathsOf(object, pattern)).map((path) => [path, String(valueAt(object, path))]);
  const had = new Set(valuesIn(live).map(([, value]) => value));
  const inherited = valuesIn(body).filter(([, value]) => had.has(value) && value !== 'None');
  return inherited.reduce((rest, [path]) => withValue(rest, path, undefined), body);
}

/** The server's dry run does not check whether a cluster IP is free. */
async function refuseIfAddressTaken(cluster: Cluster, service: KubeObject): Promise<void> {
  const address = valueAt(service, ['spec', 'clusterIP']);
  if (typeof address !== 'string' || !isIP(address)) return;
  const scope = { fieldSelector: `spec.clusterIP=${address}`, metadataOnly: true };
  const [holder] = (await cluster.list({ apiVersion: 'v1', kind: 'Service' }, scope).catch(ignoring(400, 403))) ?? [];
  if (holder) throw new Error(`${address} is already allocated to ${describe(refOf(holder))}`);
}

/** Fails if the server would refuse to create the object, so that nothing is deleted for a declaration that is wrong. */
async function refuseIfUncreatable(cluster: Cluster, body: KubeObject, live: KubeObject): Promise<void> {
  const isService = groupKind(body) === 'Service';
  const tried = isService ? withoutInherited(body, live) : body;
  if (isService) await refuseIfAddressTaken(cluster, tried);
  await cluster.create(tried, { dryRun: true }).catch((error: unknown) => {
    // The live object still holds the name and its share of the quota, so these two errors are expected.
    if (!hasCode(error, 409) && !/exceeded quota/.test(messageOf(error))) throw error;
  });
}

/** Creates a deleted object again, as it was. */
async function restore(cluster: Cluster, { metadata, ...object }: KubeObject): Promise<void> {
  const { uid, resourceVersion, creationTimestamp, generation, ...kept } = metadata;
  await cluster.create({ ...object, metadata: kept });
}

/** Deletes an object and calls `create`, except in a dry run. Restores the old object if the new one is refused. */
export async function recreate<T>(
  { writes, cluster, inventory, options }: Deployment,
  desired: Desired,
  live: KubeObject,
  create: () => Promise<T>,
): Promise<T | undefined> {
  const key = `${desired.hash} ${options.request}`;
  const refused = inventory.entries.get(desired.id)?.refusedReplacement;
  if (refused?.key === key) throw new Error(refused.message);
  await refuseIfUncreatable(cluster, prepared(desired, inventory.owner), live).catch((error: unknown) =>
    writes.isDryRun && hasCode(error, 403) ? undefined : Promise.reject(error),
  );
  if (!(await writes.delete(live))) throw new NotYetError(BEING_DELETED);
  if (writes.isDryRun) return undefined;
  return create().catch(async (error: unknown) => {
    // A Job that was put back would run again.
    if (!hasCode(error, 400, 403, 422) || runsToAnEnd(desired)) throw error;
    await restore(cluster, live).catch(() => Promise.reject(error));
    const refusal = cut(refusalOf(desired.object, error, desired.secrets), 400);
    const message = `its replacement was refused, so it has been put back as it was: ${refusal}`;
    inventory.amend(desired.id, { refusedReplacement: { key, message } });
    throw new Error(message);
  });
}
