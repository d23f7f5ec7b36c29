import type { Unstructured } from '../../api/object.ts';
import { type FieldPath, type Fields, isRecord, valueAt } from '../../base/fields.ts';
import { recordsAt } from './loose-fields.ts';

const POD_PATHS: FieldPath[] = [
  ['spec', 'template', 'spec'],
  ['spec', 'jobTemplate', 'spec', 'template', 'spec'],
  ['spec'],
];

/** The pod of a workload, or of a custom resource that is shaped like one. */
export function podOf(object: Unstructured | undefined): Fields | undefined {
  return POD_PATHS.map((path) => valueAt(object, path))
    .filter(isRecord)
    .find(({ containers }) => Array.isArray(containers));
}

export function containersOf(pod: Fields | undefined): Fields[] {
  return [...recordsAt(pod, 'initContainers'), ...recordsAt(pod, 'containers')];
}
