import { isKind, SECRET, type Secret } from '../api/builtin.ts';
import { ANNOTATION } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { mapValues, valueAt, withValue } from '../base/fields.ts';
import { messageOf } from '../base/text.ts';
import { type Pattern, parsePaths, pathsOf } from './paths.ts';

/** The server moves `stringData` to `data` without making us the keys' owner, which would hide drift and removals. */
function encoded({ stringData, ...secret }: Secret): Secret {
  if (!stringData) return secret;
  const added = mapValues(stringData, (value) => Buffer.from(value ?? '').toString('base64'));
  return { ...secret, data: { ...secret.data, ...added } };
}

/** The control plane fills in the rules of an aggregated ClusterRole. */
function withoutAggregatedRules(object: KubeObject & { aggregationRule?: unknown; rules?: unknown }): KubeObject {
  const { rules, ...rest } = object;
  return object.kind === 'ClusterRole' && object.aggregationRule ? rest : object;
}

const CA_BUNDLES = new Map<string, Pattern>([
  ['MutatingWebhookConfiguration', ['webhooks', { every: true }, 'clientConfig', 'caBundle']],
  ['ValidatingWebhookConfiguration', ['webhooks', { every: true }, 'clientConfig', 'caBundle']],
  ['CustomResourceDefinition', ['spec', 'conversion', 'webhook', 'clientConfig', 'caBundle']],
  ['APIService', ['spec', 'caBundle']],
]);

/** The paths of each `caBundle` that is not PEM, and so is a placeholder for a bundle that is injected later. */
export function placeholdersIn(object: KubeObject): Pattern[] {
  const pattern = CA_BUNDLES.get(object.kind);
  const isPem = (value: unknown): boolean =>
    typeof value === 'string' && Buffer.from(value, 'base64').includes('-----BEGIN ');
  const paths = pattern ? pathsOf(object, pattern).filter((path) => !isPem(valueAt(object, path))) : [];
  return paths.map((path) =>
    path.map((step, depth) =>
      typeof step === 'number' ? String(valueAt(object, [...path.slice(0, depth + 1), 'name'])) : step,
    ),
  );
}

function withoutPlaceholders(object: KubeObject): KubeObject {
  return placeholdersIn(object)
    .flatMap((pattern) => pathsOf(object, pattern))
    .reduce((rest, path) => withValue(rest, path, undefined), object);
}

/** The object in a form that keeps its fields owned by our field manager after an apply. */
export function sendable(object: KubeObject): KubeObject {
  return isKind(object, SECRET) ? encoded(object) : withoutPlaceholders(withoutAggregatedRules(object));
}

export function ignoredPaths(object: KubeObject, ignore: string | undefined): Pattern[] {
  try {
    // What is declared under `stringData` is applied under `data`.
    return parsePaths(ignore ?? '').map((path) =>
      isKind(object, SECRET) && path[0] === 'stringData' ? ['data', ...path.slice(1)] : path,
    );
  } catch (error) {
    throw new Error(`its annotation ${ANNOTATION.ignore} ${messageOf(error)}`);
  }
}
