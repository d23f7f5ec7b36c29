import type { Kyma, Manifest, ModuleStatus } from '../api/generated/types.ts';
import { isVersion } from '../olm/ranges/order.ts';
import { installationOf, installedVersionOf } from '../release/installed.ts';
import { isOurs } from '../release/management.ts';
import { installedBy, isManagedBySluice, moduleNameOf } from '../release/manifest.ts';
import { movesOf } from '../release/moves.ts';
import { mayRunOn, type RunningVersion, withVersions } from '../release/running.ts';
import { imageQuery } from './image-query.ts';
import { versionQuery } from './version-query.ts';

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

type Module = Omit<Installation, 'kyma'>;

/** What `installationsOf` needs of a Manifest, so that a fleet's Manifests need not all be kept. */
export interface ManifestSummary {
  isBySluice: boolean;
  module: Module;
}

const UNMANAGED = 'the module is unmanaged';
const NOT_READY = 'lifecycle-manager has not reported it Ready';

export function summarise(manifest: Manifest): ManifestSummary {
  const [isBySluice, state] = [isManagedBySluice(manifest), manifest.status?.state || 'Processing'];
  const [{ channel, version }, isReady] = [installedBy(manifest), state === 'Ready'];
  const versions = isBySluice
    ? { installed: installationOf(manifest).installed, running: mayRunOn(manifest) }
    : { running: withVersions([], [version]), ...(isReady ? { installed: version } : { doubt: NOT_READY }) };
  return { isBySluice, module: { module: moduleNameOf(manifest), channel, state, ...versions } };
}

/** A module for which Sluice has no Manifest, or none that it acts on. */
function fromStatus(kyma: Kyma, status: ModuleStatus): Module {
  const { name: module, channel, state } = status;
  const installed = installedVersionOf(kyma, status);
  const known = { module, channel, state, installed, running: withVersions([], [installed, status.version]) };
  if (state === 'Unmanaged') return { ...known, doubt: UNMANAGED };
  if (!isOurs(kyma)) return state === 'Ready' && installed ? known : { ...known, doubt: NOT_READY };
  return status.manifest ? { ...known, doubt: 'its Manifest is missing' } : known;
}

/** An unmanaged module keeps running after its entry has left the Kyma. */
function leftRunning(kyma: Kyma): Module[] {
  const latest = new Map(
    movesOf(kyma)
      .toReversed()
      .map((move) => [move.module, move]),
  );
  return [...latest.values()]
    .filter(({ action }) => action === 'unmanage')
    .map(({ module, channel }) => ({ module, channel, state: 'Unmanaged', running: [], doubt: UNMANAGED }));
}

/** `manifests` are all that carry the Kyma's name. Each source below overrides those before it. */
export function installationsOf(kyma: Kyma, manifests: ManifestSummary[]): Installation[] {
  const own = manifests.flatMap(({ isBySluice, module }) => (isBySluice && isOurs(kyma) ? module : []));
  // lifecycle-manager reports a mandatory module only in its Manifest.
  const theirs = manifests.flatMap(({ isBySluice, module }) => (isBySluice ? [] : module));
  const modules = new Map([...leftRunning(kyma), ...theirs, ...own].map((one) => [one.module, one]));
  for (const { name, channel } of isOurs(kyma) ? [] : (kyma.spec?.modules ?? []))
    modules.set(name, fromStatus(kyma, { name, channel, state: 'Processing' }));
  for (const status of kyma.status?.modules ?? []) {
    const manifest = [...own, ...(isOurs(kyma) ? theirs : [])].find(({ module }) => module === status.name);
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

/** True or false if that is known, and otherwise why it is not. */
type Verdict = boolean | string;

/** `doubt` says why the verdicts may not be all. */
function anyOf(verdicts: Verdict[], doubt: string | undefined): Verdict {
  return verdicts.includes(true) || (doubt ?? verdicts.find(Boolean) ?? false);
}

/** Throws if the query's range cannot be read. */
export function matcherFor({ module, version, image, state }: InstallationQuery): (one: Installation) => Verdict {
  const isInRange = version === undefined ? undefined : versionQuery(version);
  const isImage = image === undefined ? undefined : imageQuery(image);
  function judge({ version, images, isIncomplete }: RunningVersion): Verdict {
    const isSemantic = isVersion(version.replace(/^v/, ''));
    if (isInRange && isSemantic && !isInRange(version)) return false;
    const hasImage =
      !isImage || anyOf(images.map(isImage), isIncomplete && `the images of ${version} are not on record`);
    if (hasImage !== true) return hasImage;
    return !isInRange || isSemantic || `${version} is not a semantic version`;
  }
  return (one) => {
    if ((module ?? one.module) !== one.module || (state ?? one.state) !== one.state) return false;
    if (version === undefined && image === undefined) return true;
    return anyOf(one.running.map(judge), one.doubt);
  };
}

export interface Listing {
  /** How many Kymas were looked at. */
  kymas: number;
  /** The names of all their modules, whether or not they match. */
  modules: string[];
  matches: Installation[];
  /** Those that may match. `doubt` says why that is not known. */
  unknown: Installation[];
}
