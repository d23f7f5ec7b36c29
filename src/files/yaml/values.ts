import { type Alias, isAlias, isMap, isScalar, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { isRecord } from '../../base/fields.ts';
import { cut, mebibytes } from '../../base/text.ts';
import { LIMITS } from '../limits.ts';
import { ReadError } from '../problem.ts';
import { type Dialect, kustomizeValue, plainValue } from './scalars.ts';

interface Anchored {
  value: unknown;
  size: number;
  height: number;
}

const STANDARD_TAG = 'tag:yaml.org,2002:';
const TYPE_OF_TAG = new Map([
  ['int', 'number'],
  ['float', 'number'],
  ['bool', 'boolean'],
  ['null', 'object'],
]);
/** Kubernetes holds these as floats, so rounding them loses nothing. */
const FLOAT_FIELDS = new Set(['maximum', 'minimum']);

// No message here quotes a value, an alias or a tag: any of them may be a password.
function invalid(node: ParsedNode | Alias.Parsed, message: string, code = 'invalid-yaml'): ReadError {
  return new ReadError(code, message, node.range[0]);
}

function taggedValue(node: Scalar.Parsed, tag: string): unknown {
  const name = tag.replace(STANDARD_TAG, '');
  if (name === 'str' || name === '!' || name === 'timestamp') return node.source;
  if (name === 'binary') return Buffer.from(node.source, 'base64').toString();
  const value = plainValue(node.source);
  if (typeof value === TYPE_OF_TAG.get(name)) return value;
  throw invalid(node, 'this value has a YAML tag that does not apply: if the ! is part of the text, put it in quotes');
}

function representable(node: Scalar.Parsed, value: unknown, field: string): unknown {
  if (typeof value !== 'number') return value;
  if (Number.isNaN(value)) throw invalid(node, 'Kubernetes has no infinity and no NaN: put the value in quotes');
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER && /^[-+]?\w+$/.test(node.source) && !FLOAT_FIELDS.has(field)) {
    if (/^[-+]?\d+e/i.test(node.source)) return value;
    throw invalid(node, 'this number is past the limit of 2^53 and would be rounded: if it is text, put it in quotes');
  }
  return value;
}

/** Turns the nodes of one file into JSON values as kubectl would, in linear time and within the limits. */
export class ValueBuilder {
  private readonly anchors = new Map<string, Anchored | 'unfinished'>();
  private size = 0;
  private expansion = 0;
  private deepest = 0;

  /** The names of the mappings around the value being built. */
  private readonly fields: string[] = [];
  /** Whether the other dialect would read any value differently. */
  isDialectSensitive = false;

  constructor(private readonly dialect: Dialect) {}

  document(contents: ParsedNode | null): unknown {
    this.anchors.clear();
    this.fields.length = 0;
    return this.value(contents, 0, '');
  }

  private value(node: ParsedNode | null, depth: number, field: string): unknown {
    if (node === null) return null;
    if (isAlias(node)) return this.alias(node, depth);
    if (!node.anchor) return this.content(node, depth, field);
    const outer = { size: this.size, deepest: this.deepest };
    this.deepest = depth;
    this.anchors.set(node.anchor, 'unfinished');
    const value = this.content(node, depth, field);
    this.anchors.set(node.anchor, { value, size: this.size - outer.size, height: this.deepest - depth });
    this.deepest = Math.max(this.deepest, outer.deepest);
    return value;
  }

  private alias(node: Alias.Parsed, depth: number): unknown {
    const anchored = this.anchors.get(node.source);
    if (!anchored)
      throw invalid(node, 'no anchor comes before this alias: if the * is part of the text, put it in quotes');
    if (anchored === 'unfinished') throw invalid(node, 'this alias is inside its own anchor');
    this.size += anchored.size;
    this.expansion += anchored.size;
    if (this.expansion > LIMITS.aliasExpansion) {
      throw invalid(node, `aliases expand past the limit of ${mebibytes(LIMITS.aliasExpansion)}`, 'limit-exceeded');
    }
    this.reach(node, depth + anchored.height);
    return anchored.value;
  }

  private reach(node: ParsedNode, depth: number): void {
    this.deepest = Math.max(this.deepest, depth);
    if (depth > LIMITS.nesting) throw tooDeep(node.range[0]);
  }

  private content(node: Exclude<ParsedNode, Alias.Parsed>, depth: number, field: string): unknown {
    this.reach(node, depth);
    this.size += 4 + (isScalar(node) ? node.source.length : 0);
    if (isScalar(node)) return representable(node, this.scalar(node), field);
    return isMap(node) ? this.mapping(node, depth + 1) : node.items.map((item) => this.value(item, depth + 1, field));
  }

  private scalar(node: Scalar.Parsed): unknown {
    if (node.tag) return taggedValue(node, node.tag);
    if (node.type !== 'PLAIN') return node.source;
    // kustomize takes an annotation as it was typed.
    const isAnnotation = this.fields.length === 3 && this.fields[0] === 'metadata' && this.fields[1] === 'annotations';
    const values = {
      kubectl: plainValue(node.source),
      kustomize: isAnnotation ? node.source : kustomizeValue(node.source),
    };
    if (!Object.is(values.kubectl, values.kustomize)) this.isDialectSensitive = true;
    return this.dialect === 'kustomize' ? values.kustomize : values.kubectl;
  }

  private mapping(node: YAMLMap.Parsed, depth: number): Record<string, unknown> {
    const own = new Map<string, unknown>();
    const merged: [string, unknown][][] = [];
    for (const { key, value } of node.items) {
      if (isScalar(key) && key.type === 'PLAIN' && key.source === '<<') {
        merged.push(...this.merged(key, value, depth));
        continue;
      }
      const name = this.key(key, depth);
      if (own.has(name) && this.dialect !== 'helm')
        throw invalid(key, `the key "${cut(name, 80)}" appears twice: remove one, or put --- between two objects`);
      this.fields.push(name);
      own.set(name, this.value(value, depth, name));
      this.fields.pop();
    }
    // The mapping's own keys win, and among merged mappings the first. kubectl lets a later `<<` win, against YAML.
    return Object.fromEntries(merged.length > 0 ? [...merged.reverse().flat(), ...own] : own);
  }

  private merged(key: ParsedNode, value: ParsedNode | null, depth: number): [string, unknown][][] {
    const sources = [this.value(value, depth, '')].flat();
    if (sources.every(isRecord)) return sources.map((source) => Object.entries(source));
    throw invalid(key, 'a merge key (<<) needs a mapping, or a list of mappings');
  }

  private key(node: ParsedNode, depth: number): string {
    const key = this.value(node, depth, '');
    if (key === null) throw invalid(node, 'this key is empty or null: put it in quotes');
    if (typeof key === 'object')
      throw invalid(node, 'a key must be text: if this is a {{ template }}, render it or put it in quotes');
    if (isScalar(node) && node.type === 'PLAIN' && /^[\u00a0\u2000-\u200b\u3000]/.test(node.source)) {
      throw invalid(node, 'this line is indented with a no-break or other special space: use ordinary spaces');
    }
    return String(key);
  }
}

export function tooDeep(offset: number): ReadError {
  return new ReadError('limit-exceeded', `values are nested past the limit of ${LIMITS.nesting} levels`, offset);
}
