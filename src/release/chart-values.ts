import type { ChartAnnotation, ChartOverride } from '../api/generated/types.ts';
import { type FieldPath, type Fields, isRecord, mapStrings } from '../base/fields.ts';
import type { ChartInputs } from './chart.ts';

/** All that a render takes besides the chart. Equal requests give equal objects. */
export interface ChartRequest {
  release: string;
  namespace: string;
  /** A later one wins. */
  values: Fields[];
  kubeVersion?: string;
  apiVersions?: string[];
  annotate?: ChartAnnotation[];
  flags: string[];
}

/** The content of a template's values file and overrides file. */
export interface ChartSettings {
  values: Fields[];
  overrides: ChartOverride[];
}

/** Any other `${…}`, such as a shell's variable, is ordinary text. `$${kyma.…}` stands for the reference itself. */
const REFERENCE = /\$(\$?)\{\s*kyma\.([^{}]*)(\}?)/g;

export interface Reference {
  /** What follows `kyma.`. */
  field: string;
  isValid: boolean;
  path: FieldPath;
}

export function referencesToKyma(value: unknown, path: FieldPath = []): Reference[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => referencesToKyma(item, [...path, index]));
  if (isRecord(value))
    return Object.entries(value).flatMap(([name, inner]) => [
      // Only values are filled in.
      ...referencesToKyma(name, [...path, name]).map((reference) => ({ ...reference, isValid: false })),
      ...referencesToKyma(inner, [...path, name]),
    ]);
  const found = typeof value === 'string' ? [...value.matchAll(REFERENCE)] : [];
  return found.flatMap(([, escaped, text = '', end]) => {
    const field = text.trim();
    return escaped ? [] : [{ field, isValid: end === '}' && /^(name|labels\.[\w./-]+)$/.test(field), path }];
  });
}

function filled(documents: Fields[], fields: ChartInputs['fields']): Fields[] {
  return mapStrings(documents, (text) =>
    text.replace(REFERENCE, (whole, escaped: string, field: string) =>
      escaped ? whole.slice(1) : (fields[field.trim()] ?? whole),
    ),
  );
}

export function chartRequest(
  { values, overrides }: ChartSettings,
  { matched, fields }: ChartInputs,
  release: string,
  namespace: string,
): ChartRequest {
  const entries = matched.flatMap((index) => overrides[index] ?? []);
  return {
    release,
    namespace,
    values: filled([...values, ...entries.flatMap((entry) => (entry.values ? [entry.values] : []))], fields),
    kubeVersion: entries.findLast(({ kubeVersion }) => kubeVersion)?.kubeVersion,
    apiVersions: entries.flatMap((entry) => entry.apiVersions ?? []),
    annotate: entries.flatMap((entry) => entry.annotate ?? []),
    flags: ['--include-crds', '--skip-tests'],
  };
}
