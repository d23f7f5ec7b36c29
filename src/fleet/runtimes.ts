import { SECRET, type Secret } from '../api/builtin.ts';
import { ConditionError } from '../api/conditions.ts';
import type { Manifest } from '../api/generated/types.ts';
import { LABEL, MODULE_NAMESPACE } from '../api/names.ts';
import { keyOf } from '../api/object.ts';
import { listSome } from '../base/text.ts';
import type { Cluster } from '../kube/cluster.ts';
import { type Context, startCache } from '../kube/context.ts';
import { UnreachableError } from '../kube/errors.ts';
import type { Reflector } from '../kube/reflector.ts';
import { DEFAULT_HOSTS } from '../net/hosts.ts';
import { kymaNameOf } from '../release/manifest.ts';
import type { ClientLimits } from './clients.ts';
import { RemoteClusters, revisionOf } from './clients.ts';
import { type Probes, probe } from './probes.ts';

export interface Runtime {
  cluster: Cluster;
  /** Where the inventories of its modules are. */
  recordsNamespace: string;
}

const KUBECONFIG_KEY = 'config';

function probeRuntime({ cluster, recordsNamespace }: Runtime): Promise<void> {
  return probe(cluster, recordsNamespace);
}

export function kymaOfSecret({ metadata }: Secret): string {
  return metadata.labels?.[LABEL.kymaName] ?? '';
}

/** The metadata of the Secrets that hold the runtimes' kubeconfigs, indexed by Kyma. */
export function watchRuntimeSecrets(context: Context): Reflector<Secret> {
  return startCache(context, SECRET, {
    scope: { namespace: context.namespace, labelSelector: LABEL.kymaName, metadataOnly: true },
    indexTerms: (secret) => [kymaOfSecret(secret)],
    trim: ({ metadata: { name, namespace, uid, resourceVersion, labels } }) => ({
      ...SECRET,
      metadata: { name, namespace, uid, resourceVersion, labels },
    }),
  });
}

/** Clients for the runtimes, by Kyma. A kubeconfig is read only when its client is needed. */
export class Runtimes {
  private readonly clients: RemoteClusters;

  constructor(
    private readonly context: Context,
    readonly secrets: Reflector<Secret>,
    limits?: ClientLimits,
  ) {
    this.clients = new RemoteClusters(context, DEFAULT_HOSTS, limits);
    secrets.store.onChange((before, after) => {
      if (before && revisionOf(before) !== (after && revisionOf(after))) this.clients.close(before, KUBECONFIG_KEY);
    });
  }

  /** Changes whenever the runtime gets other credentials. */
  accessOf(kyma: string): string {
    return this.secrets.store.find(kyma).map(revisionOf).join();
  }

  async clientOf(kyma: string): Promise<Cluster> {
    return (await this.clients.of(this.secretOf(kyma), KUBECONFIG_KEY)).cluster;
  }

  /** Undefined while the runtime's probe is pending. The Manifest is queued again when the probe ends. */
  async of(manifest: Manifest, probes: Probes, firstRead = probeRuntime): Promise<Runtime | undefined> {
    if (manifest.spec?.remote === false)
      return { cluster: this.context.cluster, recordsNamespace: this.context.namespace };
    const kyma = kymaNameOf(manifest);
    const access = revisionOf(this.secretOf(kyma));
    const runtime = async (): Promise<Runtime> => ({
      cluster: await this.clientOf(kyma),
      recordsNamespace: MODULE_NAMESPACE,
    });
    const ask = async (): Promise<void> => firstRead(await runtime());
    const hasAnswered = await probes.hasAnswered(keyOf(manifest), access, ask);
    // If the Secret changed meanwhile, the Manifest is already queued again, and the old client must stay closed.
    if (!hasAnswered || this.accessOf(kyma) !== access) return undefined;
    return runtime();
  }

  /** Whether the runtime's Secret is gone. It asks the server, since the answer decides whether an uninstall is skipped. */
  async isGone(kyma: string): Promise<boolean> {
    const { cluster, namespace } = this.context;
    if (this.secrets.store.find(kyma).length > 0) return false;
    const labelSelector = `${LABEL.kymaName}=${kyma}`;
    return (await cluster.list(SECRET, { namespace, labelSelector, metadataOnly: true })).length === 0;
  }

  private secretOf(kyma: string): Secret {
    const [label, secrets] = [`${LABEL.kymaName}=${kyma}`, this.secrets.store.find(kyma)];
    const [secret] = secrets;
    if (!secret)
      throw new ConditionError(
        'NoKubeconfig',
        `there is no Secret labelled ${label}: create one, with the runtime's kubeconfig under the key config`,
      );
    if (secrets.length > 1)
      throw new ConditionError(
        'BadKubeconfig',
        `Secrets ${listSome(secrets.map(({ metadata }) => metadata.name).sort())} are all labelled ${label}: keep one`,
      );
    return secret;
  }
}

/** The reason of a condition, for whatever has stopped a pass on a runtime. */
export function runtimeReason(error: unknown): string {
  if (error instanceof ConditionError) return error.reason;
  return error instanceof UnreachableError ? 'RuntimeUnreachable' : 'RuntimeError';
}

/** A Kyma that is being deleted waits this long for a silent runtime. Its cluster is usually deleted along with it. */
export const LET_GO_AFTER_MS = 60 * 60_000;
