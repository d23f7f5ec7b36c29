import { groupKind, type Unstructured } from '../../api/object.ts';
import { isRecord, valueAt, withValue } from '../../base/fields.ts';
import { canonicalJson } from '../../base/hash.ts';
import { recordsAt, wordOf } from './loose-fields.ts';

/** Gives what the API server compares. Undefined if the value cannot tell, as where the server fills one in. */
type Reading = (value: unknown) => unknown;

/** The server takes an empty list or map for none. */
function withoutEmpty(value: unknown): unknown {
  if (!isRecord(value) && !Array.isArray(value)) return value ?? undefined;
  const entries = Object.entries(value).flatMap(([name, inner]) =>
    [withoutEmpty(inner)].filter((one) => one !== undefined).map((one) => [name, one]),
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function or(fallback: unknown): Reading {
  return (value) => withoutEmpty(value) ?? fallback;
}

const EXACT = or(null);
const IF_SET = or(undefined);

const REQUEST = ['spec', 'resources', 'requests', 'storage'];

/** A claim's size. NaN if it is no quantity. */
function bytesOf(claim: unknown): number {
  const [, amount, unit = '', isBinary] =
    /^([\d.]+(?:e\d+)?)(?:([kKMGTPE])(i)?)?$/.exec(wordOf(valueAt(claim, REQUEST))) ?? [];
  return Number(amount) * (isBinary ? 1024 : 1000) ** (unit ? 'KMGTPE'.indexOf(unit.toUpperCase()) + 1 : 0);
}

function claimTemplates(value: unknown): unknown {
  return [value ?? []].flat().map((claim) => {
    const spec = valueAt(withValue(claim, REQUEST, String(bytesOf(claim))), ['spec']);
    return withoutEmpty([valueAt(claim, ['metadata']), { volumeMode: 'Filesystem', ...(isRecord(spec) && spec) }]);
  });
}

function withoutImages(containers: unknown): unknown {
  return EXACT(recordsAt(containers).map(({ image: _, ...rest }) => rest));
}

const SELECTOR = { 'spec.selector': EXACT };
const ROLE_REF = { 'roleRef.kind': EXACT, 'roleRef.name': EXACT };

/** A Job is not here, since the deployer replaces one that has finished. */
const IMMUTABLE: Record<string, Record<string, Reading>> = {
  'Deployment.apps': SELECTOR,
  'DaemonSet.apps': SELECTOR,
  'ReplicaSet.apps': SELECTOR,
  'StatefulSet.apps': {
    ...SELECTOR,
    'spec.serviceName': or(''),
    'spec.podManagementPolicy': or('OrderedReady'),
    'spec.volumeClaimTemplates': claimTemplates,
  },
  'RoleBinding.rbac.authorization.k8s.io': ROLE_REF,
  'ClusterRoleBinding.rbac.authorization.k8s.io': ROLE_REF,
  Secret: { type: or('Opaque') },
  PersistentVolumeClaim: {
    'spec.accessModes': EXACT,
    'spec.selector': EXACT,
    'spec.storageClassName': IF_SET,
    'spec.volumeName': IF_SET,
    'spec.volumeMode': or('Filesystem'),
  },
  'StorageClass.storage.k8s.io': {
    provisioner: EXACT,
    parameters: EXACT,
    reclaimPolicy: or('Delete'),
    volumeBindingMode: or('Immediate'),
  },
  'PriorityClass.scheduling.k8s.io': { value: or(0), preemptionPolicy: or('PreemptLowerPriority') },
  'IngressClass.networking.k8s.io': { 'spec.controller': EXACT },
  'CSIDriver.storage.k8s.io': { 'spec.attachRequired': or(true), 'spec.volumeLifecycleModes': or({ 0: 'Persistent' }) },
  Pod: { 'spec.containers': withoutImages, 'spec.initContainers': withoutImages, 'spec.volumes': EXACT },
  'RuntimeClass.node.k8s.io': { handler: EXACT },
};

const SEALED = { data: EXACT, binaryData: EXACT, immutable: EXACT };

/** An address that is left out stays what it was. One that the server chose cannot become `None`. */
function addressChanges(before: Unstructured, after: Unstructured): string[] {
  const [was, is] = [before, after].map((object) => valueAt(object, ['spec', 'clusterIP']));
  const hasNone = [before, after].some((object) => valueAt(object, ['spec', 'type']) === 'ExternalName');
  return !hasNone && is && is !== was && (was || is === 'None') ? ['spec.clusterIP'] : [];
}

/** The well-known fields in which the API server would refuse this update. */
export function immutableChanges(before: Unstructured, after: Unstructured): string[] {
  const kind = groupKind(after);
  if (kind === 'Service') return addressChanges(before, after);
  if (kind === 'PersistentVolumeClaim' && bytesOf(after) < bytesOf(before))
    return ['spec.resources.requests.storage to less'];
  const isSealed = before.immutable === true && (kind === 'ConfigMap' || kind === 'Secret');
  return Object.entries({ ...IMMUTABLE[kind], ...(isSealed && SEALED) }).flatMap(([field, read]) => {
    const [was, is] = [before, after].map((object) => read(valueAt(object, field.split('.'))));
    return was === undefined || is === undefined || canonicalJson(was) === canonicalJson(is) ? [] : [field];
  });
}
