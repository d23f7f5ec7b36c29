import { hasWebhook } from '../api/builtin.ts';
import { FIELD_MANAGER } from '../api/names.ts';
import { idOf, refOf, type Unstructured } from '../api/object.ts';
import { type Fields, isRecord, mapValues } from '../base/fields.ts';
import { combined, writeMarksOn } from '../marks/writing.ts';
import { type FieldSet, unionOf } from './field-set.ts';
import type { Tightening } from './tightened.ts';

function under(fields: FieldSet | undefined, name: string): FieldSet | undefined {
  const inner = fields?.[`f:${name}`];
  return isRecord(inner) ? inner : undefined;
}

/** A declared list is taken for the whole list. A field that is no longer declared goes if only Sluice has set it. */
function merged(stored: Fields, declared: Fields, ours?: FieldSet, others?: FieldSet): Fields {
  const staying = Object.entries(stored).filter(
    ([name]) => name in declared || !under(ours, name) || under(others, name),
  );
  const kept = mapValues(Object.fromEntries(staying), (value, name) => {
    const wanted = name in declared ? declared[name] : {};
    if (isRecord(value) && isRecord(wanted)) return merged(value, wanted, under(ours, name), under(others, name));
    return name in declared ? wanted : value;
  });
  return { ...declared, ...kept };
}

/** A stored object as it will be once the change that tightens its CRD has been applied. */
export function asRedeclared(stored: Unstructured, { before, declared }: Tightening): Unstructured {
  const object = declared?.get(idOf(refOf(stored)))?.object;
  // Without a webhook, an object has the same fields in every version.
  if (!object || (object.apiVersion !== stored.apiVersion && hasWebhook(before))) return stored;
  const marks = combined(writeMarksOn(object), writeMarksOn(stored));
  if (marks?.apply || marks?.ignore) return stored;
  let [ours, others]: [FieldSet, FieldSet] = [{}, {}];
  for (const { manager, operation, subresource, fieldsV1 = {} } of stored.metadata.managedFields ?? []) {
    if (manager === FIELD_MANAGER && operation === 'Apply' && !subresource) ours = unionOf(ours, fieldsV1);
    else others = unionOf(others, fieldsV1);
  }
  const { apiVersion, kind, metadata } = stored;
  const { status: _, ...applied } = object;
  return { ...merged(stored, applied, ours, others), apiVersion, kind, metadata };
}
