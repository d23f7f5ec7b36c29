import { describe, groupOf, type KubeObject, refOf, type Unstructured } from '../api/object.ts';
import { valueAt } from '../base/fields.ts';
import { listSome } from '../base/text.ts';
import { ReadError } from '../files/problem.ts';
import type { YamlFile } from '../files/yaml/parse.ts';
import { KAPP } from '../marks/read.ts';

const DELETE_STRATEGY = `${KAPP}/delete-strategy`;
/** kapp annotations that are safe to ignore: they only affect display, name a group, or turn off what Sluice never does. */
const HARMLESS = /\/(disable-(original|default-.*|label-scoping)|deploy-logs.*|change-group.*)$/;

export function unsupported(names: string[]): Error {
  return new ReadError(
    'unsupported',
    `Sluice's deployer does not support ${listSome(names)}: run kapp-controller to deploy this App`,
  );
}

export function refuseKappConfig(where: string, { documents }: YamlFile): void {
  if (documents.some(({ value }) => groupOf(String(valueAt(value, ['apiVersion']))) === KAPP))
    throw unsupported([`kapp's Config in ${where}`]);
}

function instructionsIn(object: KubeObject): string[] {
  const { annotations = {}, labels = {} } = object.metadata;
  if (`${KAPP}/config` in labels) return [`kapp's Config in ${describe(refOf(object))}`];
  return Object.keys(annotations)
    .filter((name) => name.startsWith(`${KAPP}/`) && !HARMLESS.test(name))
    .filter((name) => name !== DELETE_STRATEGY || annotations[name] !== 'orphan')
    .map((name) => `the annotation ${name} on ${describe(refOf(object))}`);
}

/** Refuses objects that tell kapp to do what Sluice would not. */
export function withoutKappInstructions(objects: Unstructured[]): Unstructured[] {
  const instructions = objects.flatMap(instructionsIn);
  if (instructions.length > 0) throw unsupported(instructions);
  return objects;
}
