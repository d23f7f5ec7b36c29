import { type Component, failed, fine, pending, statusText } from '../../api/conditions.ts';
import type { Finding, GitSync, GitSyncStatus } from '../../api/generated/types.ts';
import { ANNOTATION } from '../../api/names.ts';
import { describe } from '../../api/object.ts';
import { count, cut, listSome, shortCommit, sortedBy } from '../../base/text.ts';
import { isError, placeOf } from '../../checks/findings.ts';
import type { Declared } from '../../config/declared.ts';
import { type Result, resultsOf, type Unfinished } from '../../deploy/model.ts';
import type { Health } from '../../health/model.ts';
import type { StatusReport } from '../../kube/reporter.ts';
import type { Enforced } from '../../sync/enforce.ts';
import { commitOf, type DeployedRevision, type Pass } from '../../sync/pass.ts';
import { heldCount, isBeingDeleted, isHeldAdoption, resultText } from '../../sync/results.ts';

const SHOWN = 5;

function findingText(finding: Finding): string {
  return finding.file ? `${placeOf(finding)}: ${finding.message}` : finding.message;
}

function summary(results: Unfinished[], declared?: Declared): string {
  // Sorted, because the same failures in another order would count as a new status.
  const texts = sortedBy(results, ({ id }) => id).map((result, index) =>
    index < SHOWN ? resultText(result, declared) : '',
  );
  return listSome(texts, SHOWN, '; ');
}

/** Dangerous holds come first, since only some holds are shown. */
function heldTexts({ results }: Enforced): string[] {
  return sortedBy(resultsOf(results, 'held'), ({ id, hold }) => `${hold?.isDangerous ? 0 : 1}${id}`).map((result) =>
    resultText(result),
  );
}

function heldField(enforced: Enforced | undefined): GitSyncStatus['held'] {
  if (enforced?.holdId === undefined) return undefined;
  const shown = heldTexts(enforced).slice(0, 100);
  return {
    id: enforced.holdId,
    adoptions: enforced.results.filter(isHeldAdoption).length || undefined,
    objects: shown.map((text) => cut(statusText(text), 400)),
  };
}

function unfinished(enforced: Enforced, declared?: Declared): Component | undefined {
  const of = (action: Unfinished['action']): string => summary(resultsOf(enforced.results, action), declared);
  const held = enforced.holdId && `${heldCount(enforced)} held until sluice approve (${enforced.holdId})`;
  const [failures, contested, hooks, deletes] = [of('failed'), of('contested'), of('waiting'), of('skipped')];
  if (failures) return failed('Applied', 'ApplyFailed', held ? `${failures}; ${held}` : failures);
  if (held) return failed('Applied', 'PruneHeld', `${held}: ${listSome(heldTexts(enforced), SHOWN, '; ')}`);
  if (contested) return failed('Applied', 'FieldConflict', contested);
  if (hooks) return pending('Applied', 'RunningHooks', hooks);
  // Objects that are being deleted come first, since they explain why the others wait.
  const going = resultsOf(enforced.results, 'skipped').filter(isBeingDeleted);
  const others = resultsOf(enforced.results, 'skipped').filter((result) => !going.includes(result));
  return deletes
    ? pending('Applied', 'Pruning', [summary(going), summary(others)].filter(Boolean).join('; '))
    : undefined;
}

function applied(deployed: DeployedRevision): Component {
  const { commit, declared } = deployed.revision;
  return (
    unfinished(deployed, declared) ??
    fine('Applied', 'Synced', `applied ${shortCommit(commit.id)}: ${count(declared.objects.size, 'object')}`)
  );
}

function differenceOf(result: Result): string | undefined {
  // With no changed field, the write would only update the deployer's own annotations.
  if (result.fields?.length === 0) return undefined;
  switch (result.action) {
    case 'created':
      return 'is missing';
    case 'updated':
    case 'repaired':
      return 'differs';
    case 'contested':
    case 'replaced':
      return `differs: ${result.message}`;
    case 'adopt':
      return `differs, and sync would adopt it: ${result.message}`;
    case 'deleted':
      return 'is no longer declared, and sync would delete it';
    case 'released':
      return `is no longer declared, and sync would leave it: ${result.message}`;
    case 'held':
      return `would be held: ${result.message}`;
    default:
      return undefined;
  }
}

function differences({ results }: DeployedRevision): string[] {
  return results
    .flatMap((result) => [differenceOf(result) ?? []].flat().map((text) => `${describe(result.ref)} ${text}`))
    .sort();
}

const ROUTINE = new Set<Result['action']>(['created', 'updated', 'repaired']);

function planField({ results }: DeployedRevision): GitSyncStatus['plan'] {
  const steps = sortedBy(results, ({ id, action }) => `${Number(ROUTINE.has(action))}${id}`)
    .slice(0, 100)
    .map((result) => `${result.action} ${describe(result.ref)}${result.message ? `: ${result.message}` : ''}`);
  return steps.length > 0 ? steps.map(statusText) : undefined;
}

function detected(deployed: DeployedRevision): Component {
  const { commit, declared } = deployed.revision;
  const [failures, drift] = [resultsOf(deployed.results, 'failed'), differences(deployed)];
  if (failures.length > 0) return failed('InSync', 'DryRunFailed', summary(failures, declared));
  const adopted = resultsOf(deployed.results, 'adopt').length;
  const adoption = adopted > 0 ? `, and sync would adopt ${count(adopted, 'object')} with no change` : '';
  return drift.length > 0
    ? failed('InSync', 'Drifted', listSome(drift, SHOWN, '; '))
    : fine('InSync', 'InSync', `the cluster matches ${shortCommit(commit.id)}${adoption}`);
}

/** The agent keeps no commit through a restart, so until it has fetched one it cannot tell what has drifted. */
function unrepaired({ deployed, record: { inForce } }: Pass): string | undefined {
  return inForce && !deployed
    ? `drift is not being repaired until ${shortCommit(inForce.commit)} can be read`
    : undefined;
}

function checked(pass: Pass, omission: string | undefined): Component[] {
  const { attempt, findings, isAccepted } = pass;
  if (attempt.outcome === 'unfetched')
    return [failed('Fetched', 'FetchFailed', omission ? `${attempt.message}; ${omission}` : attempt.message)];
  const commit = shortCommit(commitOf(pass)?.id ?? '');
  const fetched = fine('Fetched', 'Fetched', `fetched ${commit}`);
  if (attempt.outcome === 'unverified') return [fetched, failed('Valid', 'VerificationFailed', attempt.message)];
  if (pass.obstacle) return [fetched, pass.obstacle];
  const errors = listSome(findings.filter(isError).map(findingText), SHOWN, '; ');
  const unchecked = findings
    .filter(({ code, severity }) => code === 'not-checked' && severity === 'warning')
    .map(({ code, message }) => `; ${code}: ${message}`)
    .join('');
  return [
    fetched,
    isAccepted
      ? fine('Valid', 'Valid', `${commit} has no errors${unchecked}`)
      : failed('Valid', 'InvalidCommit', `${commit} is refused: ${errors}${unchecked}`),
  ];
}

function healthy(health: Health): Component {
  if (health.state === 'ready') return fine('Healthy', 'Healthy', 'every object is healthy');
  if (health.state === 'warning') return fine('Healthy', 'Warning', health.message);
  return health.state === 'failed'
    ? failed('Healthy', 'Unhealthy', health.message)
    : pending('Healthy', 'Progressing', health.message);
}

function seen({ metadata }: GitSync): Pick<GitSyncStatus, 'observedGeneration' | 'lastHandledRequest'> {
  return {
    observedGeneration: metadata.generation,
    lastHandledRequest: metadata.annotations?.[ANNOTATION.requestedAt],
  };
}

export function syncStatus(sync: GitSync, pass: Pass): StatusReport<GitSync> {
  const { deployed, record, isAccepted } = pass;
  const isDetecting = sync.spec.mode === 'Detect';
  const omission = isDetecting ? undefined : unrepaired(pass);
  const components = checked(pass, omission);
  if (deployed) components.push(isDetecting ? detected(deployed) : applied(deployed));
  if (omission) components.push(pending('Applied', 'NotRepairing', omission));
  const health = pass.health ? [healthy(pass.health)] : [];
  return {
    isQuiet: isDetecting,
    components: [...components, ...health],
    summed: [...components, ...health.filter(({ status }) => sync.spec.wait && status !== 'True')],
    fields: {
      ...seen(sync),
      appliedRevision: record.history[0]?.revision,
      attemptedRevision: commitOf(pass)?.id ?? sync.status?.attemptedRevision,
      counts: deployed && {
        declared: deployed.revision.declared.objects.size,
        failed: resultsOf(deployed.results, 'failed').length,
        held: resultsOf(deployed.results, 'held').length,
        drifted: isDetecting ? differences(deployed).length : undefined,
      },
      held: isAccepted && !isDetecting ? heldField(deployed) : undefined,
      plan: deployed && isDetecting ? planField(deployed) : undefined,
      history: record.history,
    },
  };
}

/** The status of a GitSync that makes no pass. The fields from earlier passes stay. */
export function standstillStatus(sync: GitSync, component: Component, enforced?: Enforced): StatusReport<GitSync> {
  const { conditions, ...fields } = sync.status ?? {};
  const isQuiet = sync.spec.mode === 'Detect' || sync.spec.suspend;
  return {
    isQuiet,
    components: [component],
    fields: { ...fields, ...seen(sync), plan: undefined, held: heldField(enforced) },
  };
}

/** For a GitSync that is being deleted with its objects. Nothing once they are all gone. */
export function removalStatus(sync: GitSync, enforced: Enforced, heirs: string[]): StatusReport<GitSync> | undefined {
  const waiting = `${listSome(heirs)} must sync first, or would run a finished Job again`;
  const component = unfinished(enforced) ?? (heirs.length > 0 ? pending('Applied', 'HandingOver', waiting) : undefined);
  const wayOut = 'to leave the rest, set deletionPolicy: Orphan';
  return component && standstillStatus(sync, { ...component, message: `${wayOut}. ${component.message}` }, enforced);
}
