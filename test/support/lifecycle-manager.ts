import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject } from 'vitest';
import { parse } from 'yaml';
import { KYMA } from '../../src/api/kinds.ts';
import { klmManifestName } from '../../src/api/lifecycle-manager.ts';
import { awaitEstablished } from '../../src/deploy/crds.ts';
import { connect } from '../../src/sandbox/api-server.ts';
import { Sandbox } from '../../src/sandbox/sandbox.ts';
import { standInForWorkloads } from '../../src/sandbox/workloads.ts';
import { LEAN_SERVER } from './lean-server.ts';
import { needShared } from './needs.ts';
import { configMap, deployment, kyma, release, template, yaml } from './objects.ts';
import { Registry, tarOf } from './registry.ts';
import { proxiedRuntime } from './runtimes.ts';
import { World } from './world.ts';

// What lifecycle-manager leaves behind is spelled out here, apart from src/, as far as a transfer reads it.

export const OP = 'operator.kyma-project.io';
export const APPLIER = 'declarative.kyma-project.io/applier';
export const SKIP = `${OP}/skip-reconciliation`;
export const RUNTIME_KYMA = { ...KYMA, metadata: { name: 'default' } };

/** A control plane and a runtime server that have upstream's CRDs, started for the first test that asks. */
export class UpstreamClusters {
  #stop = new AbortController();

  get(context) {
    const folder = needShared(context, 'upstream/kyma-crds');
    this.started ??= this.#start(readdirSync(folder).map((name) => parse(readFileSync(join(folder, name), 'utf8'))));
    return this.started;
  }

  async #start(crds) {
    this.sandbox = await Sandbox.start(inject('programs'));

    const [control, runtime] = await Promise.all(
      ['kcp', 'skr'].map((name) => this.sandbox.addCluster(name, LEAN_SERVER)),
    );
    this.clients = [connect(control), connect(runtime)];
    const install = async (cluster, crd) =>
      awaitEstablished(cluster, await cluster.apply(crd, { fieldManager: 'lifecycle-manager' }));
    await Promise.all(crds.map((crd) => install(this.clients[0], crd)));
    await Promise.all(
      crds.filter(({ spec }) => spec.names.kind !== 'Manifest').map((crd) => install(this.clients[1], crd)),
    );
    void standInForWorkloads(this.clients[1], this.#stop.signal);
    return { control, runtime, crds };
  }

  async stop() {
    this.#stop.abort();
    for (const client of this.clients ?? []) client.close();
    await this.sandbox?.stop();
  }
}

/** The public image of a module, and its copy in the operator's mirror. */
export function imagesOf(module, version) {
  return [
    `public.example.com/${module}:${version}`,
    `mirror.example.com/kyma/${module}:${version}@sha256:${'a'.repeat(64)}`,
  ];
}

export function smallModule(module, version) {
  const metadata = { namespace: 'kyma-system' };
  return [configMap(module, { version }, metadata), deployment(module, imagesOf(module, version)[0], metadata)];
}

export function applyStatus({ cluster, namespace }, { apiVersion, kind, metadata: { name } }, status, fieldManager) {
  return cluster.apply(
    { apiVersion, kind, metadata: { name, namespace }, status },
    { fieldManager, subresource: 'status' },
  );
}

/** Resolves to the object's entry in `status.synced`. */
async function applyAsTheirs(runtime, declared, { name, owner, images, pullSecret }) {
  const text = JSON.stringify(declared).replaceAll(images[0], images[1]).replaceAll('kyma-system', runtime.namespace);
  const object = JSON.parse(text);
  const { namespaced } = await runtime.cluster.discovery.require(object);
  Object.assign(object.metadata, {
    namespace: namespaced ? (object.metadata.namespace ?? 'default') : undefined,
    labels: {
      ...object.metadata.labels,
      [`${OP}/managed-by`]: 'kyma',
      'app.kubernetes.io/part-of': 'Kyma',
      'app.kubernetes.io/component': name,
    },
    annotations: {
      ...object.metadata.annotations,
      [`deprecated-${OP}/owned-by`]: `${owner}`,
      [`${OP}/managed-by-reconciler-disclaimer`]: 'a warning',
    },
  });
  if (pullSecret && object.kind === 'Deployment') {
    const pod = Object.assign(object.spec.template.spec, { imagePullSecrets: [{ name: pullSecret }] });
    for (const container of pod.containers)
      container.env = [...(container.env ?? []), { name: 'SKR_IMG_PULL_SECRET', value: pullSecret }];
  }
  const applied = await runtime.cluster.apply(object, { fieldManager: APPLIER });
  if (applied.kind === 'CustomResourceDefinition') await awaitEstablished(runtime.cluster, applied);
  const [version, group = ''] = object.apiVersion.split('/').reverse();
  const namespace = object.metadata.namespace?.replace(runtime.namespace, 'kyma-system') ?? '';
  return { group, version, kind: object.kind, namespace, name: object.metadata.name };
}

/** A control plane's namespace with a real registry, and runtimes on which lifecycle-manager has been at work. */
export class Landscape {
  runtimes = {};
  #versions = new Map();

  static async start(context, clusters, namespace) {
    const [servers, registry] = await Promise.all([clusters.get(context), Registry.start(context)]);
    return Object.assign(new Landscape(), { servers, registry, world: await World.on(servers.control, namespace) });
  }

  get flags() {
    return ['--ocm-registry', `${this.registry.url}/modules`, '--self-service-interval', '1h'];
  }

  async start(args = [], via = undefined, options = undefined) {
    this.agent = await this.world.agent(
      [...this.flags, '--controllers', 'kyma,manifest,rollout,self-service,takeover', ...args],
      via,
      options,
    );
  }

  /** `images` is the public image and the mirror's. The template's link leads nowhere, since OCM comes first. */
  async publish(
    module,
    version,
    { objects = smallModule(module, version), images = imagesOf(module, version), spec, metadata } = {},
  ) {
    const component = `kyma-project.io/module/${module}`;
    const [blob, mediaType] = [tarOf({ 'manifest.yaml': yaml(...objects) }), 'application/x-tar'];
    const digest = await this.registry.pushComponent(component, version, blob, undefined, {
      images: images.slice(1),
      mediaType,
    });
    this.#versions.set(`${module} ${version}`, { component, digest, objects, images, spec });
    await this.world.apply(template(module, version, { link: `${this.registry.url}/no-such-link`, spec, metadata }));
  }

  offer(module, channels, spec) {
    return this.world.apply(
      release(module, channels, { spec: { ocmComponentName: `kyma-project.io/module/${module}`, ...spec } }),
    );
  }

  async addRuntime(name) {
    this.runtimes[name] = await proxiedRuntime(this.world, name, this.servers.runtime);
    return this.runtimes[name];
  }

  /** A Kyma whose customer has enabled `modules`, each as `[name, version]`. The stored spec has none of them. */
  async addTheirs(name, modules, { labels, mandatory = [], pullSecret } = {}) {
    const { world } = this;
    const runtime = await this.addRuntime(name);
    const stored = kyma(name, 'regular', [], { [`${OP}/managed-by`]: 'lifecycle-manager', ...labels });
    await world.apply({ ...stored, metadata: { ...stored.metadata, finalizers: [`${OP}/Kyma`] } });
    await runtime.apply(
      kyma(
        'default',
        'regular',
        modules.map(([module]) => module),
      ),
    );
    const owner = await world.kyma(name);
    const statuses = await Promise.all(modules.map((module) => this.#install(owner, runtime, module, { pullSecret })));
    for (const module of mandatory) await this.#install(owner, runtime, module, { pullSecret, isMandatory: true });
    const lastOperation = { operation: 'kyma is ready', lastUpdateTime: new Date().toISOString() };
    await applyStatus(
      world,
      owner,
      { state: 'Ready', activeChannel: 'regular', lastOperation, modules: statuses },
      'lifecycle-manager',
    );
    runtime.proxy.forget();
    return runtime;
  }

  async #install(owner, runtime, [module, version], { pullSecret, isMandatory }) {
    const { world } = this;
    const { component, digest, objects, images, spec = {} } = this.#versions.get(`${module} ${version}`);
    const name = klmManifestName(owner.metadata.name, module, component);
    const synced = [];
    for (const declared of objects) {
      synced.push(
        await applyAsTheirs(runtime, declared, { name, owner: `${world.namespace}/${name}`, images, pullSecret }),
      );
    }
    const resource = spec.data && { ...spec.data, metadata: { name, namespace: 'kyma-system', ...spec.data.metadata } };
    if (resource)
      await runtime.cluster.apply(
        { ...resource, metadata: { ...resource.metadata, namespace: runtime.namespace } },
        { fieldManager: 'resource.kyma-project.io/finalizer' },
      );
    const labels = {
      [`${OP}/managed-by`]: 'lifecycle-manager',
      [`${OP}/kyma-name`]: owner.metadata.name,
      [`${OP}/module-name`]: module,
      ...(isMandatory ? { [`${OP}/mandatory-module`]: 'true' } : { [`${OP}/channel`]: 'regular' }),
    };
    const manifest = {
      apiVersion: owner.apiVersion,
      kind: 'Manifest',
      metadata: {
        ...{ name, namespace: world.namespace, labels },
        annotations: { [`${OP}/fqdn`]: component, [`${OP}/ocm-component-name`]: component, 'sync-oci-ref': digest },
        finalizers: [
          'declarative.kyma-project.io/finalizer',
          'label-removal-finalizer',
          ...(resource ? ['resource.kyma-project.io/finalizer'] : []),
        ],
        ownerReferences: [
          {
            apiVersion: owner.apiVersion,
            kind: 'Kyma',
            name: owner.metadata.name,
            uid: owner.metadata.uid,
            controller: true,
            blockOwnerDeletion: true,
          },
        ],
      },
      spec: {
        ...{ version, remote: false, resource, manager: spec.manager, localizedImages: images.slice(1) },
        install: {
          name: 'raw-manifest',
          source: { name: component, ref: digest, repo: `${new URL(this.registry.url).host}/modules`, type: 'oci-dir' },
        },
      },
    };
    await world.cluster.apply(manifest, { fieldManager: 'lifecycle-manager' });
    const created = {
      type: 'ModuleCR',
      status: 'True',
      reason: 'ModuleCRCreated',
      message: '',
      lastTransitionTime: new Date().toISOString(),
    };
    await applyStatus(world, manifest, { state: 'Ready', synced, conditions: resource ? [created] : [] }, APPLIER);
    const reference = (kind, name) => ({
      apiVersion: owner.apiVersion,
      kind,
      metadata: { name, namespace: world.namespace, generation: 1 },
    });
    return {
      name: module,
      state: 'Ready',
      channel: 'regular',
      version,
      manifest: reference('Manifest', name),
      template: reference('ModuleTemplate', `${module}-${version}`),
    };
  }

  /** Who would act on each module now, by lifecycle-manager's rules and by Sluice's. */
  async managers(name) {
    const [{ metadata }, manifests] = [await this.world.kyma(name), await this.world.manifests(name)];
    const made = (maker) => manifests.filter((manifest) => manifest.metadata.labels[`${OP}/managed-by`] === maker);
    const isActive = (object) => object.labels[SKIP] !== 'true';
    const { state } = JSON.parse(metadata.annotations?.['sluice.dev/management'] ?? '{}');
    const isTheirs = isActive(metadata) || manifests.some((manifest) => isActive(manifest.metadata));
    return {
      state,
      active: [...(isTheirs ? ['lifecycle-manager'] : []), ...(state === 'Ours' ? ['sluice'] : [])],
      theirs: made('lifecycle-manager'),
      ours: made('sluice'),
    };
  }

  /** Edits the runtime's Kyma as its customer, and has the agent read it. */
  async choose(name, spec) {
    await this.runtimes[name].cluster.patch(this.runtimes[name].ref(RUNTIME_KYMA), { spec }, undefined, 'kubectl-edit');
    return this.read(name);
  }

  read(name) {
    return this.world.sluice(['reconcile', `kyma/${name}`]);
  }

  /** Waits for the modules in the status that the customer sees. */
  expectShown(name, expected) {
    const shown = async () =>
      (await this.runtimes[name].get(RUNTIME_KYMA))?.status?.modules?.map(
        ({ name, version = '-', state }) => `${name} ${version} ${state}`,
      );
    return expect.poll(shown).toEqual(expected);
  }
}
