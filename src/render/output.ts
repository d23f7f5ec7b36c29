import type { Unstructured } from '../api/object.ts';
import { valueAt } from '../base/fields.ts';
import { number } from '../base/text.ts';
import { LIMITS } from '../files/limits.ts';
import { readObjects } from '../files/objects/read.ts';
import { ReadError } from '../files/problem.ts';
import { parseYaml, type YamlFile } from '../files/yaml/parse.ts';
import { RENDER_FAILED } from './program.ts';

const BREATHE_EVERY_MS = 20;

function sourceOf(text: string, { documents: [document] }: YamlFile): string {
  const [kind, name] = [['kind'], ['metadata', 'name']].map((path) => valueAt(document?.value, path));
  return /^# Source: (.*)/m.exec(text)?.[1] ?? (kind && name ? `the ${kind} ${name}` : 'the output');
}

/** The objects in one document that a program has printed. */
export function objectsInDocument(text: string, check?: (yaml: YamlFile) => void): Unstructured[] {
  const yaml = parseYaml(Buffer.from(text), 'helm');
  check?.(yaml);
  const { items, problems } = readObjects(yaml);
  if (problems[0]) throw new ReadError(RENDER_FAILED, `in ${sourceOf(text, yaml)}, ${problems[0].message}`);
  return items.map(({ object }) => object);
}

/** Reads a program's output a document at a time, with pauses that let watches and the Lease through. */
export async function objectsInOutput(
  output: Buffer,
  read: (text: string) => Unstructured[] = objectsInDocument,
): Promise<Unstructured[]> {
  const documents = output.toString().split(/^(?=---\s)/m, LIMITS.documents + 1);
  if (documents.length > LIMITS.documents)
    throw new ReadError('limit-exceeded', `the output is past the limit of ${number(LIMITS.documents)} documents`);
  const objects: Unstructured[][] = [];
  let breathedAt = performance.now();
  for (const text of documents) {
    objects.push(read(text));
    if (performance.now() - breathedAt < BREATHE_EVERY_MS) continue;
    await new Promise(setImmediate);
    breathedAt = performance.now();
  }
  return objects.flat();
}
