import type { FieldPath } from '../../base/fields.ts';
import { isRecord } from '../../base/fields.ts';
import { parseYaml } from '../../files/yaml/parse.ts';

/** `config` is the settings of a generator or transformer, which can name further files. `data` and `variables` are not YAML. */
export type Role = 'yaml' | 'config' | 'data' | 'variables';

export interface Reference {
  path: string;
  role: Role;
  field: FieldPath;
}

const FIELDS: Record<Role, string> = {
  yaml: 'resources bases components crds configurations patchesStrategicMerge path paths targetFilePath',
  config: 'generators transformers validators',
  data: 'files',
  variables: 'envs env',
};
const ROLES = new Map(
  Object.entries(FIELDS).flatMap(([role, fields]) => fields.split(' ').map((field) => [field, role as Role])),
);

/** Inside these fields, keys such as `path` are field paths or users' own keys, and name no file. */
const NO_FILES_INSIDE = new Set(
  'metadata labels commonLabels commonAnnotations annotations options generatorOptions fieldSpecs fieldSpec fields target targets source vars helmCharts'.split(
    ' ',
  ),
);

function fromText(text: string, role: Role, field: FieldPath): Reference[] {
  const isInline = text.includes('\n') || text.trimStart().startsWith('{');
  // An entry of `files` may be KEY=PATH.
  if (!isInline) return [{ path: role === 'data' ? text.slice(text.indexOf('=') + 1) : text, role, field }];
  const inline = role === 'config' ? parseYaml(Buffer.from(text)).documents : [];
  return inline.flatMap(({ value }) => referencesIn(value)).map((reference) => ({ ...reference, field }));
}

/** Every file, folder or URL that kustomize would load for a kustomization, or for a plugin's settings. */
export function referencesIn(value: unknown, field: FieldPath = [], role?: Role): Reference[] {
  if (typeof value === 'string') return role && value ? fromText(value, role, field) : [];
  if (Array.isArray(value)) return value.flatMap((item, index) => referencesIn(item, [...field, index], role));
  if (!isRecord(value)) return [];
  return Object.entries(value).flatMap(([name, inner]) => {
    // kustomize reads the names of its fields in any letter case.
    const known = [...ROLES.keys()].find((candidate) => candidate.toLowerCase() === name.toLowerCase());
    return NO_FILES_INSIDE.has(name) ? [] : referencesIn(inner, [...field, name], ROLES.get(known ?? ''));
  });
}
