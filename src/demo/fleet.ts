import type { V1Deployment } from '@kubernetes/client-node';
import { conditionOf, currentReady } from '../api/conditions.ts';
import type { Extension, GitSync, Kyma, Rollout } from '../api/generated/types.ts';
import { EXTENSION, GIT_SYNC, KYMA, ROLLOUT } from '../api/kinds.ts';
import type { KubeObject } from '../api/object.ts';
import { sleep, systemClock } from '../base/clock.ts';
import { silentLog } from '../base/log.ts';
import { columns } from '../base/terminal.ts';
import { sortedBy } from '../base/text.ts';
import { reportedModules } from '../explain/modules.ts';
import { versionText } from '../explain/phrases.ts';
import { startCache } from '../kube/context.ts';
import type { Reflector } from '../kube/reflector.ts';
import { colors } from '../process/output.ts';
import type { Stage } from './stage.ts';

type Deployment = KubeObject & Pick<V1Deployment, 'spec'>;

const PATIENCE_MS = 60_000;

/** The demo's own view of the cluster, apart from the agent's. */
export class FleetView {
  readonly kymas: Reflector<Kyma>;
  readonly rollouts: Reflector<Rollout>;
  readonly extensions: Reflector<Extension>;
  readonly syncs: Reflector<GitSync>;

  constructor(
    private readonly stage: Stage,
    private readonly signal: AbortSignal,
  ) {
    const { controlPlane, namespace } = stage;
    const context = { cluster: controlPlane.cluster, namespace, clock: systemClock, log: silentLog, signal };
    this.kymas = startCache(context, KYMA);
    this.rollouts = startCache(context, ROLLOUT);
    this.extensions = startCache(context, EXTENSION);
    this.syncs = startCache(context, GIT_SYNC);
  }

  async until(isDone: () => boolean | Promise<boolean>): Promise<void> {
    const deadline = Date.now() + PATIENCE_MS;
    while (!(await isDone())) {
      const failure = [...this.syncs.store.all(), ...this.kymas.store.all(), ...this.extensions.store.all()]
        .map((object) => conditionOf(object, 'Ready'))
        .find((ready) => ready?.status !== 'True');
      if (Date.now() > deadline)
        throw new Error(`the fleet did not settle: ${failure?.message ?? 'the agent did not answer'}`);
      await sleep(systemClock, 50, this.signal);
      this.signal.throwIfAborted();
    }
  }

  /** Waits until a commit is applied, and every Kyma is Ready and satisfies `isDone`. */
  settled(commit: string, isDone: (kyma: Kyma) => boolean = () => true): Promise<void> {
    return this.until(() => {
      const kymas = this.kymas.store.all();
      const isSynced =
        this.syncs.store.all()[0]?.status?.appliedRevision === commit && kymas.length === this.stage.runtimes.size;
      return isSynced && kymas.every((kyma) => currentReady(kyma)?.status === 'True' && isDone(kyma));
    });
  }

  /** One row for each Kyma. The image is read from the runtime cluster itself. */
  async table(module: string, extra?: { heading: string; cell(kyma: Kyma): string }): Promise<string[]> {
    const rows = sortedBy(this.kymas.store.all(), ({ metadata }) => metadata.name).map(async (kyma) => {
      const status = reportedModules(kyma).find(({ name }) => name === module);
      const ref = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'kyma-system', name: `${module}-manager` };
      const deployment = await this.stage.runtimes.get(kyma.metadata.name)?.cluster.get<Deployment>(ref);
      const image = deployment?.spec?.template.spec?.containers[0]?.image?.split('/').at(-1);
      return [
        kyma.metadata.name,
        status?.channel ?? 'pinned',
        status ? versionText(status) : '',
        status?.state ?? '',
        image ?? '',
        extra?.cell(kyma) ?? '',
      ];
    });
    const heading = ['KYMA', 'FOLLOWS', module.toUpperCase(), 'STATE', 'IMAGE ON ITS RUNTIME', extra?.heading ?? ''];
    return columns([heading, ...(await Promise.all(rows))], (cell, _, row) => (row === 0 ? colors.dim(cell) : cell));
  }
}
