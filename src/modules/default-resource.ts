import { sameKind } from '../api/builtin.ts';
import type { Manifest } from '../api/generated/types.ts';
import { ANNOTATION, MODULE_NAMESPACE } from '../api/names.ts';
import {
  describe,
  isDeleting,
  type KubeObject,
  type ObjectRef,
  refOf,
  type TypeMeta,
  withMetadata,
  withNamespace,
} from '../api/object.ts';
import { markOn } from '../api/owner.ts';
import { isRecord } from '../base/fields.ts';
import { hashOf } from '../base/hash.ts';
import { ensureNamespace } from '../deploy/namespaces.ts';
import { refusalOf } from '../deploy/refusal.ts';
import { type Health, type LiveObject, progressing, READY } from '../health/model.ts';
import { healthRulesOf } from '../health/rules.ts';
import { ApiError, isTransient } from '../kube/errors.ts';
import { isSpared } from '../marks/deleting.ts';
import { sendable } from '../marks/sendable.ts';
import { declaredDefault } from '../release/source.ts';
import type { ModuleInventory, ModuleTarget, SettledDefault } from './record.ts';

function isManaged({ spec }: Manifest): boolean {
  return spec?.customResourcePolicy !== 'Ignore';
}

function isObject(value: unknown): value is KubeObject {
  if (!isRecord(value) || !isRecord(value.metadata)) return false;
  return [value.apiVersion, value.kind, value.metadata.name].every((field) => field && typeof field === 'string');
}

/** Whether an uninstall may delete this object. An object that the user recreated under the same name is theirs. */
export function isOurDefault(live: KubeObject, manifest: Manifest, inventory: ModuleInventory): boolean {
  const isAdopted = markOn(live) !== undefined && !inventory.owns(live);
  if (!isManaged(manifest) || isAdopted || isSpared(live)) return false;
  const settled = inventory.record.defaults?.find(({ ref }) => sameKind(ref, live));
  if (settled) return settled.uid === live.metadata.uid;
  // The agent may have stopped after creating the default resource and before recording it.
  const declared = declaredDefault(manifest);
  const isDeclared = isObject(declared) && sameKind(declared, live) && declared.metadata.name === live.metadata.name;
  return isDeclared && inventory.owns(live);
}

function amendDefault(inventory: ModuleInventory, type: TypeMeta, change: Partial<SettledDefault>): void {
  inventory.amendRecord({
    defaults: inventory.record.defaults?.map((one) => (sameKind(one.ref, type) ? { ...one, ...change } : one)),
  });
}

export function noteDeleted(inventory: ModuleInventory, gone: ObjectRef): void {
  amendDefault(inventory, gone, { isDeleted: true });
}

export interface LiveDefault {
  live: LiveObject;
  settled: SettledDefault;
}

/** The default resource, if the Manifest manages one and its user has not deleted it. */
export async function findDefault(
  { cluster, inventory }: ModuleTarget,
  manifest: Manifest,
): Promise<LiveDefault | undefined> {
  const declared = declaredDefault(manifest);
  if (!isManaged(manifest) || !isObject(declared)) return undefined;
  const settled = inventory.record.defaults?.find(({ ref, isDeleted }) => !isDeleted && sameKind(ref, declared));
  const served = settled && (await cluster.discovery.findAnyVersion(declared));
  const live = served && (await cluster.get({ ...settled.ref, apiVersion: served.apiVersion }));
  return live && { live, settled };
}

function stateOf({ apiVersion, metadata, status, ...content }: LiveObject): SettledDefault['unedited'] {
  return { generation: metadata.generation, hash: hashOf(content) };
}

export function noteUnedited(inventory: ModuleInventory, { live }: LiveDefault): void {
  amendDefault(inventory, live, { unedited: stateOf(live) });
}

/** Generation and hash must both differ: CRD defaults change the hash, and some kinds bump the generation on status. */
export function isEdited({ live, settled: { unedited } }: LiveDefault): boolean {
  const now = stateOf(live);
  return unedited !== undefined && unedited.generation !== now?.generation && unedited.hash !== now?.hash;
}

async function findOrCreate({ cluster, inventory, signal }: ModuleTarget, object: KubeObject): Promise<KubeObject> {
  const live = await cluster.get(refOf(object));
  if (live) return live;
  signal.throwIfAborted();
  if (object.metadata.namespace) await ensureNamespace(cluster, object.metadata.namespace);
  return cluster.create(withMetadata(sendable(object), { annotations: { [ANNOTATION.owner]: inventory.owner } }));
}

async function createDefault(target: ModuleTarget, declared: KubeObject, defaults: SettledDefault[]): Promise<Health> {
  const { cluster, inventory } = target;
  const served = await cluster.discovery.find(declared);
  if (!served)
    return progressing(
      `the default resource waits for the runtime to serve ${declared.kind} in ${declared.apiVersion}`,
    );
  const namespace = served.namespaced ? declared.metadata.namespace || MODULE_NAMESPACE : undefined;
  const object = withNamespace(declared, namespace);
  try {
    const live = await findOrCreate(target, object);
    if (isDeleting(live)) return progressing(`${describe(refOf(live))} is still being deleted`);
    const uid = inventory.owns(live) ? live.metadata.uid : undefined;
    inventory.amendRecord({
      defaults: [...defaults, { ref: refOf(object), uid, health: healthRulesOf(declared), unedited: stateOf(live) }],
    });
  } catch (error) {
    if (!(error instanceof ApiError) || error.code === 409) throw error;
    return {
      state: isTransient(error) ? 'progressing' : 'failed',
      message: `cannot create ${describe(refOf(object))}: ${refusalOf(object, error)}`,
    };
  }
  await inventory.save();
  return READY;
}

/** Creates the default resource once per kind, so that an upgrade that renames it does not create a second. */
export async function ensureDefault(target: ModuleTarget, manifest: Manifest): Promise<Health> {
  const { inventory } = target;
  const declared = declaredDefault(manifest);
  if (!isManaged(manifest) || Object.keys(declared).length === 0) return READY;
  if (!isObject(declared))
    return { state: 'failed', message: "the template's spec.data needs apiVersion, kind and metadata.name" };
  const defaults = inventory.record.defaults?.filter(({ isDeleted }) => !isDeleted) ?? [];
  if (defaults.some(({ ref }) => sameKind(ref, declared))) {
    amendDefault(inventory, declared, { health: healthRulesOf(declared) });
    return READY;
  }
  return createDefault(target, declared, defaults);
}

/**
 * What to record of the default resource that another manager has dealt with. Whichever object has its name is the
 * module's, and one that its user has deleted is not made again. `isMissing` if the module would still create it.
 */
export async function inheritedDefault(
  { cluster }: ModuleTarget,
  manifest: Manifest,
  wasCreated: boolean,
): Promise<{ settled?: SettledDefault; isMissing?: boolean }> {
  const declared = declaredDefault(manifest);
  if (!isManaged(manifest) || !isObject(declared)) return {};
  const served = await cluster.discovery.findAnyVersion(declared);
  const ref = refOf(
    withNamespace(declared, served?.namespaced === false ? undefined : declared.metadata.namespace || MODULE_NAMESPACE),
  );
  const live = served && (await cluster.get({ ...ref, apiVersion: served.apiVersion }));
  if (!live && !wasCreated) return { isMissing: true };
  return {
    settled: { ref, uid: live?.metadata.uid, health: healthRulesOf(declared), unedited: live && stateOf(live) },
  };
}
