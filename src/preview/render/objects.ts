import { isDeepStrictEqual } from 'node:util';
import { groupBy } from '../../api/collections.ts';
import type { ObjectChange } from '../../api/generated/types.ts';
import { ANNOTATION } from '../../api/names.ts';
import { describe, idOf, refOf, type Unstructured } from '../../api/object.ts';
import { count, number } from '../../api/text.ts';
import type { DeclaredObject } from '../../config/declared.ts';
import type { ChangedObject } from '../model.ts';
import { changedFields } from './fields.ts';
import { plain, SHOWN } from './plain.ts';
import { concealed } from './secrets.ts';
import { type DiffLine, line } from './values.ts';

/** One object's changes, in `plain` text. */
export interface ObjectDiff {
  action: ObjectChange['action'];
  title: string;
  file: string;
  lines: DiffLine[];
}

const ACTIONS = ['delete', 'update', 'create'];

/** Without what the heading already says, and without the digests that stand for payloads. */
function contentOf(object: Unstructured | undefined, brief: boolean): unknown {
  if (!object) return {};
  const { name: _name, namespace: _namespace, annotations: all, ...metadata } = object.metadata;
  const { [ANNOTATION.payloads]: _digests, ...annotations } = all ?? {};
  const rest = Object.keys(annotations).length > 0 ? { ...metadata, annotations } : metadata;
  const content = concealed({ ...object, metadata: Object.keys(rest).length > 0 ? rest : undefined });
  return brief ? Object.assign({}, content, { apiVersion: undefined, kind: undefined }) : content;
}

function fieldLines(before: Unstructured | undefined, after: Unstructured | undefined): DiffLine[] {
  const brief = !before || !after;
  const most = brief ? SHOWN.briefLines : SHOWN.linesPerObject;
  const lines: DiffLine[] = [];
  for (const next of changedFields(contentOf(before, brief), contentOf(after, brief))) {
    if (lines.length === most) return [...lines, line(' ', `… cut at ${most} lines`)];
    lines.push(next);
  }
  return lines;
}

/** Objects are matched across links, so that a payload which only moved shows no change. */
function payloadObjects(declared: DeclaredObject | undefined): Map<string, Unstructured> {
  const objects = declared?.payloads.flatMap((payload) => payload.objects) ?? [];
  const groups = [...groupBy(objects, (object) => idOf(refOf(object)))];
  return new Map(groups.flatMap(([id, group]) => group.map((object, index) => [`${index} ${id}`, object] as const)));
}

function payloadLines({ before, after }: ChangedObject): DiffLine[] {
  const [old, now] = [payloadObjects(before), payloadObjects(after)];
  const changed = [
    ...[...old].filter(([id]) => !now.has(id)).map(([, object]) => ({ sign: '-' as const, object, was: undefined })),
    ...[...now]
      .filter(([id, object]) => !isDeepStrictEqual(old.get(id), object))
      .map(([id, object]) => ({ sign: '+' as const, object, was: old.get(id) })),
  ];
  const most = before && after ? SHOWN.payloadObjects : SHOWN.briefLines;
  const lines = changed.slice(0, most).flatMap(({ sign, object, was }) => {
    const title = `payload ${describe(refOf(object))}`;
    return was ? [line('@', title), ...fieldLines(was, object)] : [line(sign, title)];
  });
  if (changed.length > most) lines.push(line(' ', `… and ${count(changed.length - most, 'more payload object')}`));
  return lines;
}

/** The diffs of the first `SHOWN.objects` objects, deletes first. Each is worked out when it is asked for. */
export function* objectDiffs(objects: ChangedObject[]): Generator<ObjectDiff> {
  const rank = ({ change }: ChangedObject) => ACTIONS.indexOf(change.action);
  for (const changed of objects.toSorted((a, b) => rank(a) - rank(b)).slice(0, SHOWN.objects)) {
    const { change, before, after } = changed;
    yield {
      action: change.action,
      title: plain(describe(change)),
      file: plain(change.file),
      lines: [...fieldLines(before?.object, after?.object), ...payloadLines(changed)],
    };
  }
}

/** What to say when only `shown` of the objects are. */
export function objectsLeftOut(total: number, shown: number): string | undefined {
  if (total <= shown) return undefined;
  return `Showing ${number(shown)} of ${count(total, 'object')}. The JSON output lists them all.`;
}
