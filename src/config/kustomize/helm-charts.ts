import { type FieldPath, type Fields, isRecord, valueAt } from '../../base/fields.ts';
import { type Files, listFiles, readFiles } from '../../files/contents.ts';
import { LIMITS } from '../../files/limits.ts';
import { ReadError } from '../../files/problem.ts';
import { CIPHERTEXT_START } from '../../files/sops/tokens.ts';
import type { Tree } from '../../files/tree.ts';
import { asValuesFile } from '../../files/yaml/print.ts';
import { findReferenced } from './kustomization.ts';

// Sluice runs helm for `helmCharts` itself, within its limits, and hands the output to kustomize as a resource.
// The kustomize in kubectl would refuse Helm 4, and any kustomize would download a chart that is missing.

export interface HelmRequest {
  release: string;
  namespace: string;
  /** Values files. A later one wins. */
  values: Uint8Array[];
  kubeVersion?: string;
  apiVersions?: string[];
  flags: string[];
}

/** A file whose content is what `helm template` makes of a chart. */
export interface ChartInput {
  chart: Files;
  /** The kustomization's own `namespace`. */
  overlayNamespace?: string;
  request: HelmRequest;
}

const FLAGS = new Map([
  ['includeCRDs', '--include-crds'],
  ['skipTests', '--skip-tests'],
  ['skipHooks', '--no-hooks'],
]);

const TEXTS = ['name', 'version', 'repo', 'releaseName', 'namespace', 'valuesFile', 'kubeVersion'] as const;

type Entry = Partial<Record<(typeof TEXTS)[number] | 'valuesMerge' | 'nameTemplate', string>> & {
  additionalValuesFiles?: string[];
  apiVersions?: string[];
  valuesInline?: Fields;
};

const isText = (value: unknown): boolean => typeof value === 'string';

const RULES: [fields: readonly string[], test: (value: unknown) => boolean, expected: string][] = [
  [TEXTS, isText, 'text: put it in quotes'],
  [['valuesMerge'], (value) => /^(merge|override|replace)$/.test(String(value)), 'merge, override or replace'],
  [['additionalValuesFiles', 'apiVersions'], (value) => Array.isArray(value) && value.every(isText), 'a list of text'],
  [['nameTemplate'], (value) => /^[\w.-]+$/.test(String(value)), 'a plain name, as for releaseName'],
  [['valuesInline'], isRecord, 'a mapping'],
  [[...FLAGS.keys(), 'debug', 'devel'], (value) => typeof value === 'boolean', 'true or false'],
];

function invalid(message: string): ReadError {
  return new ReadError('invalid-kustomization', message);
}

function checked(entry: unknown): Entry & Fields {
  if (!isRecord(entry) || !entry.name) throw invalid('needs a name');
  const given = Object.entries(entry).filter(([, value]) => value !== null);
  for (const [name, value] of given) {
    const [, test, expected] = RULES.find(([fields]) => fields.includes(name)) ?? [];
    if (!test) throw invalid(`has the unknown field ${name}`);
    if (!test(value)) throw invalid(`has ${name}, which must be ${expected}`);
  }
  return Object.fromEntries(given);
}

/** The values files in kustomize's order. `defaults` is the path of the chart's own. */
async function valuesOf(
  entry: Entry,
  defaults: string | undefined,
  read: (path: string) => Promise<Uint8Array>,
): Promise<Uint8Array[]> {
  const { valuesInline = {}, valuesMerge, valuesFile = valuesMerge === 'merge' ? defaults : undefined } = entry;
  const inline = Object.keys(valuesInline).length > 0 ? [asValuesFile(valuesInline)] : [];
  const file = valuesFile && !(valuesMerge === 'replace' && inline[0]) ? [await read(valuesFile)] : [];
  const additional = await Promise.all((entry.additionalValuesFiles ?? []).map(read));
  return [...(valuesMerge === 'merge' ? [...inline, ...file] : [...file, ...inline]), ...additional];
}

export function chartEntries(kustomization: Fields): { entry: unknown; field: FieldPath }[] {
  return [kustomization.helmCharts ?? []].flat().map((entry, index) => ({ entry, field: ['helmCharts', index] }));
}

/** Reads one entry of `helmCharts`. `reach` is told the real path of each file. */
export async function chartInput(
  tree: Tree,
  folder: string,
  kustomization: Fields,
  given: unknown,
  reach: (path: string) => void,
): Promise<ChartInput> {
  const entry = checked(given);
  const { name, version, repo } = entry;
  const home = valueAt(kustomization, ['helmGlobals', 'chartHome']) || 'charts';
  const path = [home, repo && version && `${name}-${version}`, name].filter(Boolean).join('/');
  const find = (relative: string, advice = ''): ReturnType<typeof findReferenced> =>
    findReferenced(tree, folder, relative).catch((error: unknown) => {
      throw error instanceof ReadError
        ? new ReadError(error.code, `needs ${relative}, which ${error.message}${advice}`)
        : error;
    });
  async function valuesAt(relative: string): Promise<Uint8Array> {
    const file = await find(relative);
    const bytes = file.entry.kind === 'file' ? await file.entry.read(LIMITS.fileBytes) : undefined;
    if (!bytes) throw invalid(`needs ${relative}, which is no values file`);
    if (Buffer.from(bytes).includes(CIPHERTEXT_START))
      throw invalid(`needs ${relative}, which is encrypted: put secrets in a Secret that the chart refers to`);
    reach(file.path);
    return bytes;
  }
  const chart = await find(path, ': Sluice downloads no chart for an overlay, so commit it there');
  if (chart.entry.kind !== 'folder') throw invalid(`needs ${path}, which is not a folder`);
  const listed = await listFiles(tree, { path: chart.path, entry: chart.entry });
  for (const file of listed.values()) reach(file.path);
  const request = {
    release: entry.releaseName || entry.nameTemplate || 'release-name',
    namespace: entry.namespace || String(kustomization.namespace || 'default'),
    values: await valuesOf(entry, listed.has('values.yaml') ? `${path}/values.yaml` : undefined, valuesAt),
    kubeVersion: entry.kubeVersion,
    apiVersions: entry.apiVersions,
    flags: [...FLAGS].flatMap(([field, flag]) => (entry[field] ? [flag] : [])),
  };
  return { chart: await readFiles(listed), request, overlayNamespace: String(kustomization.namespace ?? '') };
}
