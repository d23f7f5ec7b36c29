import { isMap, isScalar, type ParsedNode, stringify, type YAMLSeq } from 'yaml';
import {
  type Collection,
  endOf,
  type Field,
  fieldOf,
  lead,
  lineEnd,
  type Mapping,
  quoted,
  startOf,
  startsLine,
} from './layout.ts';
import { insertion, type Splice, spliceText } from './splice.ts';

export function replaceScalar(text: string, node: ParsedNode, value: string): Splice {
  const [start, end] = [startOf(node), endOf(text, node)];
  const header = /^[|>].*\n\s*/.exec(text.slice(start, end))?.[0];
  return header ? { start: start + header.length, end, text: value } : { start, end, text: quoted(value, node) };
}

function appendInBrackets(text: string, collection: Collection, entry: string): Splice[] {
  const last = collection.items.at(-1);
  if (!last) return [insertion(startOf(collection) + 1, entry)];
  const [start, end] = [startOf(last), endOf(text, last)];
  if (!startsLine(text, start)) return [insertion(end, `,${text[start - 1] === ',' ? '' : ' '}${entry}`)];
  const line = `\n${lead(text, start)}${entry}`;
  // A comment stays on the line of the entry that it is about.
  const rest = /^\s*(,?)\s*(#.*)?$/.exec(text.slice(end, lineEnd(text, end)));
  if (!rest) return [insertion(end, `,${line}`)];
  return [insertion(end, rest[1] ? '' : ','), insertion(lineEnd(text, end), line + rest[1])];
}

/** Adds `entry` after the last one. In a block, its line starts with `prefix`. */
function append(text: string, collection: Collection, prefix: string, entry: string): Splice[] {
  if (collection.flow) return appendInBrackets(text, collection, entry);
  return [insertion(lineEnd(text, endOf(text, collection)), `\n${prefix}${entry}`)];
}

function indentOf(text: string, map: Mapping): string {
  return lead(text, startOf(map.items[0] ?? map)).replace(/\S/g, ' ');
}

function fieldText(name: string, value: string, like: Field | undefined): string {
  // In JSON, a value needs quotes as the keys do.
  return `${quoted(name, like?.key)}: ${quoted(value, isScalar(like?.value) ? like.value : like?.key)}`;
}

/** Adds a field to `map`, quoted as `like` is. */
export function addField(text: string, map: Mapping, [name, value]: [string, string], like?: Field): Splice[] {
  return append(text, map, indentOf(text, map), fieldText(name, value, like));
}

/** A value as block YAML, with quotes wherever kubectl or kustomize would take text for something else. */
export function blockYaml(value: unknown): string {
  return stringify(value, { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false });
}

/** Gives a field of `map` any value, and adds the field if it is missing. */
export function setField(text: string, map: Mapping, name: string, value: unknown): Splice[] {
  const [field, indent] = [fieldOf(map, name), indentOf(text, map)];
  const like = field ?? map.items.at(-1);
  if (typeof value === 'string' && !field) return addField(text, map, [name, value], like);
  if (typeof value === 'string' && isScalar(field?.value) && field.value.source)
    return [replaceScalar(text, field.value, value)];
  const entry = map.flow
    ? `${quoted(name, like?.key)}: ${JSON.stringify(value)}`
    : blockYaml({ [name]: value })
        .trimEnd()
        .replaceAll('\n', `\n${indent}`);
  return field ? [{ start: startOf(field), end: endOf(text, field), text: entry }] : append(text, map, indent, entry);
}

/** Adds text to a list, quoted as `like` is, and in a block right after it. */
export function addText(text: string, list: YAMLSeq.Parsed, value: string, like: ParsedNode | undefined): Splice[] {
  if (list.flow || !like) return appendInBrackets(text, list, quoted(value, like));
  return [insertion(lineEnd(text, endOf(text, like)), `\n${lead(text, startOf(list))}- ${quoted(value, like)}`)];
}

/** Gives `map` a field `name` that holds one field, indented as `map` is within `parent`. */
export function addMapping(
  text: string,
  { parent, map }: { parent: Mapping; map: Mapping },
  name: string,
  [innerName, value]: [string, string],
): Splice[] {
  const [first] = map.items;
  const [key, inner] = [quoted(name, first?.key), fieldText(innerName, value, first)];
  const indent = indentOf(text, map);
  const line = `\n${indent}${indent.slice(indentOf(text, parent).length) || '  '}${inner}`;
  if (!map.flow) return append(text, map, indent, `${key}:${line}`);
  const isSpread = first && startsLine(text, startOf(first));
  return append(text, map, indent, isSpread ? `${key}: {${line}\n${indent}}` : `${key}: {${inner}}`);
}

/** Adds a mapping to a list, with the key order, quotes and spacing of the last one. */
export function addItem(text: string, list: YAMLSeq.Parsed, values: Record<string, string>, like?: Field): Splice[] {
  const last = list.items.at(-1);
  const dash = `${' '.repeat(lead(text, startOf(list)).length)}- `;
  const fields = (isMap(last) ? last.items : []).flatMap((field) => {
    const name = isScalar(field.key) ? field.key.source : '';
    const value = values[name];
    return value !== undefined && isScalar(field.value) ? [{ field, name, value, node: field.value }] : [];
  });
  if (!isMap(last) || fields.length !== Object.keys(values).length) {
    const entries = Object.entries(values).map(([name, value]) => fieldText(name, value, like));
    return append(text, list, dash, `{${entries.join(', ')}}`);
  }
  const lines = fields.map(({ field, name, value }) => fieldText(name, value, field));
  const before = lead(text, startOf(last));
  const prefix = /^ *- +$/.test(before) ? before : dash;
  if (!last.flow) return append(text, list, prefix, lines.join(`\n${' '.repeat(prefix.length)}`));
  const splices = fields.map(({ node, value }) => replaceScalar(text, node, value));
  const copy = spliceText(text.slice(0, endOf(text, last)), splices).slice(startOf(last));
  return append(text, list, prefix, /[#&]/.test(copy) ? `{${lines.join(', ')}}` : copy);
}

/** Removes a field, and its line unless a comment is on it. */
export function removeField(text: string, map: Mapping, field: Field): Splice[] {
  const cut = (start: number, end: number): Splice => ({ start, end, text: '' });
  const start = startOf(field);
  const comma = /^[ \t]*,/.exec(text.slice(endOf(text, field)))?.[0] ?? '';
  const end = endOf(text, field) + comma.length;
  const rest = text.slice(end, lineEnd(text, end));
  const isWholeLine = startsLine(text, start) && rest.trim() === '';
  const previous = map.items[map.items.indexOf(field) - 1];
  const wholeLine = cut(start - lead(text, start).length - 1, end + rest.length);
  if (!map.flow || comma || !previous)
    return [isWholeLine ? wholeLine : cut(start, end + rest.length - rest.trimStart().length)];
  const separator = text.indexOf(',', endOf(text, previous));
  if (text.slice(separator + 1, start).trim() === '' && !rest.includes('#')) return [cut(separator, end)];
  return [cut(separator, separator + 1), isWholeLine ? wholeLine : cut(start, end)];
}
