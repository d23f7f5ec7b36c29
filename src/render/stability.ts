import { ANNOTATION } from '../api/names.ts';
import { describe, idOf, type KubeObject, refOf } from '../api/object.ts';
import { differingPaths } from '../base/differences.ts';
import { type FieldPath, formatPath, valueAt, withValue } from '../base/fields.ts';
import { hashOf } from '../base/hash.ts';
import { listSome } from '../base/text.ts';
import { type Desired, desiredOf } from '../deploy/model.ts';
import { ReadError } from '../files/problem.ts';
import { hookOf } from '../marks/hooks.ts';
import { pathsOf } from '../marks/paths.ts';
import { ignoredPaths, sendable } from '../marks/sendable.ts';
import { writeMarksOn } from '../marks/writing.ts';

const UNSTABLE_RENDER = 'unstable-render';

/** An object of the first of two renders, and the fields in which the second differs. */
export interface Compared {
  object: KubeObject;
  other?: KubeObject;
  differing: FieldPath[];
}

/** Throws if the two renders do not have the same objects. A hook that never runs, such as a test, may differ. */
export function compareRenders(first: KubeObject[], second: KubeObject[]): Compared[] {
  const others = new Map(second.map((object) => [idOf(refOf(object)), object]));
  return first.map((object, index) => {
    if (object === second[index] || hookOf(object)?.runs.length === 0) return { object, differing: [] };
    const other = others.get(idOf(refOf(object)));
    if (other) return { object, other, differing: differingPaths(sendable(object), sendable(other)) };
    throw new ReadError(
      UNSTABLE_RENDER,
      `each render gives the ${object.kind} ${stem(object)} another name, so none can be tracked: give it a fixed name`,
    );
  });
}

/** The name without its last part, which is the random one. The message must be the same each time. */
function stem({ metadata }: KubeObject): string {
  return `${metadata.name.replace(/[^-]*$/, '')}…`;
}

function unexcused({ object, differing }: Compared): FieldPath[] {
  const marks = differing.length > 0 ? writeMarksOn(object) : undefined;
  const ignored = ignoredPaths(object, marks?.ignore).flatMap((pattern) => pathsOf(sendable(object), pattern));
  const isIgnored = (path: FieldPath): boolean => ignored.some((outer) => outer.every((step, at) => step === path[at]));
  return marks?.apply ? [] : differing.filter((path) => !isIgnored(path));
}

/** Throws unless each field that differs is set only when its object is created. */
export function refuseUnstable(compared: Compared[]): void {
  const fields = compared.flatMap((one) =>
    unexcused(one).map((path) => `${formatPath(path)} of ${describe(refOf(one.object))}`),
  );
  if (fields.length === 0) return;
  throw new ReadError(
    UNSTABLE_RENDER,
    `two renders differ in ${listSome(fields, 8)}: set these through the values, or list them in the object's annotation ${ANNOTATION.ignore}`,
  );
}

/** The hash leaves out what differs, so that the next render, as after a restart, writes nothing. */
export function stableDesired({ object, differing }: Compared): Desired {
  const blank = (rest: KubeObject, path: FieldPath): KubeObject =>
    valueAt(rest, path) === undefined ? rest : withValue(rest, path, '');
  if (differing.length === 0) return desiredOf(object);
  return { ...desiredOf(object, hashOf(differing.reduce(blank, sendable(object)))), generated: differing };
}
