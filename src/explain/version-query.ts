import { quote } from '../olm/ranges/alternatives.ts';
import { parseVersionRange } from '../olm/ranges/version-range.ts';

/** Semver reads `1.2.0-1.4.0` as one pre-release. */
const TIGHT_SPAN = /^v?\d+(\.[\dx*]+)*-v?\d+\.[\dx*]/;

/** A range usually leaves out pre-releases. Here 1.2.0-rc1 is found by its place in the order, and also as 1.2.0. */
function withPrereleases(range: string): (version: string) => boolean {
  const plain = parseVersionRange(range);
  const open = parseVersionRange(range.replace(/\|\||$/g, ', >=0.0.0-0$&'));
  return (version) => open(version) || plain(version.replace(/-.*/, ''));
}

/** If a range holds any version, it holds one at or right after one of its bounds. */
function holdsAny(range: string): boolean {
  const bounds = Array.from(`0 ${range}`.matchAll(/(\d+)(?:\.(\d+))?(?:\.(\d+))?(-[\w.-]+)?/g));
  const candidates = bounds.flatMap(([, major = 0, minor = 0, patch = 0, suffix = '']) => [
    `${major}.${minor}.${patch}${suffix}`,
    `${major}.${minor}.${patch}${suffix}.0`,
    `${major}.${minor}.${Number(patch) + 1}-0`,
    `${major}.${Number(minor) + 1}.0`,
    `${Number(major) + 1}.0.0`,
  ]);
  return candidates.some(withPrereleases(range));
}

/** The test for a range that a person searches by. Throws for one that would find less than it seems to ask for. */
export function versionQuery(range: string): (version: string) => boolean {
  const isInRange = withPrereleases(range);
  for (const part of range.split('||').map((one) => one.trim())) {
    if (TIGHT_SPAN.test(part))
      throw new Error(
        `${quote(part)} reads as one pre-release: write a span as ">=1.2,<=1.4", or put "=" before a pre-release`,
      );
    if (!holdsAny(part))
      throw new Error(`no version is in ${quote(part)}, since a comma or a space means "and": write "||" for "or"`);
  }
  return (version) => isInRange(version.replace(/^v/, ''));
}
