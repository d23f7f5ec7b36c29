import { groupOf } from '../api/object.ts';
import { type Fields, isRecord, mapValues, valueAt } from '../base/fields.ts';
import { unsupported } from './kapp.ts';

const ORIGINAL = 'kbld.carvel.dev/id';
/** These only matter to builds and pushes, which kapp-controller turns off too. */
const HARMLESS = new Set([
  'apiVersion',
  'kind',
  'metadata',
  'minimumRequiredVersion',
  'sources',
  'destinations',
  'overrides',
]);

function isSettings(document: unknown): document is Fields {
  const group = groupOf(String(valueAt(document, ['apiVersion'])));
  return group === 'kbld.k14s.io' || (group === 'imgpkg.carvel.dev' && valueAt(document, ['kind']) === 'ImagesLock');
}

function replacementsIn(settings: Fields): [unknown, unknown][] {
  const list = (name: string): unknown[] => [settings[name] ?? []].flat();
  if (settings.kind === 'ImagesLock')
    return list('images').map((entry) => [valueAt(entry, ['annotations', ORIGINAL]), valueAt(entry, ['image'])]);
  const unknown = [
    ...Object.keys(settings).filter((name) => !HARMLESS.has(name)),
    ...list('overrides').flatMap((entry) =>
      Object.keys(entry ?? {}).filter((name) => !/^(image|newImage|preresolved|origins|metas)$/.test(name)),
    ),
  ];
  if (unknown.length > 0) throw unsupported(unknown.map((name) => `${name} in kbld's ${settings.kind}`));
  return list('overrides').map((entry) => [valueAt(entry, ['image']), valueAt(entry, ['newImage'])]);
}

/** Replaces the value of each field `image` that a lock among the documents names, and drops the locks. It asks no registry. */
export function kbld(documents: unknown[]): { documents: unknown[]; unpinned: string[] } {
  const replacements = new Map(documents.filter(isSettings).flatMap(replacementsIn).reverse());
  const unpinned = new Set<string>();
  function replaced(value: unknown, name?: string): unknown {
    if (Array.isArray(value)) return value.map((item) => replaced(item));
    if (isRecord(value)) return mapValues(value, replaced);
    if (name !== 'image' || typeof value !== 'string') return value;
    const image = String(replacements.get(value) || value);
    if (image && !image.includes('@')) unpinned.add(image);
    return image;
  }
  return {
    documents: documents.filter((one) => !isSettings(one)).map((one) => replaced(one)),
    unpinned: [...unpinned],
  };
}
