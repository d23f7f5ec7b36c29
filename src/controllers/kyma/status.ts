import { type Component, currentReady, failed, fine, pending, statusText } from '../../api/conditions.ts';
import type { Kyma, Manifest, ModuleStatus, State } from '../../api/generated/types.ts';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import { count, listSome } from '../../base/text.ts';
import type { StatusReport } from '../../kube/reporter.ts';
import { MANDATORY } from '../../release/channels.ts';
import { CHOICE, choiceOf, isSelfService, SELF_SERVICE_CONDITIONS } from '../../release/choice.ts';
import type { Decision } from '../../release/decision.ts';
import { installedConditions } from '../../release/installed.ts';
import { movesConditions, movesOf, type RuntimeMove } from '../../release/moves.ts';

/** One module after its decision has been carried out, as far as it could be. */
export interface Converged {
  decision: Decision;
  manifest?: Manifest;
  /** Why the decision could not be carried out. */
  failure?: { reason: string; message: string };
}

interface Verdict {
  state: State;
  reason: string;
  message?: string;
}

/** Worst first. `Unmanaged` counts as Ready. */
const SEVERITY: State[] = ['Error', 'Warning', 'Deleting', 'Processing'];

function progressOf(manifest: Manifest): Verdict {
  const ready = currentReady(manifest);
  const state = (ready && manifest.status?.state) || (isDeleting(manifest) ? 'Deleting' : 'Processing');
  // Progress messages stay on the Manifest, or each of its steps would be a write to the Kyma too.
  return { state, reason: ready?.reason ?? state, message: ready?.status === 'False' ? ready.message : undefined };
}

function verdictOf({ decision, manifest, failure }: Converged): Verdict | undefined {
  if (failure) return { state: 'Error', ...failure };
  if (decision.action === 'unmanage') return { state: 'Unmanaged', reason: 'Unmanaged' };
  const progress = manifest && progressOf(manifest);
  if (decision.action === 'uninstall')
    return progress && (progress.message ? progress : { state: 'Deleting', reason: 'Deleting' });
  if (decision.action === 'wait')
    return { state: 'Processing', reason: 'Processing', ...progress, message: progress?.message ?? decision.message };
  // A warning about what is not installed must not hide that what is installed is failing.
  if (decision.action === 'hold' && (decision.state === 'Error' || progress?.state !== 'Error')) return decision;
  return progress;
}

function moduleStatus({ decision, manifest }: Converged, { state, message }: Verdict): ModuleStatus {
  const status: ModuleStatus = {
    name: decision.module,
    state,
    message: message && statusText(message),
    channel: decision.channel,
    maintenance: decision.action === 'wait' && decision.reason === 'Window',
  };
  if (!manifest || state === 'Unmanaged') return status;
  const { apiVersion, kind, metadata, spec } = manifest;
  const { name, namespace } = metadata;
  return {
    ...status,
    channel: metadata.labels?.[LABEL.channel],
    version: spec?.version,
    manifest: { apiVersion, kind, metadata: { name, namespace } },
    template: {
      apiVersion,
      kind: 'ModuleTemplate',
      metadata: { name: String(spec?.install.source.template), namespace },
    },
  };
}

function modulesCondition(worst: State | undefined, verdicts: (Verdict & { module: string })[]): Component {
  const culprits = verdicts.filter(({ state }) => state === worst);
  const ready = verdicts.filter(({ state }) => state === 'Ready');
  if (!culprits[0]) return fine('Modules', 'Ready', `${count(ready.length, 'module')} ready`);
  const texts = culprits.map(({ module, message, state }) =>
    message ? `${module}: ${message}` : `${module} is ${state}`,
  );
  const isFailure = worst === 'Error' || worst === 'Warning';
  return isFailure
    ? failed('Modules', culprits[0].reason, listSome(texts, 5, '; '))
    : pending('Modules', 'Processing', listSome(texts));
}

/** A new mandatory module that waits for its wave does not make the Kyma any less ready. */
function isStillToCome({ decision, manifest }: Converged): boolean {
  return decision.action === 'wait' && decision.channel === MANDATORY && !manifest;
}

/** The self-service controller writes these, so they are carried over. */
function selfServiceConditions(kyma: Kyma): Component[] {
  if (isSelfService(kyma))
    return kyma.status?.conditions?.filter(({ type }) => SELF_SERVICE_CONDITIONS.includes(type)) ?? [];
  const message = `self-service has ended, and the modules that the customer chose stay until annotation ${ANNOTATION.choice} is removed`;
  return choiceOf(kyma) ? [fine(CHOICE, 'Kept', message)] : [];
}

/** The status before the customer's choice has been read. What it says of modules stays as it is. */
export function waitingStatus(kyma: Kyma): StatusReport<Kyma> {
  const own = selfServiceConditions(kyma);
  const obstacle = own.find(({ type, status }) => type === CHOICE && status === 'False');
  const message = "the self-service controller has yet to read the customer's choice from the runtime";
  const summed = [obstacle ? { ...obstacle, type: 'Modules' } : pending('Modules', 'WaitingForChoice', message)];
  const { activeChannel, modules } = kyma.status ?? {};
  return {
    components: [...summed, ...own, ...movesConditions(movesOf(kyma))],
    summed,
    fields: { state: obstacle ? 'Error' : 'Processing', activeChannel, modules },
  };
}

export function kymaStatus(kyma: Kyma, modules: Converged[], moves: RuntimeMove[]): StatusReport<Kyma> {
  const judged = modules.flatMap((converged) => {
    const verdict = verdictOf(converged);
    const module = converged.decision.module;
    return verdict ? [{ ...verdict, module, converged, status: moduleStatus(converged, verdict) }] : [];
  });
  const telling = judged.filter(({ converged }) => !isStillToCome(converged));
  const worst = SEVERITY.find((state) => telling.some((verdict) => verdict.state === state));
  const state = worst === 'Deleting' && !isDeleting(kyma) ? 'Processing' : (worst ?? 'Ready');
  const summed = [modulesCondition(worst, telling)];
  const lagging = judged.flatMap(({ module, status, converged: { manifest } }) =>
    manifest && status.version ? installedConditions(module, manifest) : [],
  );
  return {
    components: [...summed, ...lagging, ...selfServiceConditions(kyma), ...movesConditions(moves)],
    summed,
    fields: { state, activeChannel: kyma.spec?.channel, modules: judged.map(({ status }) => status) },
  };
}
