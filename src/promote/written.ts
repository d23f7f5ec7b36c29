import { LineCounter } from 'yaml';
import { type KubeObject, withNamespace } from '../api/object.ts';
import { type Fields, isRecord } from '../base/fields.ts';
import type { DeclaredObject } from '../config/declared.ts';
import { asDeclared, withoutNulls } from '../files/objects/clean.ts';
import { parseYaml } from '../files/yaml/parse.ts';
import { syntaxTrees } from '../files/yaml/syntax.ts';
import { toText } from '../files/yaml/text.ts';
import type { Draft } from './draft.ts';
import { endOf, fieldOf, lineEnd, objectsIn, startOf, textOf } from './layout.ts';
import { restyled } from './restyle.ts';

/** How a file is written, for a new one to follow. */
export interface Style {
  text: string;
  isCrlf?: boolean;
}

/** An object as its own file has it, with nothing that an overlay or the reader adds. */
export interface Written<T> extends Style {
  object: T;
}

export function styleOf(bytes: Uint8Array = new Uint8Array()): Style {
  return { text: toText(bytes), isCrlf: bytes.includes(13) };
}

/** An object's own document, or its item of a `List` moved to the margin. */
function ownText(text: string, { kind, metadata }: KubeObject): string {
  const trees = [...syntaxTrees(text, new LineCounter())];
  for (const [index, { contents }] of trees.entries()) {
    const node = objectsIn(contents, kind).find(
      (one) => textOf(fieldOf(one, 'metadata')?.value, 'name') === metadata.name,
    );
    if (!node) continue;
    const [start, end] = [startOf(node), endOf(text, node)];
    const margin = new RegExp(`\n {0,${start - text.lastIndexOf('\n', start) - 1}}`, 'g');
    if (node !== contents) return `${text.slice(start, end).replace(margin, '\n')}\n`;
    const above =
      index === 0
        ? text.slice(0, start)
        : text
            .slice(0, start)
            .split(/^---.*\n/m)
            .at(-1);
    return `${above}${text.slice(start, lineEnd(text, end))}\n`;
  }
  return '';
}

export async function writtenAs<T extends KubeObject>(draft: Draft, declared: DeclaredObject<T>): Promise<Written<T>> {
  const style = styleOf(await draft.read(declared.file));
  const text = ownText(style.text, declared.object);
  const value = parseYaml(Buffer.from(text)).documents[0]?.value;
  // A chart or a patch may be all that declares the object.
  const fields = isRecord(value) ? value : (withNamespace(declared.object, undefined) as unknown as Fields);
  const { apiVersion, kind } = declared.object;
  return { ...style, text, object: withoutNulls(asDeclared({ apiVersion, kind, ...fields })) as unknown as T };
}

export function withoutComments<T extends Style>(style: T, isStale: (comment: string) => boolean): T {
  const text = style.text.replace(/^[ \t]*#.*\n|[ \t]+#.*$/gm, (comment) => (isStale(comment) ? '' : comment));
  return { ...style, text };
}

/** The comments of another module's file are about that module, except for a licence or an editor's setting. */
export function asNeighbour<T extends Style>(style: T): T {
  return withoutComments(style, (comment) => !/yaml-language-server|SPDX-|Copyright/.test(comment));
}

export function fileLike(style: Style | undefined, object: object): Uint8Array {
  const text = restyled(style?.text ?? '', object);
  return Buffer.from(style?.isCrlf ? text.replaceAll('\n', '\r\n') : text);
}
