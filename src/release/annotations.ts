import type { Kyma, Manifest } from '../api/generated/types.ts';
import { ANNOTATION } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import type { Fields } from '../base/fields.ts';
import { isRecord } from '../base/fields.ts';
import { checkFormat } from '../base/format.ts';
import { canonicalJson } from '../base/hash.ts';

const FORMAT = 1;

function parsed({ metadata }: KubeObject, name: string): Fields | undefined {
  try {
    const value: unknown = JSON.parse(metadata.annotations?.[name] ?? 'null');
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** The text of an annotation in which Sluice keeps a record. */
export function storedAs(record: object): string {
  return canonicalJson({ ...record, format: FORMAT });
}

/** The record in an annotation. Undefined if it is absent, damaged or of another format. */
export function storedIn(object: KubeObject, name: string): Fields | undefined {
  const { format, ...record } = parsed(object, name) ?? {};
  return format === FORMAT ? record : undefined;
}

/** Throws if a later Sluice has written this Kyma's records. */
export function refuseNewerRecords(kyma: Kyma, manifests: Manifest[] = []): void {
  for (const one of manifests)
    checkFormat(
      `annotation ${ANNOTATION.requirements} of Manifest ${one.metadata.name}`,
      parsed(one, ANNOTATION.requirements)?.format,
      FORMAT,
    );
  for (const name of [ANNOTATION.management, ANNOTATION.choice])
    checkFormat(`annotation ${name} of Kyma ${kyma.metadata.name}`, parsed(kyma, name)?.format, FORMAT);
}
