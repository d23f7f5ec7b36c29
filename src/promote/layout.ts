import { isCollection, isMap, isPair, isScalar, isSeq, type ParsedNode, type YAMLMap, type YAMLSeq } from 'yaml';
import { kustomizeValue, plainValue } from '../files/yaml/scalars.ts';

export type Mapping = YAMLMap.Parsed;
export type Field = Mapping['items'][number];
export type Collection = Mapping | YAMLSeq.Parsed;

export function fieldOf(node: unknown, name: string): Field | undefined {
  return isMap(node) ? (node as Mapping).items.find(({ key }) => isScalar(key) && key.source === name) : undefined;
}

export function textOf(node: unknown, name: string): string | undefined {
  const value = fieldOf(node, name)?.value;
  return isScalar(value) ? value.source : undefined;
}

/** The mappings of one kind in a document, which may be a `List`. */
export function objectsIn(node: ParsedNode | null, wanted: string, impliedKind?: string): Mapping[] {
  const [kind, items] = [textOf(node, 'kind') ?? impliedKind, fieldOf(node, 'items')?.value];
  if (kind?.endsWith('List') && isSeq(items))
    return items.items.flatMap((item) => objectsIn(item, wanted, kind.slice(0, -4)));
  return kind === wanted && isMap(node) ? [node] : [];
}

export function startOf(item: Field | ParsedNode): number {
  return (isPair(item) ? item.key : item).range[0];
}

/** Where the content ends. The parser's own range takes in the comments and blank lines after a block. */
export function endOf(text: string, item: Field | ParsedNode): number {
  if (isPair(item)) {
    const { key, value } = item;
    return value && value.range[1] > value.range[0] ? endOf(text, value) : text.indexOf(':', key.range[1]) + 1;
  }
  const last = isCollection(item) && !item.flow ? item.items.at(-1) : undefined;
  return last ? endOf(text, last) : text.slice(0, item.range[1]).trimEnd().length;
}

export function lineEnd(text: string, offset: number): number {
  const end = text.indexOf('\n', offset);
  return end < 0 ? text.length : end;
}

/** What stands before an offset on its line. */
export function lead(text: string, offset: number): string {
  return text.slice(text.lastIndexOf('\n', offset - 1) + 1, offset);
}

export function startsLine(text: string, offset: number): boolean {
  return lead(text, offset).trim() === '';
}

function isBareText(value: string): boolean {
  return plainValue(value) === value && kustomizeValue(value) === value;
}

/** A string in the quotes of `like`. With none, it stays bare only where YAML would read it back the same. */
export function quoted(value: string, like: unknown): string {
  const type = isScalar(like) ? like.type : 'PLAIN';
  if (type === 'QUOTE_SINGLE') return `'${value.replaceAll("'", "''")}'`;
  const canBeBare = /^(\w|\.{1,2}\/)([\w./+=>-]|:(?=[a-z/]))*$/.test(value) && isBareText(value);
  return type !== 'QUOTE_DOUBLE' && canBeBare ? value : JSON.stringify(value);
}
