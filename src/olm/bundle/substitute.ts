import { CONFIG_MAP, SECRET, sameKind } from '../../api/builtin.ts';
import { EXTENSION } from '../../api/kinds.ts';
import { describe, refOf, type Unstructured } from '../../api/object.ts';
import { type FieldPath, formatPath, mapStrings } from '../../base/fields.ts';
import { mebibytes } from '../../base/text.ts';
import { LIMITS } from '../../files/limits.ts';
import { BundleError } from './error.ts';
import { PARAMETER_NAME, type Value } from './parameters.ts';

const REFERENCE = new RegExp(`(\\$?)\\$\\{(${PARAMETER_NAME})\\}`, 'g');
const TEXT_FIELD = /^(name|namespace|image|key|path|subPath|mountPath|schedule)$|Name$/;
/** Maps and lists whose members are text. */
const TEXT_MEMBERS = /^(labels|annotations|matchLabels|selector|nodeSelector|args|command)$|Names$/;
/** Lists whose members have a `value` or `values` of text. */
const TEXT_PAIRS = /^(env|httpHeaders|tolerations|sysctls|options|matchExpressions|matchFields)$/;

export interface Filled {
  object: Unstructured;
  /** The fields that took a value from the Extension, each with the parameter's name. */
  given: [field: string, parameter: string][];
}

function needsText(object: Unstructured, path: FieldPath): boolean {
  if (sameKind(object, CONFIG_MAP) || sameKind(object, SECRET)) return path[0] !== 'immutable';
  if (sameKind(object, EXTENSION) && path[1] === 'parameters') return true;
  const [field = '', parent = '', list = '', outerList = ''] = path.slice(-4).map(String).reverse();
  if (field === 'value' && TEXT_PAIRS.test(list)) return true;
  if (parent === 'values' && TEXT_PAIRS.test(outerList)) return true;
  return TEXT_FIELD.test(field) || TEXT_MEMBERS.test(parent);
}

/** Replaces references in one pass over the parsed values, so that a parameter's own text is never read as syntax. */
export function substitute(templates: readonly Unstructured[], values: ReadonlyMap<string, Value>): Filled[] {
  let added = 0;

  function textOf(name: string, { text, typed }: Value, user: Unstructured): string {
    if (typed === undefined)
      throw new BundleError(
        'InvalidParameters',
        `parameter ${name} has no default, and ${describe(refOf(user))} uses it: set it in spec.parameters`,
      );
    added += text.length;
    if (added > LIMITS.fileBytes)
      throw new BundleError(
        'InvalidParameters',
        `parameters add more than the limit of ${mebibytes(LIMITS.fileBytes)}`,
      );
    return text;
  }

  function fill(text: string, path: FieldPath, template: Unstructured, given: Filled['given']): unknown {
    let whole: Value | undefined;
    const replaced = text.replace(REFERENCE, (reference: string, escaped: string, name: string) => {
      const value = values.get(name);
      if (!value) return reference;
      if (escaped) return reference.slice(1);
      if (reference === text) whole = value;
      if (value.isGiven) given.push([formatPath(path), name]);
      return textOf(name, value, template);
    });
    return whole && !needsText(template, path) ? whole.typed : replaced;
  }

  return templates.map((template) => {
    const given: Filled['given'] = [];
    const object = mapStrings(template, (text, path) => fill(text, path, template, given));
    return { object, given };
  });
}
