import { LRUCache } from 'lru-cache';
import type { Manifest, ModuleTemplate } from '../api/generated/types.ts';
import { ANNOTATION, REQUIRES_PREFIX } from '../api/names.ts';
import { remember } from '../base/collections.ts';
import { isRecord } from '../base/fields.ts';
import { parseVersionRange } from '../olm/ranges/version-range.ts';
import { storedAs, storedIn } from './annotations.ts';

/** The range of versions that one version of a module needs of each other module. */
export type Requirements = ReadonlyMap<string, string>;

// Caches: each Kyma of a fleet asks about the same few templates, ranges and versions.
const OF_TEMPLATE = new WeakMap<ModuleTemplate, Requirements>();
const VERDICTS = new LRUCache<string, boolean>({ max: 10_000 });

export function requirementsOf(template: ModuleTemplate): Requirements {
  return remember(OF_TEMPLATE, template, () => {
    const all = Object.entries(template.metadata.annotations ?? {}).filter(([key]) => key.startsWith(REQUIRES_PREFIX));
    return new Map(all.sort().map(([key, range]) => [key.slice(REQUIRES_PREFIX.length), range?.trim() ?? '']));
  });
}

/** Nothing fits a range that cannot be read. */
export function fits(version: string, range: string): boolean {
  return remember<string, boolean>(VERDICTS, `${version} ${range}`, () => {
    try {
      return parseVersionRange(range)(version.replace(/^v/, ''));
    } catch {
      return false;
    }
  });
}

/**
 * What each version that a Manifest's runtime may have requires. The Manifest keeps this, since a version can still run
 * after its template was deleted or, in the older form, edited. A damaged record counts as none, and is written again.
 */
export function recordedRequirements(manifest: Manifest): Map<string, Requirements> {
  const { versions } =
    (manifest.metadata.annotations?.[ANNOTATION.requirements] && storedIn(manifest, ANNOTATION.requirements)) || {};
  const entriesOf = (value: unknown): [string, unknown][] => Object.entries(isRecord(value) ? value : {});
  return new Map(
    entriesOf(versions).map(([version, ranges]) => [
      version,
      new Map(entriesOf(ranges).map(([other, range]) => [other, `${range}`])),
    ]),
  );
}

/** The text of the annotation. Undefined if no version requires anything, as with most modules. */
export function requirementsRecord(byVersion: [version: string, Requirements | undefined][]): string | undefined {
  const versions = byVersion.flatMap(([version, ranges]) =>
    ranges?.size ? [[version, Object.fromEntries(ranges)]] : [],
  );
  return versions.length > 0 ? storedAs({ versions: Object.fromEntries(versions) }) : undefined;
}
