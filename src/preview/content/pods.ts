import type { ImageChange } from '../../api/generated/types.ts';
import { idOf, type Unstructured } from '../../api/object.ts';
import { type FieldPath, type Fields, isRecord, valueAt } from '../../base/fields.ts';
import { sortedBy } from '../../base/text.ts';
import type { ChangedContent } from '../model.ts';

const POD_PATHS: FieldPath[] = [
  ['spec', 'template', 'spec'],
  ['spec', 'jobTemplate', 'spec', 'template', 'spec'],
  ['spec'],
];

/** The mappings in a list. An object of a module has passed no schema, so anything may stand anywhere. */
export function recordsAt(outer: unknown, ...path: FieldPath): Fields[] {
  const list = valueAt(outer, path);
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

export function wordOf(value: unknown): string {
  return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
}

export function textsAt(outer: unknown, ...path: FieldPath): string[] {
  const list = valueAt(outer, path);
  return Array.isArray(list) ? list.filter((item) => typeof item === 'string') : [];
}

/** The pod of a workload, or of a custom resource that is shaped like one. */
export function podOf(object: Unstructured | undefined): Fields | undefined {
  return POD_PATHS.map((path) => valueAt(object, path))
    .filter(isRecord)
    .find(({ containers }) => Array.isArray(containers));
}

export function containersOf(pod: Fields | undefined): Fields[] {
  return [...recordsAt(pod, 'initContainers'), ...recordsAt(pod, 'containers')];
}

function imagesIn(objects: ChangedContent[], side: 'before' | 'after'): Map<string, string> {
  return new Map(
    objects.flatMap((one) =>
      containersOf(podOf(one[side])).flatMap(({ name, image }) =>
        typeof image === 'string' ? [[`${idOf(one.change)} ${wordOf(name)}`, image] as const] : [],
      ),
    ),
  );
}

export function repositoryOf(image: string): string {
  return image.replace(/(:[^/]*)?(@.*)?$/, '');
}

/** Images are paired by container or, where that was renamed, by repository. */
export function imageChanges(objects: ChangedContent[]): ImageChange[] {
  const [was, is] = [imagesIn(objects, 'before'), imagesIn(objects, 'after')];
  const gone = [...was].filter(([container]) => !is.has(container)).map(([, image]) => image);
  const pairs: ImageChange[] = Array.from(is, ([container, to]) => ({
    from: was.get(container) ?? gone.find((image) => repositoryOf(image) === repositoryOf(to)),
    to,
  }));
  const paired = new Set(pairs.map(({ from }) => from));
  const all = [...pairs, ...gone.filter((from) => !paired.has(from)).map((from): ImageChange => ({ from }))].filter(
    ({ from, to }) => from !== to,
  );
  const keyOf = ({ from, to }: ImageChange): string => `${to ?? from} ${from}`;
  return sortedBy(new Map(all.map((pair) => [keyOf(pair), pair])).values(), keyOf);
}
