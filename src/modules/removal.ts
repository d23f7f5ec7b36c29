import { sameKind } from '../api/builtin.ts';
import { ConditionError } from '../api/conditions.ts';
import type { Manifest } from '../api/generated/types.ts';
import { describe, groupKind, idOf, isDeleting, type KubeObject, refOf, type TypeMeta } from '../api/object.ts';
import { isRecord } from '../base/fields.ts';
import { listSome, messageOf } from '../base/text.ts';
import { ownersOfData } from '../deploy/dependents.ts';
import { pruneEarly, saveOrFail } from '../deploy/deploy.ts';
import { ApiError } from '../kube/errors.ts';
import { isSpared } from '../marks/deleting.ts';
import { isOurDefault, noteDeleted } from './default-resource.ts';
import type { ModuleRecord, ModuleTarget, Tell } from './record.ts';

/** Why the operator must keep running. */
export interface RemovalBlocker {
  reason: 'InUse' | 'DefaultResourceRemains' | 'Required';
  message: string;
  /** Whether an object that the module ships is on its way out, and must not be put back. */
  isGoing?(object: KubeObject): boolean;
}

function moduleKinds({ spec }: Manifest, { defaults = [] }: ModuleRecord): TypeMeta[] {
  const associated = [spec?.install.source.associatedResources].flat().filter(isRecord);
  const types = [
    ...defaults.map(({ ref }) => ref),
    // `v1` is only a first guess: `findAnyVersion` also tries the group's other versions.
    ...associated.map(({ group, version, kind }) => ({
      apiVersion: [group, version || 'v1'].filter(Boolean).join('/'),
      kind,
    })),
    spec?.resource ?? {},
  ].flatMap(({ apiVersion, kind }) =>
    typeof apiVersion === 'string' && typeof kind === 'string' ? [{ apiVersion, kind }] : [],
  );
  return [...new Map(types.map((type) => [groupKind(type), type])).values()];
}

async function objectsOfKind({ cluster }: ModuleTarget, type: TypeMeta): Promise<KubeObject[]> {
  try {
    const served = await cluster.discovery.findAnyVersion(type);
    return served ? await cluster.list({ apiVersion: served.apiVersion, kind: type.kind }, { metadataOnly: true }) : [];
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    throw new ConditionError(
      'UninstallFailed',
      `cannot tell whether any ${groupKind(type)} remains: ${messageOf(error)}`,
    );
  }
}

function names(objects: KubeObject[]): string {
  return listSome(objects.map((object) => describe(refOf(object))).sort(), 10);
}

/** A shipped object need not name its namespace, and may name one though its kind has none. */
function isLiveFormOf(shipped: KubeObject, live: KubeObject, { defaultNamespace }: ModuleTarget): boolean {
  const namespace = live.metadata.namespace && (shipped.metadata.namespace || defaultNamespace);
  return idOf({ ...refOf(shipped), namespace }) === idOf(refOf(live));
}

/** Deletes the module's own custom resources while the operator, which removes their finalizers, still runs. */
async function deleteOwn(target: ModuleTarget, objects: KubeObject[]): Promise<void> {
  const { cluster, inventory } = target;
  const defaults = objects.filter((object) => !isDeleting(object) && !inventory.entries.has(idOf(refOf(object))));
  const shipped = objects.flatMap((object) => inventory.entries.get(idOf(refOf(object))) ?? []);
  for (const object of defaults) noteDeleted(inventory, refOf(object));
  for (const entry of shipped) inventory.set(idOf(entry.ref), { ...entry, isDropped: true });
  await inventory.save();
  target.signal.throwIfAborted();
  for (const object of defaults) await cluster.delete(object);
  await saveOrFail(inventory, await pruneEarly(target, shipped), 'UninstallFailed');
}

/** Deletes our default resource once the users' objects are gone. Resolves to nothing when the operator may go. */
export async function drain(target: ModuleTarget, manifest: Manifest, tell: Tell): Promise<RemovalBlocker | undefined> {
  const { cluster, inventory } = target;
  if (!inventory.exists) return undefined;
  // A CRD may have gone, or changed its versions, since it was looked up.
  cluster.discovery.forget();
  const kinds = moduleKinds(manifest, inventory.record);
  const objects = (await Promise.all(kinds.map((type) => objectsOfKind(target, type)))).flat();
  const isListed = (object: KubeObject): boolean => inventory.entries.has(idOf(refOf(object)));
  const claims = objects.some(isListed) ? await inventory.claimsOfOthers() : undefined;
  // An object shared with another owner stays in the inventory until the uninstall hands it over.
  const isShared = (id: string): boolean => Boolean(claims?.has(id) || inventory.entries.get(id)?.takenFrom);
  const isShipped = (object: KubeObject): boolean =>
    (isListed(object) ? !isShared(idOf(refOf(object))) : isDeleting(object)) &&
    inventory.owns(object) &&
    !isSpared(object);
  const ours = objects.filter(
    (object) => isShipped(object) || (!isListed(object) && isOurDefault(object, manifest, inventory)),
  );
  const users = objects.filter((object) => !isListed(object) && !ours.includes(object));
  if (users.length > 0)
    return { reason: 'InUse', message: `the module stays until these are deleted: ${names(users)}` };
  const present = ours.filter((object) => !isDeleting(object));
  const guarded = await ownersOfData(target, present);
  const whyLeft = (object: KubeObject): string | undefined => guarded.get(idOf(refOf(object)))?.reason;
  // `uninstall` reports the left objects that the inventory lists, so report only the others here.
  for (const object of ours.filter((other) => whyLeft(other) && !isListed(other)))
    await tell('LeftInPlace', `${describe(refOf(object))}: ${whyLeft(object)}`);
  const own = ours.filter((object) => !whyLeft(object));
  await deleteOwn(target, own);
  const left = (await Promise.all(own.map((object) => cluster.getMetadata(refOf(object))))).filter(
    (object) => object !== undefined,
  );
  if (left.length === 0) return undefined;
  const staying = objects.filter((object) => !own.includes(object));
  return {
    reason: 'DefaultResourceRemains',
    message: `the module stays until its operator lets go of ${names(left)}`,
    isGoing: (object) =>
      kinds.some((type) => sameKind(type, object)) && !staying.some((live) => isLiveFormOf(object, live, target)),
  };
}
