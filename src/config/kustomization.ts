import { isRecord } from '../api/object.ts';
import type { Problem } from './problem.ts';
import type { YamlFile } from './yaml/parse.ts';

export const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export interface Kustomization {
  resources: { path: string; line(): number }[];
  namespace?: string;
  /** Fields that only kustomize itself understands. */
  otherFields: { name: string; line(): number }[];
}

const NATIVE_FIELDS = new Set(['apiVersion', 'kind', 'metadata', 'resources', 'namespace']);

export function readKustomization({ documents, problems }: YamlFile): Kustomization | Problem {
  if (problems[0]) return problems[0];
  const [document, second] = documents;
  if (!document || second || !isRecord(document.value)) {
    return {
      code: 'invalid-kustomization',
      message: 'a kustomization must be one mapping, with a list of resources',
      line: 1,
    };
  }
  const { value, locate } = document;
  const [resources, namespace] = [value.resources ?? [], value.namespace ?? ''];
  const invalid = (field: string, message: string): Problem => ({
    code: 'invalid-kustomization',
    message,
    line: locate([field]).line,
  });
  if (!Array.isArray(resources) || !resources.every((path) => typeof path === 'string'))
    return invalid('resources', 'resources must be a list of paths');
  if (typeof namespace !== 'string') return invalid('namespace', 'namespace must be text: put it in quotes');
  if ((value.kind ?? 'Kustomization') !== 'Kustomization')
    return invalid('kind', 'kind must be Kustomization here; a Component goes under components');
  return {
    resources: resources.map((path, index) => ({ path, line: () => locate(['resources', index]).line })),
    namespace: namespace || undefined,
    otherFields: Object.keys(value)
      .filter((name) => !NATIVE_FIELDS.has(name))
      .map((name) => ({ name, line: () => locate([name]).line })),
  };
}
