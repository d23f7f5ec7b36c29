import { ANNOTATION, LABEL } from '../../api/names.ts';
import type { Fields } from '../../base/fields.ts';
import { isRecord } from '../../base/fields.ts';

const SET_BY_SERVER = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'managedFields',
  'selfLink',
];
// An owner's UID means nothing on another cluster, where the garbage collector would delete the object for it.
const SET_BY_CONTROLLERS = ['ownerReferences', 'finalizers'];
const SET_BY_TOOLS = {
  labels: [LABEL.deployed],
  annotations: [
    'kubectl.kubernetes.io/last-applied-configuration',
    'deployment.kubernetes.io/revision',
    ANNOTATION.hash,
    ANNOTATION.commits,
    ANNOTATION.owner,
    ANNOTATION.payloads,
    ANNOTATION.valueRules,
    ANNOTATION.run,
  ],
};

function without(fields: Fields, names: readonly string[]): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([name]) => !names.includes(name)));
}

function cleanMetadata(saved: Fields): Fields {
  const empty = Object.keys(saved).filter((name) => saved[name] === null);
  const metadata = without(saved, [...SET_BY_SERVER, ...empty, ...(saved.uid ? SET_BY_CONTROLLERS : [])]);
  for (const [field, names] of Object.entries(SET_BY_TOOLS)) {
    const map = metadata[field];
    if (!isRecord(map)) continue;
    const kept = without(map, names);
    if (Object.keys(kept).length > 0) metadata[field] = kept;
    else delete metadata[field];
  }
  return metadata;
}

/** Drops what a cluster adds to an object, so that one saved from `kubectl get` reads as it was declared. */
export function asDeclared({ status, ...object }: Fields): Fields {
  return isRecord(object.metadata) ? { ...object, metadata: cleanMetadata(object.metadata) } : object;
}

/** The API server reads `field:` with no value as no field. */
export function withoutNulls<T>(value: T): T {
  if (Array.isArray(value)) return value.map(withoutNulls) as T;
  if (!isRecord(value)) return value;
  const present = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(present.map(([name, field]) => [name, withoutNulls(field)])) as T;
}
