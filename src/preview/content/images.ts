import type { ImageChange } from '../../api/generated/types.ts';
import { idOf } from '../../api/object.ts';
import { sortedBy } from '../../base/text.ts';
import { imagesNamedIn } from '../../release/images.ts';
import { concealed } from '../conceal.ts';
import type { ChangedContent, Secrets } from '../model.ts';
import { wordOf } from './loose-fields.ts';
import { containersOf, podOf } from './pods.ts';

/** Each image by its container. One that is only named, as an operator names what it starts, has none. */
function imagesIn(
  objects: ChangedContent[],
  side: 'before' | 'after',
  secrets: Secrets | undefined,
): Map<string, string> {
  return new Map(
    objects.flatMap(({ change, [side]: object }) => {
      const ofContainers = containersOf(podOf(object)).flatMap(({ name, image }) =>
        typeof image === 'string' ? [[`${idOf(change)} container ${wordOf(name)}`, image] as const] : [],
      );
      const named = imagesNamedIn(concealed(object, secrets?.values)).filter(
        (image) => !ofContainers.some(([, own]) => own === image),
      );
      return [...ofContainers, ...named.map((image) => [`${idOf(change)} ${image}`, image] as const)];
    }),
  );
}

export function repositoryOf(image: string): string {
  return image.replace(/(:[^/]*)?(@.*)?$/, '');
}

/** Pairs images that have left with those of the same repository that have come, in the order in which they stand. */
function pairedByRepository(gone: string[], come: string[]): ImageChange[] {
  const left = [...new Set(gone)].filter((image) => !come.includes(image));
  const pairs = [...new Set(come)]
    .filter((image) => !gone.includes(image))
    .map((to): ImageChange => {
      const index = left.findIndex((image) => repositoryOf(image) === repositoryOf(to));
      return { from: index < 0 ? undefined : left.splice(index, 1)[0], to };
    });
  return [...pairs, ...left.map((from) => ({ from }))];
}

/** Images are paired by container or, where there is none or it was renamed, by repository. */
export function imageChanges(objects: ChangedContent[], secrets: Secrets | undefined): ImageChange[] {
  const [was, is] = [imagesIn(objects, 'before', secrets), imagesIn(objects, 'after', secrets)];
  const onlyIn = (side: typeof was, other: typeof was): string[] =>
    [...side].flatMap(([key, image]) => (other.has(key) ? [] : image));
  const inPlace = [...is].flatMap(([key, to]) =>
    was.has(key) && was.get(key) !== to ? { from: was.get(key), to } : [],
  );
  const all = [...inPlace, ...pairedByRepository(onlyIn(was, is), onlyIn(is, was))];
  const keyOf = ({ from, to }: ImageChange): string => `${to ?? from} ${from}`;
  return sortedBy(new Map(all.map((pair) => [keyOf(pair), pair])).values(), keyOf);
}
