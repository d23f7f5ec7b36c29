import type { SemVer } from 'semver';
import type { VersionSelection } from '../api/generated/types.ts';
import { parseVersion } from '../olm/ranges/order.ts';
import { skipRangeTest } from '../olm/ranges/skip-range.ts';
import { parseVersionRange } from '../olm/ranges/version-range.ts';

function highest(names: Iterable<string>, isWanted: (version: SemVer) => boolean): string | undefined {
  const versions = [...names].sort().flatMap((name) => {
    const version = parseVersion(name.replace(/^v/, ''));
    return version && isWanted(version) ? [{ name, version }] : [];
  });
  return versions.sort((a, b) => a.version.compare(b.version) || a.version.compareBuild(b.version)).at(-1)?.name;
}

/** The tag that vendir would select. Its constraints have the grammar of a `skipRange`. */
export function selectedTag(tags: Iterable<string>, { semver }: VersionSelection): string {
  if (!semver) throw new Error('a selection needs the field semver');
  const { constraints, prereleases } = semver;
  const isInRange = constraints ? skipRangeTest(constraints, 'constraint') : () => true;
  const { identifiers = [] } = prereleases ?? {};
  const isOffered = ({ prerelease }: SemVer): boolean =>
    prerelease.length === 0 ||
    (prereleases !== undefined &&
      (identifiers.length === 0 || prerelease.some((part) => identifiers.some((one) => one === part))));
  const tag = highest(tags, (version) => isOffered(version) && isInRange(version));
  if (tag) return tag;
  throw new Error(constraints ? `it has no tag in the range "${constraints}"` : 'it has no tag that is a version');
}

/** The version of a chart that helm would select: this very one, or else the highest in this range. */
export function selectedChartVersion(versions: string[], wanted = '*'): string {
  const isInRange = versions.includes(wanted) ? undefined : parseVersionRange(wanted || '*');
  const version = isInRange ? highest(versions, ({ version }) => isInRange(version)) : wanted;
  if (version) return version;
  throw new Error(`the repository has no version "${wanted}" of this chart`);
}
