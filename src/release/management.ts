import type { Kyma, Manifest } from '../api/generated/types.ts';
import { MANIFEST } from '../api/kinds.ts';
import { KLM } from '../api/lifecycle-manager.ts';
import { ANNOTATION, FINALIZER, LABEL } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { isDeleting } from '../api/object.ts';
import { count } from '../base/text.ts';
import { storedIn } from './annotations.ts';

const STATES = ['Theirs', 'TakingOver', 'Ours', 'HandingBack'] as const;

/**
 * Who manages a Kyma: lifecycle-manager or Sluice. While it changes hands, both are stopped. A takeover or handback
 * that is only asked for leaves the state as it is.
 */
export type Management = (typeof STATES)[number];

export type Transfer = 'takeover' | 'handback';

/** Annotation `sluice.dev/management`. */
export interface ManagementRecord {
  state: Management;
  /** When the takeover or handback began. */
  since?: number;
  /** A hash of each change that a person has approved. */
  approved?: string[];
  /** The labels that a takeover has added, and removes if it is called off. */
  added?: string[];
  /** The new manager has all that it needs, so the transfer is no longer called off. */
  isCommitted?: boolean;
  /** lifecycle-manager's watcher has yet to be removed. */
  hasWatcher?: boolean;
  /** When to remove the watcher once more, since a slow pass of lifecycle-manager may have put it back. */
  sweepAt?: number;
}

/** What a takeover or handback would do to a runtime, or why that is unknown. */
export interface TransferComparison {
  /** The request that this answers. */
  request?: string;
  /** Identifies exactly these changes, so that an approval covers no others. */
  id?: string;
  /** The first of the changes. */
  changes: string[];
  total: number;
  /** How many of the changes delete something. They come first. */
  deletes?: number;
  /** lifecycle-manager has installed nothing, so there is nothing to compare. */
  isNew?: boolean;
  error?: string;
  /** A transfer has been called off, and is not tried again before this time unless someone asks. */
  notBefore?: number;
}

export function managementRecordOf(kyma: Kyma): ManagementRecord | undefined {
  const record = storedIn(kyma, ANNOTATION.management);
  const state = STATES.find((known) => known === record?.state);
  return state && { ...record, state };
}

export function comparisonOn(kyma: Kyma, annotation: string = ANNOTATION.comparison): TransferComparison | undefined {
  const record = storedIn(kyma, annotation);
  return Array.isArray(record?.changes)
    ? { ...record, changes: record.changes.map(String), total: Number(record.total) }
    : undefined;
}

function managedLabel({ metadata }: Kyma): string | undefined {
  return metadata.labels?.[LABEL.managed]?.toLowerCase();
}

export function isLabelledTheirs({ metadata }: KubeObject): boolean {
  return metadata.labels?.[LABEL.managedBy] === KLM.name;
}

/** Whether lifecycle-manager has ever reconciled this Kyma, and nobody has taken it over since. */
export function hasTheirFinalizer({ metadata }: Kyma): boolean {
  return metadata.finalizers?.includes(KLM.kymaFinalizer) ?? false;
}

/** lifecycle-manager works on a Kyma whatever its labels say, so its finalizer counts too, unless Sluice serves the Kyma. */
function looksTheirs(kyma: Kyma): boolean {
  return isLabelledTheirs(kyma) || (hasTheirFinalizer(kyma) && !kyma.metadata.finalizers?.includes(FINALIZER.modules));
}

export function managementOf(kyma: Kyma): Management {
  const recorded = managementRecordOf(kyma)?.state;
  if (recorded) return recorded;
  return (managedLabel(kyma) === 'true' ? hasTheirFinalizer(kyma) : looksTheirs(kyma)) ? 'Theirs' : 'Ours';
}

/** Whether both managers are stopped. */
export function isChangingHands(kyma: Kyma): boolean {
  return ['TakingOver', 'HandingBack'].includes(managementOf(kyma));
}

export function isOurs(kyma: Kyma): boolean {
  return managementOf(kyma) === 'Ours';
}

/** Whether Sluice holds this Kyma against a lifecycle-manager, which its label `skip-reconciliation` keeps away. */
export function isClaimed(kyma: Kyma): boolean {
  return managementOf(kyma) !== 'Theirs' && (managedLabel(kyma) === 'true' || managementRecordOf(kyma) !== undefined);
}

/**
 * Whether the labels ask for Sluice. Without our label, only lifecycle-manager's asks for that one, and not even that
 * under `--replace-lifecycle-manager`.
 */
export function asksForSluice(kyma: Kyma, replacesTheirs = false): boolean {
  const label = managedLabel(kyma);
  return label === undefined ? replacesTheirs || !looksTheirs(kyma) : label === 'true';
}

/** The transfer that the label asks for and that has not begun. */
export function requestedTransfer(kyma: Kyma): Transfer | undefined {
  const state = managementOf(kyma);
  if (state === 'Theirs') return asksForSluice(kyma) ? 'takeover' : undefined;
  return state === 'Ours' && isClaimed(kyma) && !asksForSluice(kyma) ? 'handback' : undefined;
}

export function isLabelled({ metadata }: KubeObject, label: string): boolean {
  return metadata.labels?.[label]?.toLowerCase() === 'true';
}

/** The label, if any, that stops all writes for a Kyma. */
export function freezeOn(kyma: Kyma): string | undefined {
  const isSkipped = isLabelled(kyma, LABEL.skipReconciliation) && !isClaimed(kyma);
  return isSkipped ? LABEL.skipReconciliation : isLabelled(kyma, LABEL.frozen) ? LABEL.frozen : undefined;
}

/** On a Manifest, `skip-reconciliation` is only for lifecycle-manager's eyes. */
export function isFrozen(object: Kyma | Manifest): boolean {
  return object.kind === MANIFEST.kind ? isLabelled(object, LABEL.frozen) : freezeOn(object as Kyma) !== undefined;
}

/** Whether Sluice must not touch the Kyma's runtime. It still uninstalls whatever it has on a Kyma that is being deleted. */
export function isHandsOff(kyma: Kyma | undefined): boolean {
  return kyma !== undefined && (isChangingHands(kyma) || (!isOurs(kyma) && !isDeleting(kyma)));
}

export function whyStopped(transfer: Transfer, { error, changes, total }: TransferComparison): string {
  const more = total > 1 ? `, and ${count(total - 1, 'other change')}` : '';
  return `its ${transfer} ${error ? `has stopped: ${error}` : `waits for approval of this: ${changes[0]}${more}`}`;
}

/**
 * From a claim on, the skip label only keeps lifecycle-manager away, so an earlier one becomes a freeze. That is not so
 * on a Kyma that is being deleted, where lifecycle-manager ignores it too.
 */
export function claimLabels(kyma: Kyma): Record<string, string> {
  return { [LABEL.skipReconciliation]: 'true', ...(freezeOn(kyma) && !isDeleting(kyma) && { [LABEL.frozen]: 'true' }) };
}
