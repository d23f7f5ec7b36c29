import type { BundleRef, Extension } from '../../api/generated/types.ts';
import type { DeclaredObject } from '../../config/declared.ts';
import { packageChanged } from '../../olm/resolve-failures.ts';
import type { FleetMember } from '../fleet.ts';
import { type UpgradePath, type UpgradePlanner, unresolvable } from './upgrade-path.ts';

/** An upgrade path, and whether the Extension is paused. */
export type Prospects = UpgradePath & { isPaused: boolean };

/** One Extension: what it has, and where the controller takes it at the base and at the head. */
export interface ExtensionPrediction {
  extension: Extension;
  /** The Extension before the change. */
  earlier?: Extension;
  declared?: DeclaredObject<Extension>;
  installed?: BundleRef;
  /** Absent where the change creates it. */
  atBase?: Prospects;
  /** Absent where the change deletes it. */
  atHead?: Prospects;
  /** The package is in none of the repo's catalogs, but may be in another catalog, so `atHead` is meaningless. */
  isElsewhere: boolean;
}

export interface Planners {
  base: UpgradePlanner;
  head: UpgradePlanner;
  /** Whether there may be catalogs that neither has read. */
  isPartial: boolean;
}

export function packageOf({ spec }: Extension): string {
  return spec.source.package.name;
}

function prospects(upgrade: UpgradePath, { spec }: Extension): Prospects {
  return { ...upgrade, isPaused: spec.paused ?? false };
}

function startOf(before: Extension, base: UpgradePlanner): Pick<ExtensionPrediction, 'installed' | 'atBase'> {
  const installed = before.status?.installedBundle;
  const upgrade = base.upgradePath(before, installed, base.crdsOf(before, installed));
  if (installed) return { installed, atBase: prospects(upgrade, before) };
  // With no known version, the Extension is assumed to have caught up with the base.
  return { installed: upgrade.steps.at(-1), atBase: prospects({ ...upgrade, steps: [] }, before) };
}

export function predictionOf(
  { before, after, declared }: FleetMember<Extension>,
  { base, head, isPartial }: Planners,
): ExtensionPrediction[] {
  const extension = after ?? before;
  if (!extension) return [];
  const { installed, atBase } = before ? startOf(before, base) : {};
  // A live spec can name another package than the one that is installed, which the controller has refused.
  const own =
    after && head.bundleOf(after, installed) && !(before && base.bundleOf(before, installed)) ? after : before;
  const crds = own && (base.crdsOf(own, installed) ?? head.crdsOf(own, installed));
  if (installed && own && after && packageOf(own) !== packageOf(after)) {
    const obstacles = [unresolvable(packageChanged(packageOf(own), after.spec.source.package))];
    const atHead = prospects({ steps: [], obstacles }, after);
    return [{ extension, declared, installed, atBase, atHead, isElsewhere: false }];
  }
  const atHead = after && prospects(head.upgradePath(after, installed, crds), after);
  const runsFromElsewhere = installed !== undefined && base.offersFor(extension).length === 0;
  const isElsewhere = head.offersFor(extension).length === 0 && (isPartial || runsFromElsewhere);
  return [{ extension, earlier: before, declared, installed, atBase, atHead, isElsewhere }];
}
