import { statusText } from '../api/conditions.ts';
import type { Kyma } from '../api/generated/types.ts';
import { LABEL } from '../api/names.ts';
import { isSelfService, SELF_SERVICE_CONDITIONS } from '../release/choice.ts';
import {
  comparisonOn,
  hasTheirFinalizer,
  isChangingHands,
  isLabelled,
  isOurs,
  managementRecordOf,
  requestedTransfer,
  type Transfer,
  type TransferComparison,
  whyStopped,
} from '../release/management.ts';
import { type Advice, type Scope, sluiceCommand } from './advice.ts';

/** lifecycle-manager stamps a Kyma's status in each pass, by default every five minutes. */
const SILENT_MS = 30 * 60_000;
const STUCK_MS = 2 * 60_000;

export interface ManagementProblem {
  severity: 'error' | 'warning';
  message: string;
  next?: Advice[];
}

function whyUnserved(kyma: Kyma, now: number): ManagementProblem | undefined {
  const advice = 'or run sluice takeover';
  if (isLabelled(kyma, LABEL.skipReconciliation))
    return { severity: 'warning', message: `nobody serves it: remove label ${LABEL.skipReconciliation}, ${advice}` };
  if (!hasTheirFinalizer(kyma) && !kyma.status?.state)
    return {
      severity: 'warning',
      message: `nobody serves it yet: it is labelled for lifecycle-manager, so start that, ${advice}`,
    };
  const isSilent = now - Date.parse(kyma.status?.lastOperation?.lastUpdateTime ?? '') > SILENT_MS;
  const message = `nobody serves it: lifecycle-manager has not reported for 30 minutes, so start that, ${advice}`;
  return isSilent ? { severity: 'error', message } : undefined;
}

function stoppedTransfer(
  { metadata }: Kyma,
  transfer: Transfer,
  comparison: TransferComparison,
  scope: Scope,
): ManagementProblem {
  const command = (verb: Transfer): string => sluiceCommand(scope, verb, metadata.name);
  const next = [
    {
      text: comparison.error ? 'mend the cause, and try again' : 'see the changes, which --approve then accepts',
      command: command(transfer),
    },
    { text: 'call it off', command: command(transfer === 'takeover' ? 'handback' : 'takeover') },
  ];
  return { severity: 'warning', message: statusText(whyStopped(transfer, comparison)), next };
}

/** What is wrong with who manages a Kyma, or with what its customer is shown. */
export function managementProblems(kyma: Kyma, now: number, scope: Scope = kyma.metadata): ManagementProblem[] {
  if (isChangingHands(kyma)) {
    const message = 'nobody serves it: its takeover or handback has not ended, so check that the agent runs';
    return now - (managementRecordOf(kyma)?.since ?? 0) > STUCK_MS ? [{ severity: 'error', message }] : [];
  }
  const [transfer, comparison] = [requestedTransfer(kyma), comparisonOn(kyma)];
  const mirrored = isSelfService(kyma) && isOurs(kyma) ? (kyma.status?.conditions ?? []) : [];
  const warnings = mirrored
    .filter(({ type, status }) => SELF_SERVICE_CONDITIONS.includes(type) && status === 'False')
    .map(({ message }) => `self-service: ${message}`);
  const unserved = isOurs(kyma) ? undefined : whyUnserved(kyma, now);
  return [
    ...(unserved ? [unserved] : []),
    ...(transfer && comparison ? [stoppedTransfer(kyma, transfer, comparison, scope)] : []),
    ...warnings.map((message) => ({ severity: 'warning' as const, message: statusText(message) })),
  ];
}
