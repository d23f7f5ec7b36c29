import type { ChartOverride as Override } from '../api/generated/types.ts';
import { ChartOverride } from '../api/generated/validators.js';
import type { Unstructured } from '../api/object.ts';
import { impossibleValues } from '../api/selector.ts';
import { type Fields, isRecord } from '../base/fields.ts';
import { cut, number } from '../base/text.ts';
import { markErrors } from '../files/objects/marks.ts';
import type { Problem } from '../files/problem.ts';
import { schemaProblems } from '../files/schema/explain.ts';
import type { YamlDocument, YamlFile } from '../files/yaml/parse.ts';
import { referencesToKyma } from '../release/chart-values.ts';
import { overridesObject, valuesObject } from './chart-storage.ts';

/** A values file or an overrides file. The object is of use only if there are no problems. */
export interface SettingsFile {
  object: Unstructured;
  problems: Problem[];
}

/** Each entry's selector goes into an annotation of the template, which may have 256 KiB. */
const MAX_OVERRIDES = 1000;

function invalid(message: string, line: number): Problem {
  return { code: 'invalid-values', message, line };
}

function referenceProblems(
  { value, locate }: YamlDocument,
  isFilled: (path: readonly unknown[]) => boolean,
): Problem[] {
  return referencesToKyma(value)
    .filter(({ isValid, path }) => !isValid || !isFilled(path))
    .map(({ field, path }) =>
      invalid(
        `\${kyma.${cut(field, 80)}} cannot be filled in: a value may hold \${kyma.name} or \${kyma.labels.KEY}`,
        locate(path).line,
      ),
    );
}

export function readValues({ documents, problems }: YamlFile): SettingsFile {
  const found = documents.flatMap((document) =>
    isRecord(document.value)
      ? referenceProblems(document, () => true)
      : [invalid("a chart's values must be a mapping", document.locate([]).line)],
  );
  return { object: valuesObject(documents.map(({ value }) => value as Fields)), problems: [...problems, ...found] };
}

function entryProblems(entry: YamlDocument): Problem[] {
  const problems = schemaProblems(ChartOverride, entry.value, entry.locate);
  if (problems.length > 0) return problems.map(({ message, line = 1 }) => invalid(message, line));
  const marks = ((entry.value as Override).annotate ?? []).flatMap(({ kind, name, annotations }, index) =>
    markErrors({ apiVersion: '', kind, metadata: { name, annotations } }).map(({ message }) =>
      invalid(message, entry.locate(['annotate', index, 'annotations']).line),
    ),
  );
  const unmatched = impossibleValues((entry.value as Override).selector ?? {}).map((value) =>
    invalid(`no label can have the value ${JSON.stringify(cut(value, 80))}`, entry.locate(['selector']).line),
  );
  return [...marks, ...unmatched, ...referenceProblems(entry, ([field]) => field === 'values')];
}

export function readOverrides({ documents, problems }: YamlFile): SettingsFile {
  const notLists = documents.filter(({ value }) => !Array.isArray(value));
  const entries = documents.flatMap(({ value, locate }) =>
    (Array.isArray(value) ? value : []).map(
      (entry, index): YamlDocument => ({ value: entry, locate: (path) => locate([index, ...path]) }),
    ),
  );
  const found = [
    ...notLists.map(({ locate }) => invalid('overrides are a list: start each entry with "- "', locate([]).line)),
    ...(entries.length > MAX_OVERRIDES
      ? [
          {
            code: 'limit-exceeded',
            message: `this file is past the limit of ${number(MAX_OVERRIDES)} entries`,
            line: 1,
          },
        ]
      : entries.flatMap(entryProblems)),
  ];
  return { object: overridesObject(entries.map(({ value }) => value as Override)), problems: [...problems, ...found] };
}
