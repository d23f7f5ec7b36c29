import { currentReady } from '../api/conditions.ts';
import type { Kyma } from '../api/generated/types.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import { isDeleting } from '../api/object.ts';
import { count } from '../base/text.ts';
import type { Management, Transfer, TransferComparison } from '../release/management.ts';
import {
  asksForSluice,
  comparisonOn,
  freezeOn,
  isChangingHands,
  managementOf,
  managementRecordOf,
} from '../release/management.ts';

/** How far one Kyma has got. Only `working` is not final. */
export interface TransferProgress {
  outcome: 'working' | 'done' | 'stopped' | 'failed';
  message: string;
  comparison?: TransferComparison;
}

const working = (message: string): TransferProgress => ({ outcome: 'working', message });

export function targetOfTransfer(transfer: Transfer): Management {
  return transfer === 'takeover' ? 'Ours' : 'Theirs';
}

/** What the agent's comparison means for whoever asked. */
export function verdictOn(comparison: TransferComparison): TransferProgress {
  if (comparison.error) return { outcome: 'failed', message: comparison.error, comparison };
  if (comparison.isNew)
    return {
      outcome: 'done',
      message: 'lifecycle-manager has not begun on it, so Sluice would install its modules',
      comparison,
    };
  if (comparison.total === 0) return { outcome: 'done', message: 'nothing would change on the runtime', comparison };
  return {
    outcome: 'stopped',
    message: `${count(comparison.total, 'change')} on the runtime would need --approve`,
    comparison,
  };
}

function onceOurs(kyma: Kyma): TransferProgress {
  if (managementRecordOf(kyma)?.hasWatcher) return working("removing lifecycle-manager's watcher");
  const frozen = freezeOn(kyma);
  if (frozen) {
    const isReady = kyma.status?.state === 'Ready';
    return {
      outcome: isReady ? 'done' : 'failed',
      message: `Sluice's, and frozen by label ${frozen}${isReady ? '' : ' while not Ready'}`,
    };
  }
  const ready = currentReady(kyma);
  if (ready?.status === 'True') return { outcome: 'done', message: "Sluice's, and Ready" };
  return working(
    ready?.status === 'False' ? `Sluice's, and not Ready: ${ready.message}` : "Sluice's, and adopting its modules",
  );
}

/** `kyma` must be no older than the request. If another request has replaced that one, its answer serves both. */
export function progressOfTransfer(transfer: Transfer, kyma: Kyma | undefined): TransferProgress {
  if (!kyma || isDeleting(kyma)) return { outcome: 'failed', message: 'it is being deleted' };
  if (asksForSluice(kyma) !== (transfer === 'takeover'))
    return {
      outcome: 'failed',
      message: `label ${LABEL.managed} has been changed back, as by Git or --replace-lifecycle-manager`,
    };
  if (isChangingHands(kyma))
    return working(
      managementRecordOf(kyma)?.isCommitted ? 'replacing its Manifests' : 'both managers are stopped; comparing again',
    );
  if (managementOf(kyma) === targetOfTransfer(transfer))
    return transfer === 'takeover' ? onceOurs(kyma) : { outcome: 'done', message: "lifecycle-manager's" };
  const comparison = comparisonOn(kyma);
  const isApproved = comparison?.id !== undefined && comparison.id === kyma.metadata.annotations?.[ANNOTATION.approved];
  return comparison && comparison.request === kyma.metadata.annotations?.[ANNOTATION.requestedAt] && !isApproved
    ? verdictOn(comparison)
    : working('waiting for the agent to compare');
}

export function progressOfDryRun(transfer: Transfer, kyma: Kyma | undefined): TransferProgress {
  if (!kyma) return { outcome: 'failed', message: 'it has been deleted' };
  const request = kyma.metadata.annotations?.[ANNOTATION.dryRun];
  if (!request?.startsWith(transfer)) return { outcome: 'failed', message: 'another dry run has replaced this one' };
  const comparison = comparisonOn(kyma, ANNOTATION.dryRunResult);
  return comparison?.request === request ? verdictOn(comparison) : working('waiting for the agent to compare');
}
