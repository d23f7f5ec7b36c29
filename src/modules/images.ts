import { isRecord } from '../base/fields.ts';
import { redact } from '../base/redact.ts';
import { isNeverApplied } from '../deploy/model.ts';
import type { ModuleContent } from './content.ts';

/** These start no pod. A Secret's values must not be copied, and a CRD is large. */
const WITHOUT_IMAGES = new Set(['Secret', 'ConfigMap', 'CustomResourceDefinition']);

/** A variable may hold anything, so it counts only with a repository's path, and a tag or a digest. */
const REFERENCE = /^[\w.-]+(:\d+)?(\/[a-z\d._-]+)+(:\w[\w.-]*|(:\w[\w.-]*)?@sha\d+:[\da-f]+)$/;

function collect(value: unknown, found: Set<string>): void {
  if (Array.isArray(value)) for (const item of value) collect(item, found);
  if (!isRecord(value)) return;
  const { image, env } = value;
  if (typeof image === 'string' && /^\S+$/.test(image)) found.add(redact(image));
  for (const variable of Array.isArray(env) ? env.filter(isRecord) : [])
    if (typeof variable.value === 'string' && REFERENCE.test(variable.value)) found.add(variable.value);
  for (const field of Object.values(value)) collect(field, found);
}

/** The images that a module's objects name: in any field `image`, and in the variables that tell an operator its images. */
export function imagesIn({ objects }: ModuleContent): string[] {
  const found = new Set<string>();
  for (const item of objects)
    if (!WITHOUT_IMAGES.has(item.ref.kind) && !isNeverApplied(item)) collect(item.object, found);
  return [...found].sort();
}
