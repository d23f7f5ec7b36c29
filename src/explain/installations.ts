import type { Kyma, Manifest, ModuleStatus } from '../api/generated/types.ts';
import { isVersion } from '../olm/ranges/order.ts';
import { parseVersionRange } from '../olm/ranges/version-range.ts';
import { installationOf, installedVersionOf } from '../release/installed.ts';
import { isOurs } from '../release/management.ts';
import { installedBy, moduleNameOf } from '../release/manifest.ts';
import { mayRunOn, type RunningVersion, withVersions } from '../release/running.ts';

/** One module on one runtime. */
export interface Installation {
  kyma: string;
  module: string;
  channel?: string;
  state: string;
  /** The version that was last applied whole. */
  installed?: string;
  /** Every version of which the runtime may run a part. */
  running: RunningVersion[];
  /** Why the runtime may run a version that `running` lacks. */
  doubt?: string;
}

/** What `installationsOf` needs of a Manifest, so that a fleet's Manifests need not all be kept. */
export type ManifestSummary = Omit<Installation, 'kyma'>;

export function summarise(manifest: Manifest): ManifestSummary {
  return {
    module: moduleNameOf(manifest),
    channel: installedBy(manifest).channel,
    state: manifest.status?.state || 'Processing',
    installed: installationOf(manifest).installed,
    running: mayRunOn(manifest),
  };
}

/** A module for which Sluice has no Manifest, or none that it acts on. */
function fromStatus(kyma: Kyma, status: ModuleStatus): ManifestSummary {
  const { name: module, channel, state } = status;
  const installed = installedVersionOf(kyma, status);
  const known = { module, channel, state, installed, running: withVersions([], [installed, status.version]) };
  if (state === 'Unmanaged') return { ...known, doubt: 'the module is unmanaged' };
  if (!isOurs(kyma))
    return state === 'Ready' && installed ? known : { ...known, doubt: 'lifecycle-manager has not reported it Ready' };
  return status.manifest ? { ...known, doubt: 'its Manifest is missing' } : known;
}

/** `manifests` are the Kyma's Manifests that Sluice has made. */
export function installationsOf(kyma: Kyma, manifests: ManifestSummary[]): Installation[] {
  const own = isOurs(kyma) ? manifests : [];
  const modules = new Map(own.map((one) => [one.module, one]));
  for (const { name, channel } of isOurs(kyma) ? [] : (kyma.spec?.modules ?? []))
    modules.set(name, fromStatus(kyma, { name, channel, state: 'Processing' }));
  for (const status of kyma.status?.modules ?? []) {
    const manifest = own.find(({ module }) => module === status.name);
    modules.set(status.name, manifest ? { ...manifest, state: status.state } : fromStatus(kyma, status));
  }
  return Array.from(modules.values(), (one) => ({ kyma: kyma.metadata.name, ...one }));
}

export interface InstallationQuery {
  module?: string;
  version?: string;
  image?: string;
  state?: string;
}

/** A range usually leaves out pre-releases. Here 1.2.0-rc1 is found by its place in the order, and also as 1.2.0. */
function rangeTest(range: string): (version: string) => boolean {
  const plain = parseVersionRange(range);
  const open = parseVersionRange(range.replace(/\|\||$/g, ', >=0.0.0-0$&'));
  return (version) => open(version) || plain(version.replace(/-.*/, ''));
}

/** True or false if that is known, and otherwise why it is not. */
type Verdict = boolean | string;

/** Throws if the query's range cannot be read. */
export function matcherFor({ module, version, image, state }: InstallationQuery): (one: Installation) => Verdict {
  const isInRange = version === undefined ? undefined : rangeTest(version);
  // Scanners print Docker Hub's images in full, and manifests seldom do.
  const text = image?.replace(/^(index\.)?docker\.io\/(library\/)?(?=.)/, '');
  function judge(running: RunningVersion): Verdict {
    const bare = running.version.replace(/^v/, '');
    if (isInRange && isVersion(bare) && !isInRange(bare)) return false;
    if (text !== undefined && !running.images.some((one) => one.includes(text)))
      return running.isIncomplete ? `the images of ${running.version} are not on record` : false;
    return !isInRange || isVersion(bare) || `${running.version} is not a semantic version`;
  }
  return (one) => {
    if ((module ?? one.module) !== one.module || (state ?? one.state) !== one.state) return false;
    if (version === undefined && image === undefined) return true;
    const verdicts = one.running.map(judge);
    return verdicts.includes(true) || (one.doubt ?? verdicts.find(Boolean) ?? false);
  };
}

export interface Listing {
  /** How many Kymas were looked at. */
  kymas: number;
  matches: Installation[];
  /** Those that may match. `doubt` says why that is not known. */
  unknown: Installation[];
}
