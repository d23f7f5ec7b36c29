import type { Manifest } from '../api/generated/types.ts';
import { ANNOTATION } from '../api/names.ts';
import { isDeleting, type ObjectRef } from '../api/object.ts';
import { hashOf } from '../base/hash.ts';
import type { Inventory } from '../deploy/inventory.ts';
import type { Target } from '../deploy/target.ts';
import type { HealthRules } from '../health/rules.ts';
import { manifestSource } from '../release/source.ts';
import { direction } from '../release/version.ts';
import type { ModuleContent } from './content.ts';

/** A version that was applied, if only in part, and the Manifest that asked for it. */
export interface Applied {
  version: string;
  uid?: string;
  generation: number;
}

/** A default resource that is never created again. It has a uid only if we created it. */
export interface SettledDefault {
  ref: ObjectRef;
  uid?: string;
  /** A removal deleted it, so it is created again if that removal is called off. */
  isDeleted?: boolean;
  /** From the template, since the user can edit the live resource. */
  health?: HealthRules;
  /** The resource's state when it was created, or when the last version change under a RolloutPolicy began. */
  unedited?: { generation?: number; hash: string };
}

/** A module's state, stored on the runtime so that it survives a loss or restore of the control plane. */
export interface ModuleRecord {
  applied?: Applied;
  /** The last refused version change, so that an edit to the rest of the spec does not count as a new change. */
  refused?: string;
  /** The content of the last complete apply. */
  content?: Pick<ModuleContent, 'origin' | 'digest' | 'variant' | 'output'> & { version?: string; imagesHash?: string };
  /** Where the chart's release is, and where it was before an allowed move. */
  namespace?: string;
  formerNamespace?: string;
  /** The fault that the module already had before this version was applied. Cleared once the module is healthy. */
  excuse?: string;
  /** Why the last pass could not apply the module. Transient errors are not recorded. */
  rejection?: string;
  /** The CRDs that stay as a later version left them. */
  keptCrds?: string[];
  defaults?: SettledDefault[];
}

export type ModuleInventory = Inventory<ModuleRecord>;

export type ModuleTarget = Target<ModuleRecord>;

function askedBy(manifest: Manifest): Applied {
  const { uid, generation = 1 } = manifest.metadata;
  // The server counts a deletion as a generation, though the spec is the same.
  return { version: manifest.spec?.version ?? '', uid, generation: generation - Number(isDeleting(manifest)) };
}

/** Call before the first object is written, so that a control plane restore cannot undo even a partial upgrade. */
export function noteApplying(inventory: ModuleInventory, manifest: Manifest): void {
  const [before, applied] = [inventory.record, askedBy(manifest)];
  const keptCrds = before.applied?.version === applied.version ? before.keptCrds : undefined;
  const { namespace } = manifestSource(manifest).chart ?? {};
  const formerNamespace = namespace === before.namespace ? before.formerNamespace : before.namespace;
  inventory.amendRecord({ applied, keptCrds, refused: undefined, namespace, formerNamespace });
}

/**
 * Whether this apply downgrades from the last fully applied version, or returns to that version after a failed upgrade.
 * The Manifest cannot tell, since it may have been through versions that never reached the runtime.
 */
export function isRollback(
  { spec }: Manifest,
  { digest, variant }: ModuleContent,
  inventory: ModuleInventory,
): boolean {
  const [{ content, applied }, version] = [inventory.record, spec?.version ?? ''];
  const from = content && (content.version ?? applied?.version);
  if (from === undefined) return false;
  // New values for the version that runs are an upgrade, as they are for helm.
  const isRevalued = applied?.version === version && content?.variant !== variant;
  return from === version ? content?.digest === digest && !isRevalued : direction(from, version) === 'downgrade';
}

function moveOf({ metadata, spec }: Manifest): string {
  return `${metadata.uid} ${metadata.annotations?.[ANNOTATION.previousVersion]} ${spec?.version}`;
}

/**
 * Refuses a downgrade that looks like a control plane restore. A real one has a previous version at or above the
 * runtime's, and a newer generation. Both are needed: a restored generation can catch up, and backups hold annotations.
 */
function whyBehind(manifest: Manifest, { applied, refused }: ModuleRecord): string | undefined {
  const { version, uid, generation } = askedBy(manifest);
  if (!applied || direction(applied.version, version) !== 'downgrade') return undefined;
  const previous = manifest.metadata.annotations?.[ANNOTATION.previousVersion];
  const knowsOfIt = previous !== undefined && direction(applied.version, previous) !== 'downgrade';
  const hasChangedSince = generation > (uid === applied.uid ? applied.generation : 1);
  if (knowsOfIt && hasChangedSince && refused !== moveOf(manifest)) return undefined;
  return (
    `the runtime has ${applied.version}, and this Manifest asks for ${version} without having come down from it, ` +
    `as after a restore of the control plane, so nothing is applied: move the channel or pin to ${applied.version} ` +
    'or higher; to downgrade, lower it again once that is applied'
  );
}

export function imagesHashOf({ images }: ModuleContent): string | undefined {
  return images && hashOf(images);
}

export function contentChanged(was: string, is: string): string {
  return `this version's content was ${was} and is now ${is}, so nothing is applied: release it as a new version, or under a new link`;
}

/** Refuses new content under an old link, which would reach every runtime and bypass windows, rollouts and checks. */
export function whyRepublished(now: ModuleContent, { record: { content } }: ModuleInventory): string | undefined {
  if (content?.origin !== now.origin) return undefined;
  if (content.digest !== now.digest) return contentChanged(content.digest, now.digest);
  if (content.variant === now.variant && content.output !== now.output)
    return 'this chart renders other objects than it did, as when it reads the date or helm has changed, so nothing is applied: release it as a new version';
  return content.imagesHash === imagesHashOf(now)
    ? undefined
    : "this version's descriptor names other images than it did, so nothing is applied: release it as a new version";
}

/** Says why the Manifest must not be applied, if so, and records that on the runtime. */
export async function refuseIfBehind(manifest: Manifest, inventory: ModuleInventory): Promise<string | undefined> {
  const behind = whyBehind(manifest, inventory.record);
  if (!behind) return undefined;
  inventory.amendRecord({ refused: moveOf(manifest) });
  await inventory.save();
  return behind;
}

/** Records an Event on the Manifest, unless the text is empty. */
export type Tell = (reason: 'LeftInPlace' | 'HookOmitted', text: string) => Promise<void>;
