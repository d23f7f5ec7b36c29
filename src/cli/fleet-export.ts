import { count } from '../api/text.ts';
import { snapshotText } from '../preview/snapshot.ts';
import { listFleet } from '../sources/fleet.ts';
import type { GlobalFlags } from './flags.ts';
import { print, progress } from './output.ts';
import { withCluster } from './with-cluster.ts';

export async function run(flags: GlobalFlags): Promise<number> {
  const kymas = await withCluster(flags, listFleet);
  print(snapshotText(kymas));
  progress(`Exported ${count(kymas.length, 'Kyma')}.`);
  return 0;
}
