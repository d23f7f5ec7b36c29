import { expect } from 'vitest';
import { STUCK_LABEL } from '../../src/sandbox/workloads.ts';
import { deployment } from './objects.ts';

const RBAC = 'rbac.authorization.k8s.io';

export function annotated(object, annotations) {
  return { ...object, metadata: { ...object.metadata, annotations } };
}

export function withSpec(object, spec) {
  return { ...object, spec: { ...object.spec, ...spec } };
}

/** It neither finishes nor becomes ready until `complete` or `fail`. */
export function stuck(object) {
  return { ...object, metadata: { ...object.metadata, labels: { [STUCK_LABEL]: 'true' } } };
}

export function job(name, image = 'tool:1', spec = {}) {
  const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image }] } };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata: { name }, spec: { template, ...spec } };
}

export function helmHook(name, events, more = {}) {
  return annotated(job(name), { 'helm.sh/hook': events, ...more });
}

export function argoHook(name, events, more = {}) {
  return annotated(job(name), { 'argocd.argoproj.io/hook': events, ...more });
}

export function claim(name, size = '1Gi') {
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: size } } };
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name }, spec };
}

export function statefulSet(name, spec) {
  return { ...withSpec(deployment(name, 'db:1'), spec), kind: 'StatefulSet' };
}

export function service(name, port, spec = {}) {
  const ports = [{ name: 'http', port: 80, ...port }];
  return { apiVersion: 'v1', kind: 'Service', metadata: { name }, spec: { ports, ...spec } };
}

export function secret(name, stringData) {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData };
}

export function account(name) {
  return { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } };
}

export function binding(kind, name, role, account, namespace) {
  const subjects = [{ kind: 'ServiceAccount', name: account, namespace }];
  return { apiVersion: `${RBAC}/v1`, kind, metadata: { name }, roleRef: { apiGroup: RBAC, ...role }, subjects };
}

export function autoscaler(name, minReplicas) {
  const spec = { minReplicas, maxReplicas: 9, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name } };
  return { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', metadata: { name }, spec };
}

/** Asks a webhook at this URL about each ConfigMap of one namespace that has the label `guarded`. */
export function admissionWebhook({ namespace, group }, clientConfig, more = {}) {
  const webhook = {
    name: `guard.${group}`,
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig,
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    objectSelector: { matchExpressions: [{ key: 'guarded', operator: 'Exists' }] },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['configmaps'] }],
    ...more,
  };
  const type = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
  return { ...type, metadata: { name: namespace }, webhooks: [webhook] };
}

export function exists(world, object) {
  return expect.poll(() => world.uid(object)).toBeDefined();
}

export function gone(world, object) {
  return expect.poll(() => world.uid(object)).toBeUndefined();
}

/** The names of those of these objects that exist and are not being deleted. */
export async function present(world, objects) {
  const found = await Promise.all(objects.map((object) => world.get(object)));
  return found.flatMap((object) => (object && !object.metadata.deletionTimestamp ? object.metadata.name : []));
}

async function end(world, object, status) {
  await exists(world, object);
  const now = new Date().toISOString();
  const times = { startTime: now, completionTime: status.succeeded && now };
  await world.patch(object, { status: { ...times, ...status } }, 'status');
}

function conditions(...types) {
  return types.map((type) => ({ type, status: 'True', reason: 'Test', message: 'the test says so' }));
}

export function complete(world, job) {
  return end(world, job, { succeeded: 1, conditions: conditions('SuccessCriteriaMet', 'Complete') });
}

export function fail(world, job) {
  return end(world, job, { failed: 1, conditions: conditions('FailureTarget', 'Failed') });
}

/** A list that gains the name of each object of this kind as it is created in the namespace. */
export async function creations(world, { apiVersion, kind }) {
  const [names, seen, reflector] = [[], new Set(), world.watch({ apiVersion, kind })];
  reflector.store.onChange((_, object) => {
    if (!object || seen.has(object.metadata.uid)) return;
    seen.add(object.metadata.uid);
    names.push(object.metadata.name);
  });
  await reflector.synced;
  return names;
}

/** Makes one live object a dependent of another, as an operator does. */
export async function makeOwner(world, owner, dependent) {
  const { apiVersion, kind, metadata } = await world.get(owner);
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }];
  await world.cluster.patch(world.ref(dependent), { metadata: { ownerReferences } }, undefined, 'operator');
}

export function plainJob(name, { annotations, isStuck = false, args, ...spec } = {}) {
  const made = annotated(job(name, 'tool:1', spec), annotations);
  made.spec.template.spec.containers[0].args = args;
  return isStuck ? stuck(made) : made;
}

/** Its UID and the kind of its owner, or nothing once its delete has been sent, which a claim's finalizer would hide. */
export async function standing(world, object) {
  const { uid, annotations, deletionTimestamp } = (await world.get(object))?.metadata ?? {};
  return uid && !deletionTimestamp ? { uid, owner: annotations?.['sluice.dev/owner']?.split('/')[0] } : undefined;
}

export async function eventMessages(world, reason) {
  const events = await world.list({ apiVersion: 'v1', kind: 'Event' });
  return events.filter((event) => event.reason === reason).map(({ message }) => message);
}
