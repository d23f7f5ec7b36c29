import { type Component, failed, fine, pending } from '../../api/conditions.ts';
import type { Finding, GitSync } from '../../api/generated/types.ts';
import { ANNOTATION } from '../../api/names.ts';
import { describe } from '../../api/object.ts';
import { count, listSome, shortCommit, sortedBy } from '../../api/text.ts';
import { isError, placeOf } from '../../checks/findings.ts';
import type { Declared } from '../../config/declared.ts';
import { resultsOf, type Unfinished } from '../../deploy/model.ts';
import type { StatusReport } from '../../kube/reporter.ts';
import type { Pass } from './syncer.ts';

type Deployed = Extract<Pass, { outcome: 'deployed' }>;

function findingText(finding: Finding): string {
  return finding.file ? `${placeOf(finding)}: ${finding.message}` : finding.message;
}

/** `ConfigMap kcp-system/a (a.yaml:1): why`. */
export function resultText({ id, ref, message }: Unfinished, declared: Declared): string {
  const source = declared.objects.get(id);
  return `${describe(ref)}${source ? ` (${source.file}:${source.locate([]).line})` : ''}: ${message}`;
}

function summary(results: Unfinished[], declared: Declared): string {
  // Sorted, because the same trouble in another order would count as a new status.
  const texts = sortedBy(results, ({ id }) => id).map((result, index) =>
    index < 5 ? resultText(result, declared) : '',
  );
  return listSome(texts, 5, '; ');
}

function applied({ commit, declared, results, holdId }: Deployed): Component {
  const [failures, held, waiting] = [
    resultsOf(results, 'failed'),
    resultsOf(results, 'held'),
    resultsOf(results, 'skipped'),
  ];
  if (failures.length > 0) return failed('Applied', 'ApplyFailed', summary(failures, declared));
  if (held.length > 0)
    return failed(
      'Applied',
      'PruneHeld',
      `${count(held.length, 'delete')} held as ${holdId}: ${summary(held, declared)}`,
    );
  if (waiting.length > 0) return pending('Applied', 'Pruning', summary(waiting, declared));
  return fine('Applied', 'Synced', `applied ${shortCommit(commit.id)}: ${count(declared.objects.size, 'object')}`);
}

export function componentsOf(pass: Pass): Component[] {
  if (pass.outcome === 'unfetched') return [failed('Fetched', 'FetchFailed', pass.message)];
  const commit = shortCommit(pass.commit.id);
  const fetched = fine('Fetched', 'Fetched', `fetched ${commit}`);
  if (pass.outcome === 'deployed') return [fetched, fine('Valid', 'Valid', `${commit} has no errors`), applied(pass)];
  const errors = listSome(pass.findings.filter(isError).map(findingText), 5, '; ');
  return [fetched, failed('Valid', 'InvalidCommit', `${commit} is refused: ${errors}`)];
}

export function syncStatus(sync: GitSync, pass: Pass): StatusReport<GitSync> {
  const { history } = pass.record;
  const deployed = pass.outcome === 'deployed' ? pass : undefined;
  return {
    components: componentsOf(pass),
    fields: {
      observedGeneration: sync.metadata.generation,
      lastHandledRequest: sync.metadata.annotations?.[ANNOTATION.requestedAt],
      appliedRevision: history[0]?.revision,
      attemptedRevision: pass.outcome === 'unfetched' ? sync.status?.attemptedRevision : pass.commit.id,
      counts: deployed && {
        declared: deployed.declared.objects.size,
        failed: resultsOf(deployed.results, 'failed').length,
        held: resultsOf(deployed.results, 'held').length,
      },
      history,
    },
  };
}

/** For a pass that could not even be made. */
export function brokenStatus(sync: GitSync, reason: string, message: string): StatusReport<GitSync> {
  const { conditions, ...fields } = sync.status ?? {};
  const lastHandledRequest = sync.metadata.annotations?.[ANNOTATION.requestedAt];
  return {
    components: [failed('Applied', reason, message)],
    fields: { ...fields, observedGeneration: sync.metadata.generation, lastHandledRequest },
  };
}
