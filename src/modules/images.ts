import { isNeverApplied } from '../deploy/model.ts';
import { imagesNamedIn } from '../release/images.ts';
import type { ModuleContent } from './content.ts';

/** The images that a module's objects and its default resource name. */
export function imagesIn({ objects }: ModuleContent, defaultResource?: unknown): string[] {
  const applied = objects.filter((item) => !isNeverApplied(item)).map(({ object }) => object);
  return [...new Set([defaultResource, ...applied].flatMap(imagesNamedIn))].sort();
}
