import { type Document, LineCounter } from 'yaml';
import type { FieldPath } from '../../base/fields.ts';
import { valueAt } from '../../base/fields.ts';
import { LIMITS } from '../limits.ts';
import { type Problem, ReadError } from '../problem.ts';
import type { JsonObject } from './json.ts';
import { jsonObjects, looksLikeJson } from './json.ts';
import { findField } from './locate.ts';
import { pasteError } from './pasted.ts';
import type { Dialect } from './scalars.ts';
import { syntaxError, syntaxTrees } from './syntax.ts';
import { toText, whyNotYaml } from './text.ts';
import { ValueBuilder } from './values.ts';

export interface Place {
  line: number;
  typed?: string;
}

export interface YamlDocument {
  value: unknown;
  locate(path: FieldPath): Place;
}

export interface YamlFile {
  text: string;
  /** The documents that are neither empty nor broken. */
  documents: YamlDocument[];
  problems: Problem[];
  isDialectSensitive?: boolean;
  /** Tokens stand for encrypted values in the documents. */
  isSealed?: boolean;
}

function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at >= 0 && at < Math.min(offset, text.length - 1); at = text.indexOf('\n', at + 1))
    line++;
  return line;
}

function toProblem(text: string, error: unknown): Problem {
  if (!(error instanceof ReadError)) throw error;
  return {
    code: error.code,
    message: error.message,
    line: error.offset === undefined ? undefined : lineAt(text, error.offset),
  };
}

/** Parses a document again when an error needs a line number, because syntax trees are too large to keep. */
function locator(source: string, firstLine: () => number): YamlDocument['locate'] {
  let parsed: WeakRef<{ tree?: Document.Parsed; lines: LineCounter }> | undefined;
  return (path) => {
    let known = parsed?.deref();
    if (!known) {
      const lines = new LineCounter();
      lines.addNewLine(0);
      known = { tree: [...syntaxTrees(source, lines)][0], lines };
      parsed = new WeakRef(known);
    }
    const { offset, typed } = known.tree ? findField(known.tree, path) : { offset: 0, typed: undefined };
    return { line: firstLine() + known.lines.linePos(offset).line - 1, typed };
  };
}

function readDocuments({ text, documents, problems }: YamlFile, builder: ValueBuilder): void {
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const tree of syntaxTrees(text, lines)) {
    try {
      const pasted = pasteError(tree, text);
      if (pasted) throw pasted;
      if (tree.errors[0]) throw syntaxError(tree.errors[0]);
      const value = builder.document(tree.contents);
      const { line, col } = lines.linePos(tree.range[0]);
      const source = text.slice(tree.range[0] - col + 1, tree.range[2]);
      if (value !== null) documents.push({ value, locate: locator(source, () => line) });
    } catch (error) {
      const problem = toProblem(text, error);
      problems.push(problem);
      if (problem.code === 'limit-exceeded' || problems.length >= LIMITS.problemsPerFile) return;
    }
  }
}

/** A document past the parser's limits has only the line that it starts on. */
function jsonDocument(text: string, { start, end, value }: JsonObject): YamlDocument {
  const locate = locator(text.slice(start, end), () => lineAt(text, start));
  return {
    value,
    locate(path) {
      try {
        return locate(path);
      } catch {
        return { line: lineAt(text, start) };
      }
    },
  };
}

/** The text's document, if the text is one object that JSON and YAML read alike. */
function asPlainJson(text: string): YamlDocument[] | undefined {
  try {
    const [only, second] = looksLikeJson(text) ? jsonObjects(text) : [];
    // kustomize takes an annotation as text, whatever it looks like.
    const annotations = Object.values(valueAt(only?.value, ['metadata', 'annotations']) ?? {});
    return only?.isPlain && !second && annotations.every((value) => typeof value === 'string')
      ? [jsonDocument(text, only)]
      : undefined;
  } catch {
    return undefined;
  }
}

/** The entry point for YAML and JSON that people write. It reports bad input as problems, and never throws for it. */
export function parseYaml(bytes: Uint8Array, dialect: Dialect = 'kubectl'): YamlFile {
  const builder = new ValueBuilder(dialect);
  const file: YamlFile = { text: '', documents: [], problems: [] };
  try {
    file.text = toText(bytes);
    const cause = whyNotYaml(file.text);
    if (cause) throw cause;
    const json = asPlainJson(file.text);
    if (json) file.documents = json;
    else readDocuments(file, builder);
  } catch (error) {
    file.problems.push(toProblem(file.text, error));
  }
  return { ...file, isDialectSensitive: builder.isDialectSensitive };
}

/**
 * For large files that a program has printed, such as a catalog. JSON is read as Go reads it, and may be many objects in
 * a row. Each document goes to `visit` at once, so that they need not all be in memory. Returns the syntax errors.
 */
export function eachDocument(bytes: Uint8Array, visit: (document: YamlDocument) => void): Problem[] {
  let text = '';
  try {
    text = toText(bytes);
    if (looksLikeJson(text)) {
      for (const object of jsonObjects(text)) visit(jsonDocument(text, object));
      return [];
    }
  } catch (error) {
    // A merge conflict says more than the syntax error that it causes.
    return [toProblem(text, whyNotYaml(text) ?? error)];
  }
  const { documents, problems } = parseYaml(bytes);
  for (const document of documents) visit(document);
  return problems;
}
