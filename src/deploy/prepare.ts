import { ANNOTATION, LABEL } from '../api/names.ts';
import { type KubeObject, withMetadata } from '../api/object.ts';
import { isRecord, valueAt, withValue } from '../base/fields.ts';
import { type Path, type Pattern, pathsOf } from '../marks/paths.ts';
import { KAPP } from '../marks/read.ts';
import { sendable } from '../marks/sendable.ts';
import { fieldsOf, isOurApply, nodeFor, ourFields, partOf } from './fields.ts';
import { isJob } from './jobs.ts';
import type { Desired } from './model.ts';

export function prepared({ object, hash }: Desired, owner: string): KubeObject {
  return withMetadata(sendable(object), {
    labels: { [LABEL.deployed]: 'true' },
    annotations: { [ANNOTATION.owner]: owner, [ANNOTATION.hash]: hash },
  });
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
