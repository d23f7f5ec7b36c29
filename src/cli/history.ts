import type { PlanExecution } from '../api/generated/types.ts';
import { EXTENSION } from '../api/kinds.ts';
import { cut } from '../api/text.ts';
import { changedParameters, type History, isSameGoal } from '../catalog/plans.ts';
import { readHistory } from '../controllers/extension/runs.ts';
import { columns, printable } from '../preview/terminal.ts';
import type { GlobalFlags } from './flags.ts';
import { print, printJson } from './output.ts';
import { withCluster } from './with-cluster.ts';

/** The parameters that the edit behind this run changed. */
function changes(history: History, { spec }: PlanExecution): string {
  const before = history.findLast((other) => other.spec.sequence < spec.sequence && !isSameGoal(other.spec, spec));
  return changedParameters(before?.spec ?? { ...spec, parameters: {} }, spec)
    .map((name) => (name in spec.parameters ? `${name}=${cut(spec.parameters[name] ?? '', 30)}` : `${name} removed`))
    .join(', ');
}

export function historyLines(history: History): string[] {
  const rows = history.map((execution) => {
    const { metadata, spec, status: { phase = 'Running', message = '' } = {} } = execution;
    const remarks = [changes(history, execution), phase === 'Succeeded' ? '' : message].filter(Boolean).join(': ');
    return [String(spec.sequence), metadata.creationTimestamp ?? '', spec.plan, spec.bundle.version, phase, remarks];
  });
  return columns([['RUN', 'STARTED', 'PLAN', 'VERSION', 'PHASE', 'DETAILS'], ...rows.map((row) => row.map(printable))]);
}

export async function run(flags: GlobalFlags, typed: string): Promise<number> {
  const { namespace } = flags;
  const name = typed.replace(/^extensions?\//i, '');
  const history = await withCluster(flags, async (cluster) => {
    if (await cluster.getMetadata({ ...EXTENSION, namespace, name })) return readHistory(cluster, namespace, name);
    throw new Error(`there is no Extension ${name} in namespace ${namespace}: name another with --namespace`);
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
  return 0;
}
