import { EXTENSION, KYMA } from '../api/kinds.ts';
import { historyLines } from '../explain/history-text.ts';
import { moveLines } from '../explain/moves-text.ts';
import { readHistory } from '../extensions/runs.ts';
import { withCluster } from '../kube/with-cluster.ts';
import { print, printJson } from '../process/output.ts';
import { isOurs } from '../release/management.ts';
import { movesOf } from '../release/moves.ts';
import type { GlobalFlags } from './flags.ts';

import { throwMissing } from './missing.ts';

async function printMoves(flags: GlobalFlags, name: string): Promise<void> {
  const { namespace } = flags;
  const found = await withCluster(flags, (cluster) => cluster.get({ ...KYMA, namespace, name }));
  const kyma = found ?? throwMissing(KYMA, namespace, name);
  const moves = movesOf(kyma);
  const why = isOurs(kyma) ? '' : ': Sluice does not manage this Kyma';
  if (flags.output === 'json') printJson(moves);
  else print(moves.length > 0 ? moveLines(moves).join('\n') : `No move is on record${why}.`);
}

async function printPlans(flags: GlobalFlags, name: string): Promise<void> {
  const { namespace } = flags;
  const history = await withCluster(flags, async (cluster) => {
    if (await cluster.getMetadata({ ...EXTENSION, namespace, name })) return readHistory(cluster, namespace, name);
    return throwMissing(EXTENSION, namespace, name);
  });
  if (flags.output === 'json')
    printJson(
      history.map(({ metadata, spec, status }) => ({
        name: metadata.name,
        started: metadata.creationTimestamp,
        ...spec,
        ...status,
      })),
    );
  else print(history.length > 0 ? historyLines(history).join('\n') : 'No plan has run yet.');
}

export async function historyCommand(flags: GlobalFlags, target: string): Promise<number> {
  const [, kind = 'extension', name] = /^(?:(kyma|extension)s?\/)?([^/]+)$/i.exec(target.trim()) ?? [];
  if (!name) throw new Error(`"${target}" has no history: write kyma/NAME or extension/NAME`);
  await (kind.toLowerCase() === 'kyma' ? printMoves : printPlans)(flags, name);
  return 0;
}
