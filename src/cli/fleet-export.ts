import { count } from '../api/text.ts';
import { Cluster } from '../kube/cluster.ts';
import { ownAccess } from '../kube/kubeconfig.ts';
import { snapshotText } from '../preview/snapshot.ts';
import { listFleet } from '../sources/fleet.ts';
import type { GlobalFlags } from './flags.ts';
import { print, progress } from './output.ts';

export async function run(flags: GlobalFlags): Promise<number> {
  const cluster = new Cluster(ownAccess(flags));
  const kymas = await listFleet(cluster).finally(() => cluster.close());
  print(snapshotText(kymas));
  progress(`Exported ${count(kymas.length, 'Kyma')}.`);
  return 0;
}
