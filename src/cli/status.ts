import { readPicture } from '../sources/picture.ts';
import { overviewOf } from '../status/overview.ts';
import { overviewText } from '../status/overview-text.ts';
import type { GlobalFlags } from './flags.ts';
import { colors, print, printJson } from './output.ts';
import { withCluster } from './with-cluster.ts';

export async function run(flags: GlobalFlags): Promise<number> {
  // Taken before the reads, or a slow list of Kymas would make a Lease that was read early look expired.
  const now = Date.now();
  const overview = overviewOf(await withCluster(flags, (cluster) => readPicture(cluster, flags.namespace)), now);
  if (flags.output === 'json') printJson(overview);
  else print(overviewText(overview, colors));
  return 0;
}
