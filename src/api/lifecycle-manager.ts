// lifecycle-manager's own names, as of its commit c5b83f1. KLM is what its authors call it.

const OP = 'operator.kyma-project.io';

export const KLM = {
  name: 'lifecycle-manager',
  kymaFinalizer: `${OP}/Kyma`,
  releaseFinalizer: `${OP}/mandatory-module`,
  manifestFinalizers: ['declarative.kyma-project.io/finalizer', 'label-removal-finalizer'],
  /** On a Manifest with a managed default resource. */
  resourceFinalizer: 'resource.kyma-project.io/finalizer',
  /** Where it puts a module's objects that name no namespace. */
  defaultNamespace: 'default',
} as const;

/** Its field managers. */
export const KLM_MANAGER = {
  main: KLM.name,
  modules: 'declarative.kyma-project.io/applier',
  catalogue: 'catalog-sync',
  context: 'kyma-sync-context',
} as const;

export const KLM_ANNOTATION = {
  ownedBy: `deprecated-${OP}/owned-by`,
  disclaimer: `${OP}/managed-by-reconciler-disclaimer`,
  component: `${OP}/ocm-component-name`,
  fqdn: `${OP}/fqdn`,
  clusterScoped: `${OP}/is-cluster-scoped`,
  syncedLayer: 'sync-oci-ref',
  domain: 'skr-domain',
} as const;

export const KLM_LABEL = {
  watchedBy: `${OP}/watched-by`,
  component: 'app.kubernetes.io/component',
  instance: 'kyma-project.io/instance-id',
} as const;

/** On all that it puts on a runtime. Kyma's tools tell the platform's objects from the customer's by it. */
export const MANAGED_BY_KYMA = { [`${OP}/managed-by`]: 'kyma' };

/** The Kyma that the customer edits, whatever the control plane's is called. */
export const RUNTIME_KYMA = { namespace: 'kyma-system', name: 'default' } as const;

/** 32-bit FNV-1, as in Go's `hash/fnv`. */
function fnv1(text: string): number {
  return Buffer.from(text).reduce((hash, byte) => (Math.imul(hash, 16_777_619) ^ byte) >>> 0, 2_166_136_261);
}

/** The name that lifecycle-manager gives a module's Manifest. */
export function klmManifestName(kyma: string, module: string, component = module): string {
  const name = `${kyma}-${component.split('/').at(-1)}-${fnv1(component + module)}`;
  return name.length < 63 ? name : name.slice(0, 62).replace(/-+$/, '');
}
