import { isDeepStrictEqual } from 'node:util';
import { sameKind } from '../../api/builtin.ts';
import type { ObjectChange } from '../../api/generated/types.ts';
import { CATALOG } from '../../api/kinds.ts';
import { ANNOTATION } from '../../api/names.ts';
import { describe, idOf, refOf, type Unstructured } from '../../api/object.ts';
import { groupBy } from '../../base/collections.ts';
import { mapStrings } from '../../base/fields.ts';
import { hashOf } from '../../base/hash.ts';
import { count, number } from '../../base/text.ts';
import { storedSettings } from '../../config/chart-storage.ts';
import type { DeclaredObject } from '../../config/declared.ts';
import { catalogObjects, packagesIn } from '../../olm/stored.ts';
import { concealed, Hidden } from '../conceal.ts';
import type { ChangedObject, Preview } from '../model.ts';
import { changedFields } from './fields.ts';
import { plain, SHOWN } from './plain.ts';
import { type DiffLine, line } from './values.ts';

/** One object's changes, in `plain` text. */
export interface ObjectDiff {
  action: ObjectChange['action'] | 'leave';
  title: string;
  /** Its file or, for a runtime's object, a note. */
  file: string;
  lines: DiffLine[];
}

const ACTIONS = ['delete', 'update', 'create'];

/** Without what the heading already says, and without the digests that stand for payloads. */
function contentOf(object: Unstructured | undefined, brief: boolean, secrets: Preview['secrets']): unknown {
  if (!object) return {};
  const { name: _name, namespace: _namespace, annotations: all, ...metadata } = object.metadata;
  const { [ANNOTATION.payloads]: _digests, [ANNOTATION.valueRules]: _rules, ...annotations } = all ?? {};
  const rest = Object.keys(annotations).length > 0 ? { ...metadata, annotations } : metadata;
  const content = concealed({ ...object, metadata: Object.keys(rest).length > 0 ? rest : undefined }, secrets?.values);
  return brief ? Object.assign({}, content, { apiVersion: undefined, kind: undefined }) : content;
}

interface Showing extends Pick<Preview, 'secrets'> {
  /** An object that is created gets as many lines as one that is changed. */
  isWhole?: boolean;
}

export function fieldLines(
  before: Unstructured | undefined,
  after: Unstructured | undefined,
  { secrets, isWhole }: Showing,
): DiffLine[] {
  const brief = !before || !after;
  const most = brief && !isWhole ? SHOWN.briefLines : SHOWN.linesPerObject;
  const lines: DiffLine[] = [];
  for (const next of changedFields(contentOf(before, brief, secrets), contentOf(after, brief, secrets))) {
    if (lines.length === most) return [...lines, line(' ', `… cut at ${most} lines`)];
    lines.push(next);
  }
  return lines;
}

/** An embedded object is base64, which tells a reviewer nothing and may be a Secret. */
function withoutEmbedded(object: Unstructured): Unstructured[] {
  return catalogObjects(
    packagesIn([object]).map((own) => ({
      ...own,
      bundles: own.bundles.map(({ payload: _digest, objects, ...bundle }) => ({
        ...bundle,
        ...(objects && { embedded: `${count(objects.length, 'object')}, digest ${hashOf(objects).slice(0, 12)}` }),
      })),
    })),
  );
}

interface PayloadObject {
  title: string;
  object: Unstructured;
}

/** Objects are matched across links, so that a payload which only moved shows no change. */
function payloadObjects(declared: DeclaredObject | undefined): Map<string, PayloadObject> {
  const isCatalog = declared && sameKind(declared.object, CATALOG);
  const all = (declared?.payloads ?? []).flatMap(({ objects, bundle }) =>
    (isCatalog && !bundle ? objects.flatMap(withoutEmbedded) : objects).map((object) => ({
      id: `${bundle} ${idOf(refOf(object))}`,
      title: `${bundle ? `bundle ${bundle}:` : 'payload'} ${describe(refOf(object))}`,
      object,
    })),
  );
  const groups = [...groupBy(all, ({ id }) => id)];
  return new Map(groups.flatMap(([id, group]) => group.map((entry, index) => [`${index} ${id}`, entry] as const)));
}

/** A chart's values or overrides, with each string hidden that may be a secret. Undefined for any other object. */
function settingsOf(object: Unstructured | undefined, { secrets }: Showing): Unstructured | undefined {
  const { values, overrides } = storedSettings(object ? [object] : []);
  const guarded = <T>(value: T): T =>
    mapStrings(value, (text) => (text === '' || secrets?.isOpen(text) ? text : new Hidden(text)));
  if (object && values[0]) return { ...object, values: guarded(values[1] ? values : values[0]) };
  return (
    object &&
    overrides[0] && { ...object, overrides: overrides.map((one) => ({ ...one, values: guarded(one.values) })) }
  );
}

/** A new version's values are what its reviewer must read. Of its other new objects, the names will do. */
function payloadDiff(was: Unstructured | undefined, object: Unstructured, showing: Showing): DiffLine[] {
  const settings = settingsOf(object, showing);
  if (settings)
    return fieldLines(
      settingsOf(was, showing) ?? { ...settings, values: undefined, overrides: undefined },
      settings,
      showing,
    );
  return was ? fieldLines(settingsOf(was, showing) ?? was, object, showing) : [];
}

/** Objects of these kinds give rights, intercept requests or steer a chart, so they are listed past any limit. */
const SENSITIVE = /^(Cluster)?Role(Binding)?$|WebhookConfiguration$|^Chart(Values|Overrides)$/;

function payloadLines({ before, after }: ChangedObject, showing: Showing): DiffLine[] {
  const [old, now] = [payloadObjects(before), payloadObjects(after)];
  const changed = [
    ...[...old].filter(([id]) => !now.has(id)).map(([, entry]) => ({ sign: '-' as const, ...entry, was: undefined })),
    ...[...now]
      .filter(([id, { object }]) => !isDeepStrictEqual(old.get(id)?.object, object))
      .map(([id, entry]) => ({ sign: '+' as const, ...entry, was: old.get(id)?.object })),
  ];
  const most = before && after ? SHOWN.payloadObjects : SHOWN.briefLines;
  const shown = changed.filter(({ object }, index) => index < most || SENSITIVE.test(object.kind));
  const lines = shown.flatMap(({ sign, title, object, was }) => [
    line(was ? '@' : sign, title),
    ...(sign === '+' ? payloadDiff(was, object, showing) : []),
  ]);
  if (changed.length > shown.length)
    lines.push(line(' ', `… and ${count(changed.length - shown.length, 'more payload object')}`));
  return lines;
}

/** The diffs of the first `SHOWN.objects` objects, deletes first. Each is worked out when it is asked for. */
export function* objectDiffs({ objects, secrets }: Preview): Generator<ObjectDiff> {
  const rank = ({ change }: ChangedObject) => ACTIONS.indexOf(change.action);
  for (const changed of objects.toSorted((a, b) => rank(a) - rank(b)).slice(0, SHOWN.objects)) {
    const { change, before, after } = changed;
    yield {
      action: change.action,
      title: plain(describe(change)),
      file: plain(change.file),
      lines: [...fieldLines(before?.object, after?.object, { secrets }), ...payloadLines(changed, { secrets })],
    };
  }
}

export function objectsLeftOut(total: number, shown: number): string | undefined {
  if (total <= shown) return undefined;
  return `Showing ${number(shown)} of ${count(total, 'object')}. The JSON output lists them all.`;
}
