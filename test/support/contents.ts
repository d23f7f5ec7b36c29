import { previewChange } from '../../src/checkout/preview.ts';
import { readFolder, scratchFolder } from './files.ts';
import { configMap, release, template } from './objects.ts';

const RBAC = 'rbac.authorization.k8s.io';
const OPERATOR = { kind: 'ServiceAccount', name: 'operator', namespace: 'kyma-system' };

export function role(name, rules) {
  return { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name }, rules };
}

export function binding(name, roleName, subject = OPERATOR) {
  const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name: roleName };
  return { apiVersion: `${RBAC}/v1`, kind: 'ClusterRoleBinding', metadata: { name }, roleRef, subjects: [subject] };
}

export function claim(name, storage = '1Gi', mode = 'ReadWriteOnce') {
  const spec = { accessModes: [mode], resources: { requests: { storage } } };
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name }, spec };
}

export function webhook(failurePolicy) {
  const rules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }];
  const webhooks = [{ name: 'pods.example.com', failurePolicy, rules }];
  return {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: 'guard' },
    webhooks,
  };
}

/** The workload with more in its pod, and this security context on its container. */
export function pod(workload, more, securityContext) {
  const { template } = workload.spec;
  const containers = template.spec.containers.map((container) => ({ ...container, securityContext }));
  return { ...workload, spec: { ...workload.spec, template: { ...template, spec: { ...more, containers } } } };
}

export function moduleFiles(version, objects, spec) {
  return {
    [`keda-${version}.yaml`]: template('keda', version, { link: `repo:keda/${version}.yaml`, spec }),
    [`keda/${version}.yaml`]: [configMap('always'), ...objects],
  };
}

export async function previewFiles(before, after) {
  const revision = async (files) => ({ commit: null, declared: await readFolder(scratchFolder(files)) });
  return previewChange(await revision(before), await revision(after));
}

/** The preview of a promotion between two versions that the repo already has. */
export function upgrade(before, after, { specs = [], fleet } = {}) {
  const files = {
    ...moduleFiles('1.0.0', before, specs[0]),
    ...moduleFiles('1.1.0', after, specs[1]),
    ...(fleet && { 'kymas.yaml': fleet }),
  };
  return previewFiles(
    ...['1.0.0', '1.1.0'].map((regular) => ({ ...files, 'release.yaml': release('keda', { regular }) })),
  );
}
