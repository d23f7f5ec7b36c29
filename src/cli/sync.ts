import { describe } from '../api/object.ts';
import { columns } from '../base/terminal.ts';
import { count, messageOf, shortCommit, sortedBy } from '../base/text.ts';
import { resultsOf } from '../deploy/model.ts';
import { withCluster } from '../kube/with-cluster.ts';
import { findingLines } from '../preview/render/text.ts';
import { colors, print, printJson } from '../process/output.ts';
import { stopSignal } from '../process/signals.ts';
import { type SyncOptions, syncOnce } from '../sync/once.ts';
import { commitOf, type Pass } from '../sync/pass.ts';
import { heldCount, resultText, stepsOf } from '../sync/results.ts';
import type { GlobalFlags } from './flags.ts';
import { type SourceFlags, specFrom } from './source-flags.ts';

type Flags = GlobalFlags & SourceFlags & Omit<SyncOptions, 'spec'> & { repo: string };

function whyUnhealthy({ health }: Pass, { wait }: Flags): string | undefined {
  if (health?.state === 'failed') return `it is applied, and has failed: ${health.message}`;
  return health?.state === 'progressing'
    ? `it is applied, and not healthy after ${wait}: ${health.message}`
    : undefined;
}

function problemOf(pass: Pass, flags: Flags): string | undefined {
  const [{ attempt, deployed, obstacle }, { wait }] = [pass, flags];
  if (attempt.outcome !== 'read') return attempt.message;
  if (obstacle) return `${obstacle.message}: to sync all the same, pass --override`;
  const { commit, declared } = attempt.revision;
  if (!deployed) return `${shortCommit(commit.id)} has errors, so nothing was changed`;
  const [[failure], [contested], [waiting]] = [
    resultsOf(deployed.results, 'failed'),
    resultsOf(deployed.results, 'contested'),
    resultsOf(deployed.results, 'waiting', 'skipped'),
  ];
  const held =
    deployed.holdId && `${heldCount(deployed)} held: to go ahead, run this again with --approve ${deployed.holdId}`;
  const unapplied = failure ?? contested;
  if (unapplied)
    return [`${shortCommit(commit.id)} does not apply whole: ${resultText(unapplied, declared)}`, held]
      .filter(Boolean)
      .join('; ');
  const advice = wait
    ? `something still waits after ${wait}`
    : 'something has to wait, so run this again later, or with --wait';
  return held || (waiting && `${advice}: ${resultText(waiting, declared)}`) || whyUnhealthy(pass, flags);
}

function printPass(pass: Pass, flags: Flags): void {
  const { output, dryRun = false } = flags;
  const { attempt, deployed, findings } = pass;
  const results = sortedBy(deployed?.results ?? [], ({ id }) => id);
  if (output === 'json') {
    const error =
      attempt.outcome === 'read' ? [] : [{ severity: 'error', code: 'cannot-run', message: attempt.message }];
    printJson({
      revision: commitOf(pass)?.id ?? null,
      dryRun,
      findings: [...error, ...findings],
      objects: stepsOf(results),
      holdId: deployed?.holdId,
    });
    return;
  }
  const rows = results.map((result) => [
    `${result.action}${dryRun ? ' (dry run)' : ''}`,
    describe(result.ref) + (result.message ? `: ${result.message}` : ''),
  ]);
  for (const line of [...findingLines(findings, colors), ...columns(rows)]) print(line);
  if (!deployed || problemOf(pass, flags)) return;
  const { commit, declared } = deployed.revision;
  print(
    `${shortCommit(commit.id)} ${dryRun ? 'would apply' : 'is applied'}: ${count(declared.objects.size, 'object')}, ${count(results.length, 'change')}.`,
  );
}

export async function run(flags: Flags): Promise<number> {
  const pass = await withCluster(flags, (cluster) =>
    syncOnce(cluster, { ...flags, spec: specFrom(flags.repo, flags) }, stopSignal()),
  ).catch(
    (error: unknown): Pass => ({
      attempt: { outcome: 'unfetched', message: messageOf(error) },
      findings: [],
      isAccepted: false,
      record: { assignments: [], history: [] },
    }),
  );
  printPass(pass, flags);
  const problem = problemOf(pass, flags);
  if (problem) throw new Error(problem);
  return 0;
}
