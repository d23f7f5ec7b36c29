import { isKind, SECRET } from '../api/builtin.ts';
import type { ManagedFieldsEntry } from '../api/generated/types.ts';
import { KLM_ANNOTATION, KLM_MANAGER } from '../api/lifecycle-manager.ts';
import { FIELD_MANAGER, LABEL } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { isRecord, mapValues, valueAt, withValue } from '../base/fields.ts';
import { listSome } from '../base/text.ts';
import { type FieldSet, unionOf } from '../crd/field-set.ts';
import { hasCode } from '../kube/errors.ts';
import { confirmMarkOn, keepMarkOn } from '../marks/deleting.ts';
import { writeMarksOn } from '../marks/writing.ts';
import type { Difference } from './changes.ts';
import { childrenOf, fieldsOf, isOurApply, type Keys, leavesOf, nodeAt, ourFields, pathFor } from './fields.ts';
import type { Writes } from './writes.ts';

const FLUX_MANAGER = 'kustomize-controller';

/** The field managers of tools that apply manifests. `kubectl label`, `patch`, `edit` and `create` use other names. */
const APPLIERS = new Set([
  'kubectl-client-side-apply',
  'kubectl-last-applied',
  'argocd-controller',
  'argocd-application-controller',
  FLUX_MANAGER,
  'helm-controller',
  'helm',
  'kapp',
  KLM_MANAGER.modules,
]);

export function isEarlierApply({ manager = '', operation, subresource }: ManagedFieldsEntry): boolean {
  // Manager `kubectl` is a server-side apply, or else any write by an old kubectl, so the operation decides.
  return !subresource && (APPLIERS.has(manager) || (manager === 'kubectl' && operation === 'Apply'));
}

/** Whether a program that deploys whole apps has applied the object, as opposed to a person with kubectl. */
export function isOtherDeployer(entry: ManagedFieldsEntry): boolean {
  return isEarlierApply(entry) && !entry.manager?.startsWith('kubectl');
}

/** Fields from `kubectl create` stay, but that manager must give up the declared ones, or no apply can remove them. */
export function isCreator({ manager }: ManagedFieldsEntry): boolean {
  return manager === 'kubectl-create';
}

export function withoutEarlierApplies(live: KubeObject): KubeObject {
  const managedFields = live.metadata.managedFields?.filter((entry) => !isEarlierApply(entry));
  return { ...live, metadata: { ...live.metadata, managedFields } };
}

/** Status, finalizers, owner references and protective marks survive adoption. A mark that allows a delete does not. */
function isGuard(live: KubeObject, [outer, inner = '', key = '']: Keys): boolean {
  if (outer !== 'f:metadata') return outer === 'f:status';
  if (inner === 'f:finalizers' || inner === 'f:ownerReferences') return true;
  const [map, name] = [inner.slice(2), key.slice(2)];
  if (name === KLM_ANNOTATION.disclaimer) return true;
  const value = valueAt(live, ['metadata', map, name]);
  const marked = { metadata: typeof value === 'string' ? { [map]: { [name]: value } } : {} };
  const { apply, ignore } = writeMarksOn(marked) ?? {};
  return Boolean(keepMarkOn(marked) ?? confirmMarkOn(marked) ?? apply ?? ignore);
}

function fieldsOfOthers({ metadata: { managedFields = [] } }: KubeObject): FieldSet {
  return fieldsOf(managedFields.filter((entry) => !isEarlierApply(entry) && !isOurApply(entry)));
}

/** The fields that another tool applied, that `body` does not declare, and that no other field manager owns. */
export function staleFields(live: KubeObject, body: KubeObject): Keys[] {
  const { managedFields = [] } = live.metadata;
  const others = fieldsOfOthers(live);
  function under(node: FieldSet, parent: Keys): Keys[] {
    return childrenOf(node).flatMap(([key, child]) => {
      const keys = [...parent, key];
      if (isGuard(live, keys)) return [];
      const isField = key.startsWith('f:');
      // A list item is removed whole, so an item stays if another manager owns any part of it.
      if (!pathFor(body, keys) && !isField) return nodeAt(others, keys) ? [] : [keys];
      const isStaleLeaf = childrenOf(child).length === 0 && !pathFor(body, keys) && !nodeAt(others, keys);
      return isStaleLeaf ? [keys] : under(child, keys);
    });
  }
  return under(fieldsOf(managedFields.filter(isEarlierApply)), []);
}

function asFieldSet(leaves: Keys[]): FieldSet {
  return leaves.map((keys) => keys.reduceRight<FieldSet>((inner, key) => ({ [key]: inner }), {})).reduce(unionOf, {});
}

/** The `managedFields` under which the next apply removes the stale fields, and is the only owner of what it declares. */
export function takenOver(live: KubeObject, body: KubeObject, stale: Keys[]): ManagedFieldsEntry[] {
  const { managedFields = [] } = live.metadata;
  // The server drops an empty entry, and gives all fields of an object with no manager to `before-first-apply` for good.
  const fieldsV1 = unionOf(asFieldSet([...stale, ['f:metadata', 'f:labels', `f:${LABEL.deployed}`]]), ourFields(live));
  const ours = {
    manager: FIELD_MANAGER,
    operation: 'Apply',
    apiVersion: live.apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1,
  };
  const undeclared = (entry: ManagedFieldsEntry): ManagedFieldsEntry => ({
    ...entry,
    fieldsV1: asFieldSet(leavesOf(fieldsOf([entry])).filter((keys) => !pathFor(body, keys))),
  });
  const others = managedFields.filter((entry) => !isEarlierApply(entry) && !isOurApply(entry));
  return [ours, ...others.map((entry) => (isCreator(entry) ? undeclared(entry) : entry))];
}

/** As in an apply, a field goes whole, with the server's defaults in it, once nobody declares or owns any part of it. */
function withoutFields(object: KubeObject, stale: Keys[], body: KubeObject, others: FieldSet): KubeObject {
  return stale.reduce((rest, keys) => {
    const outer = keys.map((_, index) => keys.slice(0, index + 1));
    const path = pathFor(rest, outer.find((part) => !pathFor(body, part) && !nodeAt(others, part)) ?? keys);
    return path ? withValue(rest, path, undefined) : rest;
  }, object);
}

/** Roughly what an apply makes of an object, for when the server cannot be asked. */
export function overlaid<T>(live: unknown, body: T): T {
  if (Array.isArray(live) && Array.isArray(body)) {
    const sameItem = (item: unknown, index: number): unknown =>
      isRecord(item) && item.name ? live.find((other) => isRecord(other) && other.name === item.name) : live[index];
    return body.map((item, index) => overlaid(sameItem(item, index), item)) as T;
  }
  if (!isRecord(live) || !isRecord(body)) return body;
  return { ...live, ...mapValues(body, (value, name) => overlaid(live[name], value)) } as T;
}

/** Predicts the adopted object with a server dry run, since the server defaults some of the removed fields. */
export async function adopted(writes: Writes, live: KubeObject, body: KubeObject, stale: Keys[]): Promise<KubeObject> {
  const merged = await writes.apply(body, true).catch((error: unknown) => {
    // The old fields and the new ones together may be invalid, though each set alone is fine.
    if (stale.length === 0 || !hasCode(error, 422)) throw error;
    return undefined;
  });
  if (merged && stale.length === 0) return merged;
  const others = fieldsOfOthers(live);
  const cleaned = merged
    ? withoutFields(merged, stale, body, others)
    : overlaid(withoutFields(live, stale, body, others), body);
  const names = Object.keys({ ...live, ...cleaned }).filter((name) => name !== 'status' && name !== 'metadata');
  const paths = [...names.map((name) => [name]), ['metadata', 'labels'], ['metadata', 'annotations']];
  const fields = Object.fromEntries(paths.map((path) => [`/${path.join('/')}`, valueAt(cleaned, path)]));
  return (await writes.patch(live, fields, undefined, true)) ?? cleaned;
}

/** Flux fills in `${NAME}` as it applies, and Sluice does not. */
export function whyUnsubstituted(live: KubeObject, found: Difference[]): string | undefined {
  if (!live.metadata.managedFields?.some(({ manager }) => manager === FLUX_MANAGER)) return undefined;
  function hasVariable({ path, before, after }: Difference): boolean {
    const isEncoded = isKind(live, SECRET) && path.startsWith('data');
    return (
      before !== undefined &&
      typeof after === 'string' &&
      /\$\{\w+[^}]*\}/.test(isEncoded ? Buffer.from(after, 'base64').toString() : after)
    );
  }
  const paths = found.filter(hasVariable).map(({ path }) => path);
  if (paths.length === 0) return undefined;
  return `adopting it would put a variable over the value that Flux filled in at ${listSome(paths)}: write the value itself, since Sluice fills in none`;
}
