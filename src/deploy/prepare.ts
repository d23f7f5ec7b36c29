import { isKind, SECRET, type Secret } from '../api/builtin.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import { type KubeObject, withMetadata } from '../api/object.ts';
import { isRecord, mapValues, valueAt } from '../base/fields.ts';
import { messageOf } from '../base/text.ts';
import { type Path, type Pattern, parsePaths, pathsOf } from '../marks/paths.ts';
import { KAPP } from '../marks/read.ts';
import { fieldsOf, isOurApply, nodeFor, ourFields, partOf, withValue } from './fields.ts';
import { isJob } from './jobs.ts';
import type { Desired } from './model.ts';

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

export function prepared({ object, hash }: Desired, owner: string): KubeObject {
  return withMetadata(sendable(object), {
    labels: { [LABEL.deployed]: 'true' },
    annotations: { [ANNOTATION.owner]: owner, [ANNOTATION.hash]: hash },
  });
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

/** Finds the same field in another copy of the object. List items match by name, since others may have added items. */
function counterpart(path: Path, from: unknown, to: unknown): Path | undefined {
  const found: (string | number)[] = [];
  for (const [depth, step] of path.entries()) {
    const [item, list] = [valueAt(from, path.slice(0, depth + 1)), valueAt(to, found)];
    if (typeof step === 'string') found.push(step);
    else if (!Array.isArray(list)) return undefined;
    else
      found.push(
        isRecord(item) && item.name ? list.findIndex((other) => isRecord(other) && other.name === item.name) : step,
      );
    if (typeof step === 'number' && valueAt(to, found) === undefined) return undefined;
  }
  return found;
}

/**
 * The value to apply so that a field stays unchanged. Server-side apply removes what we own and omit, and takes over
 * what we send, so send only our part. With no other owner, send all: the field may be in an atomic list.
 */
function valueThatKeeps(live: KubeObject, path: Path): unknown {
  const { managedFields = [] } = live.metadata;
  const value = valueAt(live, path);
  const ours = nodeFor(ourFields(live), live, path);
  if (!nodeFor(fieldsOf(managedFields.filter((entry) => !isOurApply(entry))), live, path)) return value;
  return ours && partOf(value, ours);
}

function leavingOne(body: KubeObject, live: KubeObject, pattern: Pattern): KubeObject {
  let sent = body;
  // A list item with no live counterpart is being created, and gets the declared value.
  for (const path of pathsOf(sent, pattern).toReversed()) {
    const there = counterpart(path, sent, live);
    // An item whose list key changes, such as a port with a new number, is recreated from only what is sent.
    const isAnew = !nodeFor(fieldsOf(live.metadata.managedFields ?? []), sent, path);
    if (there) sent = withValue(sent, path, isAnew ? valueAt(live, there) : valueThatKeeps(live, there));
  }
  for (const path of pathsOf(live, pattern)) {
    const here = counterpart(path, live, sent);
    if (here && valueAt(sent, here) === undefined) sent = withValue(sent, here, valueThatKeeps(live, path));
  }
  return sent;
}

/** The object to apply, such that the fields that these patterns name stay as they are in the live one. */
export function leaving(body: KubeObject, live: KubeObject, patterns: Pattern[]): KubeObject {
  return patterns.reduce((sent, pattern) => leavingOne(sent, live, pattern), body);
}

const SELECTOR = ['spec', 'selector', 'matchLabels'];

/** kapp adds its labels to a workload's selector, which cannot be changed, and so also to its pods. */
export function withKappLabels(body: KubeObject, live: KubeObject): KubeObject {
  const [selector, labels] = [SELECTOR, ['spec', 'template', 'metadata', 'labels']].map((path) => valueAt(live, path));
  const isKapps = (name: string): boolean => name.startsWith(`${KAPP}/`);
  // A Job's pod labels are immutable, so kapp's labels stay on a Job whatever its selector.
  if (!isRecord(selector) || !isRecord(labels) || !(isJob(live) || Object.keys(selector).some(isKapps))) return body;
  let sent = body;
  for (const [name, value] of Object.entries(labels).filter(([name]) => isKapps(name))) {
    sent = withValue(sent, ['spec', 'template', 'metadata', 'labels', name], value);
    if (name in selector) sent = withValue(sent, [...SELECTOR, name], value);
  }
  return sent;
}
