import { printable } from '../base/terminal.ts';
import { count, number } from '../base/text.ts';
import { withCluster } from '../kube/with-cluster.ts';
import { print, printJson, progress } from '../process/output.ts';
import { stopSignal } from '../process/signals.ts';
import type { Transfer } from '../release/management.ts';
import type { TransferProgress } from '../transfer/progress.ts';
import type { TransferRequest } from '../transfer/request.ts';
import { requestTransfer } from '../transfer/request.ts';
import type { GlobalFlags } from './flags.ts';

type Flags = GlobalFlags & Pick<TransferRequest, 'selector' | 'dryRun' | 'approve' | 'timeout'>;

function changeLines({ comparison }: TransferProgress): string[] {
  const { changes = [], total = 0, deletes = 0 } = comparison ?? {};
  const hidden = `and ${number(total - changes.length)} more, with ${count(Math.max(0, deletes - changes.length), 'delete')}`;
  const more = total > changes.length ? [hidden] : [];
  return [...changes, ...more].map((line) => `  ${printable(line)}`);
}

function problemOf(transfer: Transfer, all: TransferProgress[], { dryRun, timeout }: Flags): string {
  const amount = (wanted: TransferProgress['outcome']): number =>
    all.filter(({ outcome }) => outcome === wanted).length;
  const [stopped, failed, working] = [amount('stopped'), amount('failed'), amount('working')];
  const other = transfer === 'takeover' ? 'handback' : 'takeover';
  return [
    stopped > 0 &&
      (dryRun
        ? `${count(stopped, 'Kyma')} would stop`
        : `${count(stopped, 'Kyma')} stopped: run this again with --approve, or call it off with sluice ${other}`),
    failed > 0 && `${count(failed, 'Kyma')} failed`,
    working > 0 &&
      `${count(working, 'Kyma')} got no further within ${timeout}${dryRun ? '' : ', and the request stands'}: is the agent running?`,
  ]
    .filter(Boolean)
    .join('; ');
}

export function command(transfer: Transfer): (flags: Flags, names: string[]) => Promise<number> {
  return async (flags, names) => {
    const onProgress = (name: string, { outcome, message }: TransferProgress): void => {
      if (outcome === 'working') progress(printable(`${name}: ${message}`));
      else progress(printable(`${name}: ${outcome}`));
    };
    const results = await withCluster(flags, (cluster) =>
      requestTransfer(cluster, { ...flags, transfer, names, signal: stopSignal(), onProgress }),
    );
    if (flags.output === 'json') {
      const kymas = Array.from(results, ([name, { outcome, message, comparison }]) => ({
        name,
        outcome,
        message,
        changes: comparison?.changes ?? [],
        total: comparison?.total ?? 0,
      }));
      printJson({ dryRun: flags.dryRun ?? false, kymas });
    } else
      for (const [name, result] of results)
        print([printable(`${name}: ${result.message}`), ...changeLines(result)].join('\n'));
    const problem = problemOf(transfer, [...results.values()], flags);
    if (problem) throw new Error(problem);
    return 0;
  };
}
