import { isRecord } from '../base/fields.ts';
import { redact } from '../base/redact.ts';

/** A Secret's values must not be copied, and a CRD is large. */
const WITHOUT_IMAGES = new Set<unknown>(['Secret', 'CustomResourceDefinition']);

/** A repository's path, and a tag or a digest. */
const REFERENCE = /^[\w.-]+(:\d+)?(\/[a-z\d._-]+)+(:\w[\w.-]*|(:\w[\w.-]*)?@sha\d+:[\da-f]+)$/;

/** A word of a longer text, such as an argument or a file, that has a colon. The lookbehind keeps the search linear. */
const WORD = /(?<![^\s"'=,])[\w.-]+(?::\d+)?\/[^\s"'=,:]+:[^\s"'=,]+/g;

/** A text may hold anything, so a word counts only if it starts with a registry's host, or is called an image. */
function collectWords(text: string, name: string, found: Set<string>): void {
  for (const { 0: word, index } of text.matchAll(WORD)) {
    const isCalledImage = /image[\w-]*[\s"':=]*$/i.test(index > 0 ? text.slice(Math.max(0, index - 40), index) : name);
    if (REFERENCE.test(word) && (isCalledImage || /^[^/]*[.:]/.test(word))) found.add(word);
  }
}

/** `image: { registry, repository, tag }`, as charts' values and many operators' resources have it. */
function joined({ registry, repository, tag, digest }: Record<string, unknown>): string | undefined {
  if (typeof repository !== 'string') return undefined;
  return `${registry ? `${registry}/` : ''}${repository}${tag ? `:${tag}` : ''}${digest ? `@${digest}` : ''}`;
}

function collect(value: unknown, name: string, found: Set<string>): void {
  if (typeof value === 'string') collectWords(value, name, found);
  if (Array.isArray(value)) for (const item of value) collect(item, name, found);
  if (!isRecord(value)) return;
  const { env } = value;
  const image = isRecord(value.image) ? joined(value.image) : value.image;
  if (typeof image === 'string' && /^\S{1,500}$/.test(image)) found.add(redact(image));
  for (const variable of Array.isArray(env) ? env.filter(isRecord) : [])
    if (typeof variable.value === 'string' && REFERENCE.test(variable.value)) found.add(variable.value);
  for (const [key, field] of Object.entries(value)) collect(field, key, found);
}

/** The images that an object names: in any field `image`, and wherever an operator is told what to start. */
export function imagesNamedIn(object: unknown): string[] {
  const found = new Set<string>();
  if (isRecord(object) && !WITHOUT_IMAGES.has(object.kind)) collect(object, '', found);
  return [...found];
}
