import { SECRET } from '../api/builtin.ts';
import { KLM_MANAGER, RUNTIME_KYMA } from '../api/lifecycle-manager.ts';
import type { ObjectRef, TypeMeta } from '../api/object.ts';
import { isDeleting, refOf } from '../api/object.ts';
import type { Cluster } from '../kube/cluster.ts';
import { ignoring } from '../kube/errors.ts';

// lifecycle-manager's watcher is a webhook on each runtime, which reports a customer's edits to it.

const { namespace } = RUNTIME_KYMA;
const POLICIES = ['seed-to-watcher', 'watcher-to-apiserver', 'metrics-to-watcher', 'watcher-to-dns'];

/** The webhook goes before its server. */
const ON_RUNTIME: ObjectRef[] = [
  { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration', name: 'skr-webhook' },
  { apiVersion: 'apps/v1', kind: 'Deployment', namespace, name: 'skr-webhook' },
  ...['skr-webhook', 'skr-webhook-metrics'].map((name) => ({ apiVersion: 'v1', kind: 'Service', namespace, name })),
  { ...SECRET, namespace, name: 'skr-webhook-tls' },
  { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', name: 'skr-webhook-priority' },
  ...POLICIES.map((name) => ({
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    namespace,
    name: `kyma-project.io--${name}`,
  })),
];

/** cert-manager or Gardener issues the certificate. Its Secret goes last, or it would be issued again. */
const CERTIFICATES: TypeMeta[] = [
  { apiVersion: 'cert-manager.io/v1', kind: 'Certificate' },
  { apiVersion: 'cert.gardener.cloud/v1alpha1', kind: 'Certificate' },
];
const CERTIFICATE_NAMESPACE = 'istio-system';

/** Resolves to what the agent may not delete on the control plane. */
export async function removeWatcher(controlPlane: Cluster, runtime: Cluster, kyma: string): Promise<ObjectRef[]> {
  for (const ref of ON_RUNTIME) {
    const live = await runtime.getMetadata(ref);
    const isTheirs = live?.metadata.managedFields?.some(({ manager }) => manager === KLM_MANAGER.main);
    if (live && isTheirs && !isDeleting(live)) await runtime.delete(live);
  }
  const served = await Promise.all(CERTIFICATES.map((type) => controlPlane.discovery.find(type)));
  const issuers = CERTIFICATES.filter((_, index) => served[index]);
  const [metadata, left] = [{ namespace: CERTIFICATE_NAMESPACE, name: `${kyma}-webhook-tls` }, [] as ObjectRef[]];
  for (const type of issuers.length > 0 ? [...issuers, SECRET] : []) {
    const object = { ...type, metadata };
    if ((await controlPlane.delete(object).catch(ignoring(403))) === undefined) left.push(refOf(object));
  }
  return left;
}
