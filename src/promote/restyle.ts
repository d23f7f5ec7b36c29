import { isCollection, isMap, isSeq, LineCounter } from 'yaml';
import { type FieldPath, type Fields, isRecord } from '../base/fields.ts';
import { canonicalJson } from '../base/hash.ts';
import { parseYaml } from '../files/yaml/parse.ts';
import { syntaxTrees } from '../files/yaml/syntax.ts';
import { addItem, blockYaml, removeField, setField } from './collections.ts';
import { fieldOf, type Mapping } from './layout.ts';
import { type Splice, spliceText } from './splice.ts';

/** A field or an item, and its new value. Undefined removes it. */
type Difference = [path: FieldPath, value: unknown];

function isFilled(value: unknown): value is Fields {
  return isRecord(value) && Object.keys(value).length > 0;
}

function differences(was: unknown, is: unknown, path: FieldPath): Difference[] {
  if (canonicalJson([was]) === canonicalJson([is]) && (was === undefined) === (is === undefined)) return [];
  // New fields come first, since a block that has lost all its fields takes no new one.
  if (isFilled(was) && isFilled(is))
    return Object.keys({ ...is, ...was }).flatMap((name) => differences(was[name], is[name], [...path, name]));
  const areLists = Array.isArray(was) && Array.isArray(is) && was.length > 0 && was.length <= is.length;
  if (areLists && [...was, ...is].every(isFilled))
    return is.flatMap((item, index) => differences(was[index], item, [...path, index]));
  return [[path, is]];
}

function splicesFor(text: string, [path, value]: Difference): Splice[] {
  const [tree] = syntaxTrees(text, new LineCounter());
  const parent = isCollection(tree?.contents) ? tree.getIn(path.slice(0, -1), true) : undefined;
  if (isSeq(parent) && isRecord(value) && Object.values(value).every((field) => typeof field === 'string'))
    return addItem(text, parent as Parameters<typeof addItem>[1], value as Record<string, string>);
  if (!isMap(parent)) return [];
  const [map, name] = [parent as Mapping, String(path.at(-1))];
  if (value !== undefined) return setField(text, map, name, value);
  const field = fieldOf(map, name);
  return field ? removeField(text, map, field) : [];
}

function parsed(text: string): unknown {
  const { documents, problems } = parseYaml(Buffer.from(text));
  return problems.length === 0 && documents.length === 1 ? documents[0]?.value : undefined;
}

/** A value as YAML, made by editing `model` so that its order, quotes and comments stay. */
export function restyled(model: string, fields: object): string {
  const wanted: unknown = JSON.parse(JSON.stringify(fields));
  const edits = differences(parsed(model), wanted, []).filter(([path]) => path.length > 0);
  const text = edits.reduce((current, edit) => spliceText(current, splicesFor(current, edit)), model);
  // An alias or a merge key can make an edit miss, or reach further than meant.
  return differences(parsed(text), wanted, []).length === 0 ? text : blockYaml(wanted);
}
