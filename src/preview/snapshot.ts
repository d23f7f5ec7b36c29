import { isKind } from '../api/builtin.ts';
import { groupBy } from '../api/collections.ts';
import type { Kyma } from '../api/generated/types.ts';
import * as validators from '../api/generated/validators.js';
import { canonicalJson } from '../api/hash.ts';
import { KYMA } from '../api/kinds.ts';
import { isRecord, type KubeObject } from '../api/object.ts';
import { withoutNulls } from '../config/clean.ts';
import { expandList } from '../config/objects.ts';
import { schemaProblems } from '../config/schema/explain.ts';
import { allowingUnknownFields } from '../config/schema/kind-checker.ts';
import { parseYaml, type YamlDocument } from '../config/yaml/parse.ts';
import { toText } from '../config/yaml/text.ts';

export const MAX_SNAPSHOT_BYTES = 128 * 2 ** 20;

/** Past this, a List is too large to parse as one YAML document. */
const LARGE = 2 ** 20;

/** All that the preview reads of a Kyma. */
export function snapshotOf({ apiVersion, kind, metadata: { name, namespace, labels }, spec, status }: Kyma): Kyma {
  const modules = status?.modules?.map(({ name, channel, version, state }) => ({ name, channel, version, state }));
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, labels },
    spec,
    status: status && { activeChannel: status.activeChannel, modules },
  };
}

/** A `List`, as kubectl prints one, with a Kyma on each line. */
export function snapshotText(kymas: Kyma[]): string {
  return `{"apiVersion":"v1","kind":"List","items":[${kymas.map((kyma) => `\n${JSON.stringify(snapshotOf(kyma))}`).join(',')}\n]}`;
}

/** In kubectl's layout each item of a List starts at the margin, and so can be made a document of its own. */
function withItemsAsDocuments(document: string): string {
  const lists = Array.from(document.matchAll(/^items:\n(- .*?\n)(?=\w)/gms), ([, items = '']) => items);
  return lists.join('').replace(/^- /gm, '---\n  ') || document;
}

function documentsOf(bytes: Uint8Array): YamlDocument[] {
  const text = toText(bytes);
  if (text.length > LARGE && text.trimStart().startsWith('{'))
    return [{ value: JSON.parse(text), locate: () => ({ line: 1 }) }];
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

function toKyma({ value, locate }: YamlDocument, index: number, namespace: string): Kyma[] {
  const isObject =
    isRecord(value) &&
    typeof value.apiVersion === 'string' &&
    isRecord(value.metadata) &&
    typeof value.metadata.name === 'string';
  if (isObject && value.kind === 'Extension') return [];
  const object = withoutNulls(value) as KubeObject;
  if (!isObject || !isKind(object, KYMA)) throw new Error(`item ${index + 1} is not a Kyma`);
  const [problem] = schemaProblems(allowingUnknownFields(validators.Kyma), object, locate);
  if (problem || !hasReadableStatus(object))
    throw new Error(`Kyma ${object.metadata.name}: ${problem?.message ?? 'status.modules is not a list of modules'}`);
  return [snapshotOf({ ...object, metadata: { namespace, ...object.metadata } })];
}

/** Reads what `sluice fleet export` or `kubectl get kymas -o yaml` or `-o json` printed. */
export function readSnapshot(bytes: Uint8Array, namespace: string): Kyma[] {
  const kymas = documentsOf(bytes)
    .flatMap(expandList)
    .flatMap((document, index) => toKyma(document, index, namespace));
  for (const [id, copies] of groupBy(kymas, ({ metadata }) => `${metadata.namespace}/${metadata.name}`))
    if (copies.length > 1 && new Set(copies.map((kyma) => canonicalJson(kyma))).size > 1)
      throw new Error(`Kyma ${id} is in it twice, with different content`);
  return kymas;
}
