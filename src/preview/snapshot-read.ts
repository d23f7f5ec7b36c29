import type { ValidateFunction } from 'ajv';
import { isKind } from '../api/builtin.ts';
import { groupBy } from '../api/collections.ts';
import type { Extension, Kyma } from '../api/generated/types.ts';
import * as validators from '../api/generated/validators.js';
import { canonicalJson } from '../api/hash.ts';
import { CATALOG, EXTENSION, KYMA } from '../api/kinds.ts';
import { isRecord, type KubeObject, withNamespace } from '../api/object.ts';
import { withoutNulls } from '../config/clean.ts';
import { expandList } from '../config/objects.ts';
import { schemaProblems } from '../config/schema/explain.ts';
import { allowingUnknownFields } from '../config/schema/kind-checker.ts';
import { nowhere } from '../config/yaml/locate.ts';
import { parseYaml, type YamlDocument } from '../config/yaml/parse.ts';
import { toText } from '../config/yaml/text.ts';

import { extensionSnapshot, type Fleet, snapshotOf } from './snapshot.ts';

export const MAX_SNAPSHOT_BYTES = 128 * 2 ** 20;

/** Past this, a List is too large to parse as one YAML document. */
const LARGE = 2 ** 20;

/** In kubectl's layout each item of a List starts at the margin, and so can be made a document of its own. */
function withItemsAsDocuments(document: string): string {
  const lists = Array.from(document.matchAll(/^items:\n(- .*?\n)(?=\w)/gms), ([, items = '']) => items);
  return lists.join('').replace(/^- /gm, '---\n  ') || document;
}

function documentsOf(bytes: Uint8Array): YamlDocument[] {
  const text = toText(bytes);
  if (text.length > LARGE && text.trimStart().startsWith('{')) return [{ value: JSON.parse(text), locate: nowhere }];
  const split =
    text.length > LARGE
      ? text
          .split(/^(?=---)/m)
          .map(withItemsAsDocuments)
          .join('')
      : text;
  const { documents, problems } = parseYaml(Buffer.from(split));
  if (problems[0])
    throw new Error(`${split !== text || !problems[0].line ? '' : `line ${problems[0].line}: `}${problems[0].message}`);
  if (documents.length === 0) throw new Error('it is empty');
  return documents;
}

function hasReadableStatus({ status }: Kyma): boolean {
  const modules: unknown = status?.modules ?? [];
  return (
    Array.isArray(modules) &&
    modules.every(
      (module) => isRecord(module) && typeof module.name === 'string' && typeof (module.version ?? '') === 'string',
    )
  );
}

function checked<T extends KubeObject>(object: T, validate: ValidateFunction, locate: YamlDocument['locate']): T {
  const [problem] = schemaProblems(allowingUnknownFields(validate), object, locate);
  if (problem) throw new Error(`${object.kind} ${object.metadata.name}: ${problem.message}`);
  return object;
}

function objectOf({ value }: YamlDocument): KubeObject | undefined {
  const object = withoutNulls(value) as KubeObject;
  const isObject =
    isRecord(value) &&
    typeof value.apiVersion === 'string' &&
    isRecord(value.metadata) &&
    typeof value.metadata.name === 'string';
  return isObject ? object : undefined;
}

function inNamespace<T extends KubeObject>(object: T, namespace: string): T {
  return withNamespace(object, object.metadata.namespace ?? namespace);
}

function toKyma(object: Kyma, locate: YamlDocument['locate']): Kyma {
  if (hasReadableStatus(checked(object, validators.Kyma, locate))) return snapshotOf(object);
  throw new Error(`Kyma ${object.metadata.name}: status.modules is not a list of modules`);
}

function toExtension(object: Extension, locate: YamlDocument['locate']): Extension {
  const extension = checked(extensionSnapshot(object), validators.Extension, locate);
  const installed: unknown = extension.status?.installedBundle;
  if (
    !installed ||
    (isRecord(installed) && typeof installed.name === 'string' && typeof installed.version === 'string')
  )
    return extension;
  throw new Error(`Extension ${object.metadata.name}: status.installedBundle needs a name and a version`);
}

function refuseConflicts(objects: KubeObject[]): void {
  for (const [id, copies] of groupBy(objects, ({ kind, metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`))
    if (copies.length > 1 && new Set(copies.map((copy) => canonicalJson(copy))).size > 1)
      throw new Error(`${id} is in it twice, with different content`);
}

/** Reads what `sluice fleet export` or `kubectl get kymas,extensions,catalogs -o yaml` or `-o json` printed. */
export function readSnapshot(bytes: Uint8Array, namespace: string): Fleet {
  const documents = documentsOf(bytes);
  const catalogs = documents.flatMap(({ value }) =>
    isRecord(value) && Array.isArray(value.catalogs) ? value.catalogs.map(String) : [],
  );
  const fleet: Fleet = { kymas: [], extensions: [] };
  for (const [index, document] of documents.flatMap(expandList).entries()) {
    const object = objectOf(document);
    if (object && isKind(object, KYMA)) fleet.kymas.push(inNamespace(toKyma(object, document.locate), namespace));
    else if (object && isKind(object, EXTENSION))
      fleet.extensions.push(inNamespace(toExtension(object, document.locate), namespace));
    else if (object && isKind(object, CATALOG)) catalogs.push(object.metadata.name);
    else if (object?.kind !== EXTENSION.kind)
      throw new Error(`item ${index + 1} is not a Kyma, an Extension or a Catalog`);
  }
  refuseConflicts([...fleet.kymas, ...fleet.extensions]);
  return catalogs.length > 0 ? { ...fleet, catalogs } : fleet;
}
