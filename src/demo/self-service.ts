import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { conditionOf } from '../api/conditions.ts';
import type { Kyma } from '../api/generated/types.ts';
import { KYMA, RELEASE } from '../api/kinds.ts';
import { RUNTIME_KYMA } from '../api/lifecycle-manager.ts';
import { LABEL } from '../api/names.ts';
import { columns } from '../base/terminal.ts';
import { reportedModules } from '../explain/modules.ts';
import type { Cluster, JsonPatch } from '../kube/cluster.ts';
import { colors } from '../process/output.ts';
import { assignmentsOf } from '../release/channels.ts';
import { CHOICE } from '../release/choice.ts';
import type { FleetView } from './fleet.ts';
import { commitAll, LANDSCAPE, type Stage } from './stage.ts';
import { heading, indented } from './story.ts';

const [CUSTOMER, MODULE] = ['shop-us', 'telemetry'];

async function catalogueOn(runtime: Cluster): Promise<string[]> {
  const releases = await runtime.list(RELEASE, { namespace: RUNTIME_KYMA.namespace });
  const rows = assignmentsOf(releases, []).map(({ module, channel, version }) => [module, channel, version]);
  return columns([['MODULE', 'CHANNEL', 'VERSION'], ...rows], (cell, _, row) => (row === 0 ? colors.dim(cell) : cell));
}

export async function tellOfSelfService({ checkout, runtimes }: Stage, fleet: FleetView): Promise<void> {
  const runtime = runtimes.get(CUSTOMER)?.cluster;
  if (!runtime) throw new Error(`the example has no Kyma ${CUSTOMER}`);
  heading(`10. A commit lets the customer of ${CUSTOMER} choose, and their own cluster gets the catalogue`);
  const file = join(checkout, LANDSCAPE, 'kymas.yaml');
  const labels = `  name: ${CUSTOMER}\n  labels:\n`;
  await writeFile(file, (await readFile(file, 'utf8')).replace(labels, `${labels}    ${LABEL.selfService}: "true"\n`));
  const commit = await commitAll(checkout, `${CUSTOMER}: turn on self-service`);
  await fleet.settled(
    commit,
    (kyma) => kyma.metadata.name !== CUSTOMER || conditionOf(kyma, CHOICE)?.status === 'True',
  );
  await fleet.until(async () => (await catalogueOn(runtime)).some((row) => row.startsWith(MODULE)));
  indented(await catalogueOn(runtime));

  heading(`11. They enable ${MODULE} there, with no access to Git or to the control plane`);
  const patch: JsonPatch = [{ op: 'add', path: '/spec/modules/-', value: { name: MODULE } }];
  indented([colors.dim(`$ kubectl -n kyma-system patch kyma default --type json -p '${JSON.stringify(patch)}'`)]);
  await runtime.patch({ ...KYMA, ...RUNTIME_KYMA }, patch, undefined, 'kubectl-patch');
  const hasIt = (kyma: Kyma): boolean =>
    reportedModules(kyma).some(({ name, state }) => name === MODULE && state === 'Ready');
  await fleet.settled(commit, (kyma) => kyma.metadata.name !== CUSTOMER || hasIt(kyma));
  indented(await fleet.table(MODULE));
}
