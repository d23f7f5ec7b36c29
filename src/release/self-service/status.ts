import { conditionOf, isRecordCondition } from '../../api/conditions.ts';
import type { Kyma, Manifest, ModuleStatus } from '../../api/generated/types.ts';
import { KLM_ANNOTATION, RUNTIME_KYMA } from '../../api/lifecycle-manager.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Catalogue } from '../catalogue.ts';
import { MANDATORY } from '../channels.ts';
import { CHOICE } from '../choice.ts';
import { moduleNameOf } from '../manifest.ts';
import { manifestSource } from '../source.ts';
import type { Refusal } from './request.ts';

type KymaStatus = NonNullable<Kyma['status']>;

/** Adds what Kyma's own tools read from a module's status: its component, and its default resource. */
function withReferences(status: ModuleStatus, manifest: Manifest | undefined, catalogue: Catalogue): ModuleStatus {
  if (!manifest || status.state === 'Unmanaged') return status;
  const {
    component = catalogue.release(status.name)?.spec?.ocmComponentName,
    template = '',
    labelAs,
  } = manifestSource(manifest);
  const { apiVersion, kind, metadata } = (manifest.spec?.resource ?? {}) as Partial<KubeObject>;
  const isClusterScoped = catalogue.template(template)?.metadata.annotations?.[KLM_ANNOTATION.clusterScoped] === 'true';
  const namespace = isClusterScoped ? undefined : metadata?.namespace || RUNTIME_KYMA.namespace;
  const hasResource = kind && manifest.spec?.customResourcePolicy !== 'Ignore';
  return {
    ...status,
    fqdn: component,
    ocmComponentName: component,
    resource: hasResource ? { apiVersion, kind, metadata: { name: metadata?.name || labelAs, namespace } } : undefined,
  };
}

function withRefusals(modules: ModuleStatus[], refusals: Refusal[]): ModuleStatus[] {
  const byName = new Map(modules.map((module) => [module.name, module]));
  for (const { module: name, message } of refusals)
    if (name) byName.set(name, { name, state: 'Error', maintenance: false, ...byName.get(name), message });
  return [...byName.values()];
}

/** The control plane's status, as the customer gets it. As with lifecycle-manager, it lists no mandatory module. */
export function runtimeStatus(
  kyma: Kyma,
  manifests: Manifest[],
  catalogue: Catalogue,
  refusals: Refusal[],
): KymaStatus {
  const { state = 'Processing', activeChannel, conditions = [], modules = [] } = kyma.status ?? {};
  const shown = modules
    .filter(({ channel }) => channel !== MANDATORY)
    .map(({ manifest: _, template, ...module }) => ({
      ...withReferences(
        module,
        manifests.find((manifest) => moduleNameOf(manifest) === module.name),
        catalogue,
      ),
      // Such a message tells of a version that a Rollout holds back, which the catalogue hides.
      message: module.state === 'Ready' && !module.maintenance ? undefined : module.message,
      template: template && { ...template, metadata: { ...template.metadata, namespace: RUNTIME_KYMA.namespace } },
    }));
  const isRefused = conditionOf(kyma, CHOICE)?.status === 'False';
  return {
    state: isRefused && state === 'Ready' ? 'Warning' : state,
    activeChannel,
    // The generations are those of the control plane's Kyma, and would mislead here.
    conditions: conditions
      .filter((one) => !isRecordCondition(one))
      .map(({ observedGeneration: _, ...condition }) => condition),
    modules: withRefusals(shown, refusals),
  };
}
