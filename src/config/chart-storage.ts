import { isUtf8 } from 'node:buffer';
import type { ChartOverride } from '../api/generated/types.ts';
import { GIT_SYNC } from '../api/kinds.ts';
import type { Unstructured } from '../api/object.ts';
import type { Fields } from '../base/fields.ts';
import { checkFormat } from '../base/format.ts';
import type { Files } from '../files/contents.ts';
import type { ValueRule } from '../release/chart.ts';
import { type ChartSettings, referencesToKyma } from '../release/chart-values.ts';

// A payload is a list of objects, so a chart's files and values are stored as objects of these kinds.
const KIND = { file: 'ChartFile', archive: 'ChartArchive', values: 'ChartValues', overrides: 'ChartOverrides' };
const FORMAT = '1';

function stored(kind: string, name: string, content: Fields): Unstructured {
  return { apiVersion: GIT_SYNC.apiVersion, kind, metadata: { name }, format: FORMAT, ...content };
}

export function fileObject(path: string, content: Uint8Array): Unstructured {
  const bytes = Buffer.from(content);
  return stored(KIND.file, path, isUtf8(bytes) ? { text: bytes.toString() } : { base64: bytes.toString('base64') });
}

export function archiveObject(bytes: Uint8Array): Unstructured {
  return stored(KIND.archive, 'chart', { base64: Buffer.from(bytes).toString('base64') });
}

export function valuesObject(values: Fields[]): Unstructured {
  return stored(KIND.values, 'values', { values });
}

export function overridesObject(overrides: ChartOverride[]): Unstructured {
  return stored(KIND.overrides, 'overrides', { overrides });
}

function ofKind(objects: Unstructured[], kind: string): Unstructured[] {
  const found = objects.filter((object) => object.kind === kind && object.apiVersion === GIT_SYNC.apiVersion);
  for (const { format } of found) checkFormat(`a stored ${kind}`, String(format), FORMAT);
  return found;
}

function bytesOf({ text, base64 }: Unstructured): Uint8Array {
  return typeof text === 'string' ? Buffer.from(text) : Buffer.from(String(base64), 'base64');
}

/** The files of a chart, or the bytes of its archive. */
export function storedChart(objects: Unstructured[]): Files | Uint8Array {
  const [archive] = ofKind(objects, KIND.archive);
  return archive
    ? bytesOf(archive)
    : new Map(ofKind(objects, KIND.file).map((one) => [one.metadata.name, bytesOf(one)]));
}

export function storedSettings(objects: Unstructured[]): ChartSettings {
  return {
    values: ofKind(objects, KIND.values).flatMap(({ values }) => values as Fields[]),
    overrides: ofKind(objects, KIND.overrides).flatMap(({ overrides }) => overrides as ChartOverride[]),
  };
}

function ruleOf({ selector, values }: { selector?: ValueRule['selector']; values?: unknown }): ValueRule {
  const reads = [...new Set(referencesToKyma(values).map(({ field }) => field))].sort();
  return { selector, reads: reads.length > 0 ? reads : undefined };
}

/** Undefined if the objects hold no values, or none that differ by Kyma. */
export function valueRulesIn(objects: Unstructured[]): { values: ValueRule; overrides: ValueRule[] } | undefined {
  const settings = storedSettings(objects);
  const [values, overrides] = [ruleOf({ values: settings.values }), settings.overrides.map(ruleOf)];
  return values.reads || overrides.length > 0 ? { values, overrides } : undefined;
}
