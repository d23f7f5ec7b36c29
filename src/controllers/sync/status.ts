import { type Component, failed, fine, pending, statusText } from '../../api/conditions.ts';
import type { Finding, GitSync, GitSyncStatus } from '../../api/generated/types.ts';
import { ANNOTATION } from '../../api/names.ts';
import { describe } from '../../api/object.ts';
import { count, cut, listSome, shortCommit, sortedBy } from '../../api/text.ts';
import { isError, placeOf } from '../../checks/findings.ts';
import type { Declared } from '../../config/declared.ts';
import { type Result, resultsOf, type Unfinished } from '../../deploy/model.ts';
import type { StatusReport } from '../../kube/reporter.ts';
import type { Commit } from '../../sources/git/objects.ts';
import type { Enforced } from './enforce.ts';
import type { Deployed, Pass } from './syncer.ts';

const SHOWN = 5;

function findingText(finding: Finding): string {
  return finding.file ? `${placeOf(finding)}: ${finding.message}` : finding.message;
}

/** `ConfigMap kcp-system/a (a.yaml:1): why`. */
export function resultText({ id, ref, message }: Unfinished, declared?: Declared): string {
  const source = declared?.objects.get(id);
  return `${describe(ref)}${source ? ` (${source.file}:${source.locate([]).line})` : ''}: ${message}`;
}

function summary(results: Unfinished[], declared?: Declared): string {
  // Sorted, because the same trouble in another order would count as a new status.
  const texts = sortedBy(results, ({ id }) => id).map((result, index) =>
    index < SHOWN ? resultText(result, declared) : '',
  );
  return listSome(texts, SHOWN, '; ');
}

/** The dangerous ones first, since only some are shown. */
function heldTexts({ results, hold }: Enforced): string[] {
  return sortedBy(resultsOf(results, 'held'), ({ id }) => `${hold?.dangerous.has(id) ? 0 : 1}${id}`).map((result) =>
    resultText(result),
  );
}

function heldField(enforced: Enforced | undefined): GitSyncStatus['held'] {
  return (
    enforced?.hold && {
      id: enforced.hold.id,
      objects: heldTexts(enforced)
        .slice(0, 100)
        .map((text) => cut(statusText(text), 400)),
    }
  );
}

function unfinished(enforced: Enforced, declared?: Declared): Component | undefined {
  const [failures, held, waiting] = [
    resultsOf(enforced.results, 'failed'),
    heldTexts(enforced),
    resultsOf(enforced.results, 'skipped'),
  ];
  if (failures.length > 0) return failed('Applied', 'ApplyFailed', summary(failures, declared));
  if (held.length > 0)
    return failed(
      'Applied',
      'PruneHeld',
      `${count(held.length, 'delete')} held until sluice approve (${enforced.hold?.id}): ${listSome(held, SHOWN, '; ')}`,
    );
  return waiting.length > 0 ? pending('Applied', 'Pruning', summary(waiting, declared)) : undefined;
}

function applied(deployed: Deployed): Component {
  const { commit, declared } = deployed.revision;
  return (
    unfinished(deployed, declared) ??
    fine('Applied', 'Synced', `applied ${shortCommit(commit.id)}: ${count(declared.objects.size, 'object')}`)
  );
}

const DIFFERENCE: Partial<Record<Result['action'], string>> = {
  created: 'is missing',
  updated: 'differs',
  repaired: 'differs',
  deleted: 'is no longer declared',
  held: 'is no longer declared',
};

function differences({ results }: Deployed): string[] {
  return results
    .flatMap(({ action, ref }) => (DIFFERENCE[action] ? [`${describe(ref)} ${DIFFERENCE[action]}`] : []))
    .sort();
}

function detected(deployed: Deployed): Component {
  const { commit, declared } = deployed.revision;
  const [failures, drift] = [resultsOf(deployed.results, 'failed'), differences(deployed)];
  if (failures.length > 0) return failed('InSync', 'DryRunFailed', summary(failures, declared));
  return drift.length > 0
    ? failed('InSync', 'Drifted', listSome(drift, SHOWN, '; '))
    : fine('InSync', 'InSync', `the cluster matches ${shortCommit(commit.id)}`);
}

export function commitOf({ attempt }: Pass): Commit | undefined {
  if (attempt.outcome === 'unfetched') return undefined;
  return attempt.outcome === 'read' ? attempt.revision.commit : attempt.commit;
}

function checked(pass: Pass): Component[] {
  const { attempt, findings, isAccepted } = pass;
  if (attempt.outcome === 'unfetched') return [failed('Fetched', 'FetchFailed', attempt.message)];
  const commit = shortCommit(commitOf(pass)?.id ?? '');
  const fetched = fine('Fetched', 'Fetched', `fetched ${commit}`);
  if (attempt.outcome === 'unverified') return [fetched, failed('Valid', 'VerificationFailed', attempt.message)];
  const errors = listSome(findings.filter(isError).map(findingText), SHOWN, '; ');
  return [
    fetched,
    isAccepted
      ? fine('Valid', 'Valid', `${commit} has no errors`)
      : failed('Valid', 'InvalidCommit', `${commit} is refused: ${errors}`),
  ];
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
  return {
    isQuiet: isDetecting,
    components: [...checked(pass), ...(deployed ? [isDetecting ? detected(deployed) : applied(deployed)] : [])],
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
      history: record.history,
    },
  };
}

/** For a GitSync that makes no pass. What its status says of earlier ones stays. */
export function standstillStatus(sync: GitSync, component: Component, enforced?: Enforced): StatusReport<GitSync> {
  const { conditions, ...fields } = sync.status ?? {};
  const isQuiet = sync.spec.mode === 'Detect' || sync.spec.suspend;
  return { isQuiet, components: [component], fields: { ...fields, ...seen(sync), held: heldField(enforced) } };
}

/** For a GitSync that is being deleted with its objects. Nothing once they are all gone. */
export function removalStatus(sync: GitSync, enforced: Enforced): StatusReport<GitSync> | undefined {
  const component = unfinished(enforced);
  const wayOut = 'to leave the rest, set deletionPolicy: Orphan';
  return component && standstillStatus(sync, { ...component, message: `${wayOut}. ${component.message}` }, enforced);
}
