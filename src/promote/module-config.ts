import type { ModuleConfig } from '../api/generated/types.ts';
import { ModuleConfig as isModuleConfig } from '../api/generated/validators.js';
import { LABEL } from '../api/names.ts';
import { type Fields, isRecord } from '../base/fields.ts';
import { refuseErrors } from '../checks/findings.ts';
import { withoutNulls } from '../files/objects/clean.ts';
import { inFile } from '../files/problem.ts';
import { meantField, schemaProblems } from '../files/schema/explain.ts';
import { parseYaml } from '../files/yaml/parse.ts';
import { RAW_MANIFEST, type Settings } from './next-template.ts';

const FIELDS: (keyof ModuleConfig)[] = [
  ...(['name', 'version', 'manifest', 'defaultCR', 'repository', 'documentation', 'icons', 'resources'] as const),
  ...(['labels', 'annotations', 'manager', 'associatedResources', 'requiresDowntime', 'internal', 'beta'] as const),
];

/** modulectl ignores fields that it does not know, and takes icons and resources as a list or a mapping. */
function normalised(fields: Fields): Fields {
  const entries = Object.entries(withoutNulls(fields)).filter(([name]) => meantField(name, FIELDS));
  return Object.fromEntries(
    entries.map(([field, value]) =>
      ['icons', 'resources'].includes(field) && isRecord(value)
        ? [field, Object.entries(value).map(([name, link]) => ({ name, link }))]
        : [field, value],
    ),
  );
}

/** Reads modulectl's module-config.yaml. A field that looks like a slip for a known one is an error. */
export function readModuleConfig(file: string, bytes: Uint8Array): ModuleConfig {
  const { documents, problems } = parseYaml(bytes);
  refuseErrors(problems.map((problem) => inFile(file, problem)));
  const [document, second] = documents;
  if (!document || second || !isRecord(document.value))
    throw new Error(`${file} must be one mapping, with the module's name and version`);
  const config = normalised(document.value);
  refuseErrors(schemaProblems(isModuleConfig, config, document.locate).map((problem) => inFile(file, problem)));
  return config as unknown as ModuleConfig;
}

export function moduleNameIn({ name }: ModuleConfig): string {
  return name.slice(name.lastIndexOf('/') + 1);
}

/** What modulectl would put into the template, apart from the manifest and the default resource. */
export function settingsIn(config: ModuleConfig): Settings {
  const { repository, documentation, icons, manager, associatedResources, requiresDowntime, resources = [] } = config;
  const gates = {
    [LABEL.beta]: config.beta ? 'true' : config.labels?.[LABEL.beta],
    [LABEL.internal]: config.internal ? 'true' : config.labels?.[LABEL.internal],
  };
  const info = repository && documentation ? { repository, documentation, icons } : undefined;
  return {
    labels: { ...config.labels, [LABEL.moduleName]: moduleNameIn(config), ...gates },
    annotations: config.annotations,
    spec: { requiresDowntime, info, associatedResources, manager, ...(!config.defaultCR && { data: undefined }) },
    resources: resources.filter(({ name }) => name !== RAW_MANIFEST),
  };
}
