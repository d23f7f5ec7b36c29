import { randomUUID } from 'node:crypto';
import { isKind, SECRET, type Secret } from '../api/builtin.ts';
import { ANNOTATION } from '../api/names.ts';
import { describe, type KubeObject, refOf, withMetadata, withNamespace } from '../api/object.ts';
import { type FieldPath, formatPath, mapStrings, mapValues, valueAt, withValue } from '../base/fields.ts';
import { hashOf } from '../base/hash.ts';
import { listSome } from '../base/text.ts';
import { type Desired, inParallel } from '../deploy/model.ts';
import { readOne } from '../deploy/read.ts';
import type { Target } from '../deploy/target.ts';
import { hookOf, runsToAnEnd } from '../marks/hooks.ts';
import { sendable } from '../marks/sendable.ts';
import { writeMarksOn } from '../marks/writing.ts';
import { type Compared, stableDesired } from '../render/stability.ts';

// kapp-controller writes what a chart generates anew at each reconcile. Here a password stays for good, since the data
// that it protects does. Anything else, such as a certificate or a checksum, is renewed only with the chart or its values.

/** A key of a Secret whose whole value is random. */
export interface Password {
  /** The Secret's place among the App's objects. */
  index: number;
  key: string;
  rendered: string;
}

/** Two random values hardly ever start or end with this many equal characters. A value that the user has a part in does. */
const SHARED = 5;

function textOf(base64: unknown): string {
  return Buffer.from(String(base64 ?? ''), 'base64').toString('latin1');
}

function base64Of(text: string): string {
  return Buffer.from(text, 'latin1').toString('base64');
}

function isRandom(a: string, b: string): boolean {
  return (
    a.length > SHARED &&
    !a.includes('\n') &&
    a.slice(0, SHARED) !== b.slice(0, SHARED) &&
    a.slice(-SHARED) !== b.slice(-SHARED)
  );
}

function passwordsIn({ object, other, differing }: Compared, index: number): Password[] {
  return differing.flatMap((path) => {
    const [rendered = '', again = ''] = [object, other].map((one) => textOf(one && valueAt(sendable(one), path)));
    const isKey = isKind(object, SECRET) && path.length === 2 && path[0] === 'data';
    return isKey && isRandom(rendered, again) ? [{ index, key: String(path[1]), rendered }] : [];
  });
}

export interface Generated {
  objects: Desired[];
  passwords: Password[];
  notes: string[];
}

/** Of the annotation that names a render. Another format counts as other inputs. */
const FORMAT = 1;

/** False for an object that may be gone, or left as it was, while the App is in order. */
function followsChanges(object: KubeObject): boolean {
  return !hookOf(object) && !runsToAnEnd({ ref: object }) && !writeMarksOn(object)?.apply;
}

function renderOf(object: KubeObject | undefined): string | undefined {
  return object?.metadata.annotations?.[ANNOTATION.render];
}

function ofRender(item: Desired, render: string): Desired {
  return { ...item, object: withMetadata(item.object, { annotations: { [ANNOTATION.render]: render } }) };
}

/** `inputs` is a hash of the charts and their values. */
export function withGenerated(compared: Compared[], inputs: string): Generated {
  const passwords = compared.flatMap(passwordsIn);
  const isPassword = (at: number, [, name]: FieldPath): boolean =>
    passwords.some(({ index, key }) => index === at && key === name);
  const fields = (wanted: boolean): string =>
    listSome(
      compared.flatMap(({ object, differing }, at) =>
        differing
          .filter((path) => isPassword(at, path) === wanted)
          .map((path) => `${formatPath(path)} of ${describe(refOf(object))}`),
      ),
      4,
    );
  const render = `${FORMAT}:${inputs} ${randomUUID()}`;
  const objects = compared.map((one, at) => {
    const item = stableDesired(one);
    if (one.differing.every((path) => isPassword(at, path))) return item;
    return followsChanges(one.object) ? ofRender(item, render) : { ...item, hash: hashOf([item.hash, inputs]) };
  });
  const notes = [
    fields(true) && `the chart generates ${fields(true)}, which keep their first values`,
    fields(false) && `the chart generates ${fields(false)}, which are renewed when the chart or its values change`,
  ];
  return { objects, passwords, notes: notes.filter(Boolean) };
}

type Live = KubeObject | undefined;

/** Puts the password that the cluster has in place of the rendered one, wherever the chart has used it. */
function withLivePasswords(objects: Desired[], lives: Live[], passwords: Password[]): Desired[] {
  const found = passwords.map(({ index, key, rendered }) => {
    const live = lives[index] as Secret | undefined;
    return live?.data?.[key] ? [[rendered, textOf(live.data[key])] as const] : [];
  });
  // Of two Secrets with one password, the first that exists counts for any other place.
  const kept = new Map(found.flat().reverse());
  const swap = (text: string): string =>
    [...kept].reduce((rest, [rendered, live]) => rest.replaceAll(rendered, () => live), text);
  return objects.map((item, at) => {
    if (kept.size === 0 || (item.generated ?? []).length === 0) return item;
    const object = sendable(item.object);
    const secrets = [...(item.secrets ?? []), ...kept.values()];
    if (!isKind(object, SECRET)) return { ...item, secrets, object: mapStrings(item.object, swap) };
    const own = (key: string): string | undefined =>
      found[passwords.findIndex((one) => one.index === at && one.key === key)]?.[0]?.[1];
    return {
      ...item,
      object: {
        ...object,
        data: mapValues(object.data ?? {}, (value, key) => base64Of(own(key) ?? swap(textOf(value)))),
      },
    };
  });
}

/** A certificate and the bundle that trusts it belong together. So all objects keep the render that they have, or none does. */
function withOneRender(objects: Desired[], lives: Live[]): Desired[] {
  const members = objects.flatMap((item, at) => (renderOf(item.object) ? [{ item, live: lives[at] }] : []));
  const [own = '', running = ''] = [renderOf(members[0]?.item.object), renderOf(members[0]?.live)];
  const isWhole = ({ item: { generated = [] }, live }: { item: Desired; live: Live }): boolean =>
    renderOf(live) === running && generated.every((path) => valueAt(live, path) !== undefined);
  const isKept = own.split(' ')[0] === running.split(' ')[0] && members.every(isWhole);
  const render = isKept ? running : own;
  return objects.map((item, at) => {
    if (!renderOf(item.object)) return item;
    const paths = render === own ? [] : (item.generated ?? []);
    const object = paths.reduce((rest, path) => withValue(rest, path, valueAt(lives[at], path)), sendable(item.object));
    return ofRender({ ...item, object, hash: hashOf([item.hash, render]) }, render);
  });
}

/** The objects to deploy, given what the cluster has of an earlier render. */
export async function withLiveValues(
  { cluster, defaultNamespace }: Pick<Target, 'cluster' | 'defaultNamespace'>,
  objects: Desired[],
  passwords: Password[],
): Promise<Desired[]> {
  const lives = await inParallel(objects, async ({ object, generated }) =>
    generated
      ? readOne(cluster, refOf(withNamespace(object, object.metadata.namespace || defaultNamespace)))
      : undefined,
  );
  return withOneRender(withLivePasswords(objects, lives, passwords), lives);
}
