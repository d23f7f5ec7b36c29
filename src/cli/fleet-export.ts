import { count } from '../api/text.ts';
import { snapshotText } from '../preview/snapshot.ts';
import { listFleet } from '../sources/fleet.ts';
import type { GlobalFlags } from './flags.ts';
import { print, progress } from './output.ts';
import { withCluster } from './with-cluster.ts';

export async function run(flags: GlobalFlags): Promise<number> {
  const fleet = await withCluster(flags, listFleet);
  print(snapshotText(fleet));
  const { kymas, extensions, gap } = fleet;
  const further = extensions.length > 0 ? ` and ${count(extensions.length, 'Extension')}` : '';
  progress(`Exported ${count(kymas.length, 'Kyma')}${further}${gap ? `; ${gap}` : ''}.`);
  return 0;
}
