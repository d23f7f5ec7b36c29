import { count } from '../base/text.ts';
import type { InstallationQuery } from '../explain/installations.ts';
import { listingLines } from '../explain/installations-text.ts';
import { listFleet } from '../fleet/export.ts';
import { listInstallations } from '../fleet/installations.ts';
import { withCluster } from '../kube/with-cluster.ts';
import { exportText } from '../preview/fleet-export.ts';
import { print, printJson, progress } from '../process/output.ts';
import type { GlobalFlags } from './flags.ts';

export async function listFleetCommand(
  flags: GlobalFlags & InstallationQuery & { selector?: string },
): Promise<number> {
  const { namespace, selector } = flags;
  const listing = await withCluster(flags, (cluster) => listInstallations(cluster, flags));
  // An empty answer from a mistyped namespace would read as an all-clear.
  if (listing.kymas === 0)
    throw new Error(`there is no Kyma ${selector ? `with ${selector} ` : ''}in namespace ${namespace}`);
  if (flags.output === 'json') printJson(listing);
  else print(listingLines(listing, flags.module).join('\n'));
  return 0;
}

export async function exportFleetCommand(flags: GlobalFlags): Promise<number> {
  const fleet = await withCluster(flags, listFleet);
  print(exportText(fleet));
  const { kymas, extensions, omission } = fleet;
  const further = extensions.length > 0 ? ` and ${count(extensions.length, 'Extension')}` : '';
  progress(`Exported ${count(kymas.length, 'Kyma')}${further}${omission ? `; ${omission}` : ''}.`);
  return 0;
}
