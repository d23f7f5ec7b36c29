import { describe } from '../api/object.ts';
import { count, shortCommit, sortedBy } from '../api/text.ts';
import { resultText } from '../controllers/sync/status.ts';
import { type Pass, Syncer } from '../controllers/sync/syncer.ts';
import { resultsOf } from '../deploy/model.ts';
import { ensureNamespace } from '../deploy/namespaces.ts';
import { installOwnCrds } from '../deploy/own-crds.ts';
import { systemClock } from '../kube/clock.ts';
import { Cluster } from '../kube/cluster.ts';
import { ownAccess } from '../kube/kubeconfig.ts';
import { findingLines } from '../preview/render/text.ts';
import { columns } from '../preview/terminal.ts';
import { parseRef } from '../sources/git/source.ts';
import type { GlobalFlags } from './flags.ts';
import { colors, print, printJson } from './output.ts';
import { stopSignal } from './signals.ts';

interface Flags extends GlobalFlags {
  repo: string;
  ref?: string;
  path?: string;
  name: string;
  approve?: string;
}

type Fetched = Exclude<Pass, { outcome: 'unfetched' }>;

function problemOf(pass: Fetched): string | undefined {
  const commit = shortCommit(pass.commit.id);
  if (pass.outcome === 'refused') return `${commit} has errors, so nothing was changed`;
  const [failure] = resultsOf(pass.results, 'failed');
  if (failure) return `${commit} is not applied whole: ${resultText(failure, pass.declared)}`;
  const held = resultsOf(pass.results, 'held').length;
  if (held > 0) return `${count(held, 'delete')} held: to go ahead, run this again with --approve ${pass.holdId}`;
  const [waiting] = resultsOf(pass.results, 'skipped');
  return waiting && `a delete has to wait, so run this again later: ${resultText(waiting, pass.declared)}`;
}

function printPass(pass: Fetched, flags: Flags): void {
  const deployed = pass.outcome === 'deployed' ? pass : undefined;
  const results = sortedBy(deployed?.results ?? [], ({ id }) => id);
  if (flags.output === 'json') {
    const objects = results.map(({ id, ref, ...result }) => ({ ...result, ...ref }));
    printJson({ revision: pass.commit.id, findings: pass.findings, objects, holdId: deployed?.holdId });
    return;
  }
  const rows = results.map((result) => [
    result.action,
    'message' in result ? `${describe(result.ref)}: ${result.message}` : describe(result.ref),
  ]);
  for (const line of [...findingLines(pass.findings, colors), ...columns(rows)]) print(line);
  if (deployed && !problemOf(pass))
    print(
      `${shortCommit(pass.commit.id)} is applied: ${count(deployed.declared.objects.size, 'object')}, ${count(results.length, 'change')}.`,
    );
}

export async function run(flags: Flags): Promise<number> {
  const { namespace, name, repo: url, path, approve: approved } = flags;
  const cluster = new Cluster(ownAccess(flags));
  const syncer = new Syncer({ cluster, namespace, clock: systemClock }, name);
  const signal = stopSignal();
  signal.addEventListener('abort', () => cluster.close());
  try {
    await Promise.all([installOwnCrds(cluster), ensureNamespace(cluster, namespace)]);
    const pass = await syncer.pass({ url, ref: parseRef(flags.ref), path }, { signal, approved });
    if (pass.outcome === 'unfetched') throw new Error(pass.message);
    printPass(pass, flags);
    const problem = problemOf(pass);
    if (problem) throw new Error(problem);
    return 0;
  } finally {
    cluster.close();
    await syncer.close();
  }
}
