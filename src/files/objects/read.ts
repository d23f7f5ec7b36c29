import { AnyObject } from '../../api/generated/validators.js';
import type { Unstructured } from '../../api/object.ts';
import { isRecord, valueAt } from '../../base/fields.ts';
import { LIMITS } from '../limits.ts';
import type { Problem } from '../problem.ts';
import { builtinErrors } from '../schema/builtin-kinds.ts';
import { meantField, schemaProblems } from '../schema/explain.ts';
import { misspeltOwnKind, ownValidator } from '../schema/own-kinds.ts';
import { encryptionProblem } from '../sops/rules.ts';
import type { YamlDocument, YamlFile } from '../yaml/parse.ts';
import { asDeclared, withoutNulls } from './clean.ts';
import { markErrors, withHookName } from './marks.ts';

/** One object of a file. It has an API version, a kind and valid metadata; its other fields are unchecked. */
export interface Item {
  object: Unstructured;
  locate: YamlDocument['locate'];
  /** Stands for the object in its hash, where the object differs at each read. */
  stableHash?: string;
}

export interface ObjectFile {
  items: Item[];
  problems: Problem[];
}

const NOT_AN_OBJECT = { hint: 'if this is not meant for the cluster, name the file in .sluiceignore' };

function invalid(message: string, line: number, more?: Pick<Problem, 'path' | 'hint'>): Problem {
  return { code: 'invalid-object', message, line, ...more };
}

/** The items of a `List`, or else the document itself. */
export function expandList(document: YamlDocument): YamlDocument[] {
  const { value, locate } = document;
  if (!isRecord(value) || typeof value.kind !== 'string' || !value.kind.endsWith('List')) return [document];
  // Go writes an empty list as null. An object whose kind merely ends in List has a name, and must not vanish.
  const isEmpty = value.items === null && (value.kind === 'List' || !valueAt(value, ['metadata', 'name']));
  if (!Array.isArray(value.items) && !isEmpty) return [document];
  // The API server leaves the type off the items of a typed list.
  const implied = value.kind === 'List' ? {} : { apiVersion: value.apiVersion, kind: value.kind.slice(0, -4) };
  return ((value.items ?? []) as unknown[]).flatMap((item: unknown, index: number) =>
    expandList({
      value: isRecord(item) ? { ...implied, ...item } : item,
      locate: (path) => locate(['items', index, ...path]),
    }),
  );
}

function missingHeader(fields: Record<string, unknown>, locate: YamlDocument['locate']): Problem | undefined {
  const missing = ['apiVersion', 'kind', 'metadata'].filter((name) => (fields[name] ?? null) === null);
  if (missing.length === 0) return undefined;
  for (const typed of Object.keys(fields).filter((name) => !missing.includes(name))) {
    const meant = meantField(typed, missing);
    if (meant) return invalid(`unknown field ${typed}: did you mean "${meant}"?`, locate([typed]).line);
  }
  return invalid(
    `this document has no ${missing.join(', no ').replace('metadata', 'metadata.name')}`,
    locate([]).line,
    missing.length > 1 ? NOT_AN_OBJECT : undefined,
  );
}

function toItem({ value, locate }: YamlDocument): Item | Problem[] {
  if (!isRecord(value)) {
    const what = Array.isArray(value) ? 'a list' : 'plain text';
    return [invalid(`this document is ${what}, not a Kubernetes object`, locate([]).line, NOT_AN_OBJECT)];
  }
  const header = missingHeader(value, locate);
  if (header) return [header];
  const fields = withHookName(asDeclared(value));
  const problems = schemaProblems(AnyObject, fields, locate);
  if (problems.length > 0) return problems;
  const object = fields as Unstructured;
  const meant = misspeltOwnKind(object);
  if (meant) return [invalid(`unknown kind ${object.kind}: did you mean "${meant.kind}"?`, locate(['kind']).line)];
  const errors = [...builtinErrors(object), ...markErrors(object)];
  if (errors.length > 0) return errors.map(({ path, message }) => invalid(message, locate(path).line, { path }));
  return { object: ownValidator(object) ? withoutNulls(object) : object, locate };
}

export function readObjects(yaml: YamlFile, read = toItem): ObjectFile {
  const file: ObjectFile = { items: [], problems: [...yaml.problems] };
  for (const document of yaml.documents.flatMap(expandList)) {
    if (file.problems.length >= LIMITS.problemsPerFile) break;
    const problem = encryptionProblem(yaml, document);
    const result = problem ? [problem] : read(document);
    if (Array.isArray(result)) file.problems.push(...result);
    else file.items.push(result);
  }
  return file;
}
