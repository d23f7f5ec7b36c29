import { expect } from 'vitest';
import { conditionOf, currentReady } from '../../src/api/conditions.ts';
import { APP, EXTENSION, PLAN_EXECUTION } from '../../src/api/kinds.ts';
import { embedding, extension, packageDocuments } from './catalog-files.ts';
import { yaml } from './objects.ts';

/** An Extension that is named after its package. */
export function extensionOf(name, wish, spec) {
  return extension(name, { name, ...wish }, spec);
}

/** `bundles` maps each version to its image, or to its objects. */
export function packageFile(name, bundles) {
  const fieldsOf = (version) =>
    Array.isArray(bundles[version]) ? embedding(...bundles[version]) : { image: bundles[version] };
  return yaml(...packageDocuments(Object.keys(bundles), fieldsOf, name));
}

export function job(name, plan, args = [], labels = {}) {
  const containers = [{ name: 'job', image: 'example.com/job:1', args }];
  const metadata = { name, labels, annotations: { 'sluice.dev/plan': plan } };
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata,
    spec: { template: { spec: { restartPolicy: 'Never', containers } } },
  };
}

export function parameters(...declared) {
  return { apiVersion: 'sluice.dev/v1alpha1', kind: 'Parameters', parameters: declared };
}

/** What a test reads of the Extensions in one world. */
export class Extensions {
  constructor(world) {
    this.world = world;
  }

  /** Makes the account `installer` a cluster admin. */
  static async in(world) {
    const rbac = 'rbac.authorization.k8s.io';
    await world.cluster.apply({
      apiVersion: `${rbac}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: `${world.namespace}-installer` },
      roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'ServiceAccount', name: 'installer', namespace: world.namespace }],
    });
    return new Extensions(world);
  }

  get(name) {
    return this.world.get({ ...EXTENSION, metadata: { name } });
  }

  app(name) {
    return this.world.get({ ...APP, metadata: { name } });
  }

  edit(name, patch) {
    return this.world.patch({ ...EXTENSION, metadata: { name } }, patch);
  }

  async view(name) {
    const found = await this.get(name);
    const { status: ready, reason, message } = currentReady(found) ?? {};
    const [installed, resolved] = [found.status?.installedBundle?.version, found.status?.resolvedBundle?.version];
    const of = (type) => conditionOf(found, type)?.status;
    return { ready, reason, message, installed, resolved, Installed: of('Installed'), Progressing: of('Progressing') };
  }

  async becomes(name, expected) {
    await expect.poll(() => this.view(name)).toMatchObject(expected);
  }

  async runs(name) {
    const runs = await this.world.list(PLAN_EXECUTION, `sluice.dev/extension=${name}`);
    return runs
      .sort((a, b) => a.spec.sequence - b.spec.sequence)
      .map(({ spec, status }) => `${spec.plan} ${spec.bundle.version} ${status?.phase}`);
  }

  /** The arguments of every Job of an Extension's plans. */
  async jobs(name) {
    const jobs = await this.world.list({ apiVersion: 'batch/v1', kind: 'Job' }, `sluice.dev/extension=${name}`);
    return jobs.map(({ spec }) => spec.template.spec.containers[0].args.join(' ')).sort();
  }
}
