import type { ValidateFunction } from 'ajv';
import { isKind, type Lease } from '../api/builtin.ts';
import type { Extension, Kyma } from '../api/generated/types.ts';
import * as validators from '../api/generated/validators.js';
import { CATALOG, EXTENSION, KYMA, ROLLOUT, ROLLOUT_POLICY } from '../api/kinds.ts';
import { type KubeObject, type Unstructured, withNamespace } from '../api/object.ts';
import { groupBy } from '../base/collections.ts';
import { isRecord, valueAt } from '../base/fields.ts';
import { canonicalJson } from '../base/hash.ts';
import { allowingUnknownFields } from '../config/kind-checker.ts';
import { withoutNulls } from '../files/objects/clean.ts';
import { expandList } from '../files/objects/read.ts';
import { schemaProblems } from '../files/schema/explain.ts';
import { nowhere } from '../files/yaml/locate.ts';
import type { YamlFile } from '../files/yaml/parse.ts';
import { eachDocument, parseYaml, type YamlDocument } from '../files/yaml/parse.ts';
import { toText } from '../files/yaml/text.ts';

import { exportedExtension, exportedKyma, exportedPacing, type FleetExport } from './fleet-export.ts';

export const MAX_EXPORT_BYTES = 128 * 2 ** 20;

/** Past this, a List is too large to parse as one YAML document. */
const LARGE = 2 ** 20;

/** In kubectl's layout each item of a List starts at the margin, and so can be made a document of its own. */
function withItemsAsDocuments(document: string): string {
  const lists = Array.from(document.matchAll(/^items:\n(- .*?\n)(?=\w)/gms), ([, items = '']) => items);
  return lists.join('').replace(/^- /gm, '---\n  ') || document;
}

function parseLarge(text: string): Pick<YamlFile, 'documents' | 'problems'> {
  const documents: YamlDocument[] = [];
  return { documents, problems: eachDocument(Buffer.from(text), (document) => documents.push(document)) };
}

function documentsOf(bytes: Uint8Array): YamlDocument[] {
  const text = toText(bytes);
  const isLarge = text.length > LARGE;
  const split = isLarge
    ? text
        .split(/^(?=---)/m)
        .map(withItemsAsDocuments)
        .join('')
    : text;
  const { documents, problems } = isLarge ? parseLarge(split) : parseYaml(bytes);
  if (problems[0])
    throw new Error(`${split !== text || !problems[0].line ? '' : `line ${problems[0].line}: `}${problems[0].message}`);
  if (documents.length === 0) throw new Error('it is empty');
  return documents;
}

function hasReadableStatus({ status }: Kyma): boolean {
  const modules: unknown = status?.modules ?? [];
  const isModule = (module: unknown): boolean =>
    isRecord(module) &&
    [module.name, module.version ?? '', module.installedVersion ?? ''].every((field) => typeof field === 'string');
  return Array.isArray(modules) && modules.every(isModule);
}

function checked<T extends KubeObject>(object: T, validate: ValidateFunction, locate: YamlDocument['locate']): T {
  const [problem] = schemaProblems(allowingUnknownFields(validate), object, locate);
  if (problem) throw new Error(`${object.kind} ${object.metadata.name}: ${problem.message}`);
  return object;
}

function objectOf({ value }: { value: unknown }): KubeObject | undefined {
  if (!isRecord(value) || typeof value.apiVersion !== 'string') return undefined;
  return typeof valueAt(value, ['metadata', 'name']) === 'string' ? withoutNulls(value as Unstructured) : undefined;
}

function toKyma(object: Kyma, locate: YamlDocument['locate']): Kyma {
  if (hasReadableStatus(checked(object, validators.Kyma, locate))) return exportedKyma(object);
  throw new Error(`Kyma ${object.metadata.name}: status.modules is not a list of modules`);
}

function toExtension(object: Extension, locate: YamlDocument['locate']): Extension {
  const extension = checked(exportedExtension(object), validators.Extension, locate);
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

function besideItems(documents: YamlDocument[], key: string): unknown[] {
  return documents.flatMap(({ value }) => {
    const list = isRecord(value) && value.kind === 'List' ? (value[key] ?? []) : [];
    if (!Array.isArray(list)) throw new Error(`${key} is not a list`);
    return list;
  });
}

/** When the fleet was read, and which agents ran then. Several exports in one file have no such time. */
function circumstancesOf(documents: YamlDocument[]): Pick<FleetExport, 'readAt' | 'leases'> {
  const list = documents.length === 1 ? documents[0]?.value : undefined;
  if (!isRecord(list) || typeof list.readAt !== 'string') return {};
  const leases = besideItems(documents, 'leases').flatMap((value) => objectOf({ value }) ?? []);
  return { readAt: list.readAt, leases: list.leases ? (leases as Lease[]) : undefined };
}

type Lists = Required<Pick<FleetExport, 'kymas' | 'extensions' | 'rollouts' | 'policies'>>;

/** False for a kind that has no place in a fleet file. */
function addTo(fleet: Lists, object: KubeObject, locate: YamlDocument['locate']): boolean {
  if (isKind(object, KYMA)) fleet.kymas.push(toKyma(object, locate));
  else if (isKind(object, EXTENSION)) fleet.extensions.push(toExtension(object, locate));
  else if (isKind(object, ROLLOUT)) fleet.rollouts.push(checked(exportedPacing(object), validators.Rollout, locate));
  else if (isKind(object, ROLLOUT_POLICY))
    fleet.policies.push(checked(exportedPacing(object), validators.RolloutPolicy, locate));
  // Other projects have kinds of these names, which kubectl may print too.
  else return object.kind === EXTENSION.kind || object.kind === ROLLOUT.kind;
  return true;
}

/** Reads what `sluice fleet export` printed, or `kubectl get` with `-o yaml` or `-o json`. */
export function parseFleetExport(bytes: Uint8Array, namespace: string): FleetExport {
  const documents = documentsOf(bytes);
  const catalogs = besideItems(documents, 'catalogs').map(String);
  const pacing = ['rollouts', 'policies'].flatMap((key) => besideItems(documents, key));
  const all = [...documents.flatMap(expandList), ...pacing.map((value) => ({ value, locate: nowhere }))];
  const fleet: Lists = { kymas: [], extensions: [], rollouts: [], policies: [] };
  for (const [index, document] of all.entries()) {
    const object = objectOf(document);
    if (object && isKind(object, CATALOG)) catalogs.push(object.metadata.name);
    else if (!object || !addTo(fleet, withNamespace(object, object.metadata.namespace ?? namespace), document.locate))
      throw new Error(`item ${index + 1} is not a Kyma, a Rollout, a RolloutPolicy, an Extension or a Catalog`);
  }
  refuseConflicts(Object.values(fleet).flat());
  return { ...fleet, ...(catalogs.length > 0 && { catalogs }), ...circumstancesOf(documents) };
}
