import { KYMA } from '../../src/api/kinds.ts';
import { chart, chartVersion, NOTE } from '../support/charts.ts';
import { configMap, deployment, kyma, release, rolloutPolicy, template, yaml } from '../support/objects.ts';
import { Repo } from '../support/repo.ts';
import { CANARY, CANARY_WAVE } from '../support/runtimes.ts';
import { namespaceOf, objectsOf } from './runtimes.ts';

const CLAIM = {
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name: 'data' },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
};
export const SHARDS = [undefined, 'a', 'b'];
const MODULES = ['keda', 'store'];
/** Older versions are retired, so that the repo keeps its size. */
const KEPT_VERSIONS = 20;
const CUSTOMER = 'rt-customer';

function filesOf(module, version) {
  if (module === 'keda') return chartVersion(version, 'repo:chart', { values: { note: { version } } });
  const payload = `payloads/store-${version}.yaml`;
  return {
    [`store-${version}.yaml`]: template(module, version, { link: `repo:${payload}` }),
    [payload]: [CLAIM, ...objectsOf(module, version)],
  };
}

/** A chart, `keda`, under a metric check, and a plain module with data, `store`. A customer can choose `extra`. */
export class SoakFleet {
  minors = { keda: 0, store: 0 };
  /** The versions of keda that raise errors. */
  bad = new Set();
  /** The Kymas in Git, and the namespaces of those that have been taken out. */
  kymas = new Map();
  left = new Set();
  hasExtra = false;
  /** The paths of each version in Git, oldest first. */
  #published = { keda: [], store: [] };

  static async start(runtimes) {
    const fleet = Object.assign(new SoakFleet(), { runtimes });
    await fleet.add('rt-canary', CANARY);
    await fleet.add(CUSTOMER, { 'sluice.dev/self-service': 'true' });
    for (let index = 0; index < 6; index++) await fleet.add();
    fleet.repo = await new Repo({
      ...chart(
        { 'note.yaml': NOTE, 'operator.yaml': yaml(deployment('keda', 'keda:{{ .Values.note.version }}')) },
        { folder: 'chart' },
      ),
      ...Object.assign({}, ...MODULES.map((module) => fleet.#publish(module))),
      'extra.yaml': [
        release('extra', { regular: '1.0.0' }),
        template('extra', '1.0.0', { link: 'repo:payloads/extra.yaml' }),
      ],
      'payloads/extra.yaml': configMap('extra', { version: '1.0.0' }),
      'kymas.yaml': [...fleet.kymas.values()],
    }).serve();
    return fleet;
  }

  versionOf(module) {
    return `1.${this.minors[module]}.0`;
  }

  /** The change that releases the module's current version, and retires the oldest. */
  #publish(module) {
    const version = this.versionOf(module);
    const files = filesOf(module, version);
    const published = this.#published[module];
    const retired = published.push(Object.keys(files)) > KEPT_VERSIONS ? published.shift() : [];
    return {
      ...files,
      ...Object.fromEntries(retired.map((path) => [path, null])),
      [`${module}.yaml`]: release(module, { regular: version }),
    };
  }

  async add(name = `rt-${String(this.runtimes.proxies.size).padStart(4, '0')}`, labels = undefined) {
    const shard = SHARDS[this.runtimes.proxies.size % SHARDS.length];
    await this.runtimes.add(name);
    this.kymas.set(name, kyma(name, 'regular', MODULES, { ...labels, ...(shard && { 'sluice.dev/shard': shard }) }));
  }

  gate(check) {
    const spec = { modules: ['keda'], waves: [{ ...CANARY_WAVE, soak: '2s' }], onFailure: 'Rollback', checks: [check] };
    this.repo.commit({ 'policy.yaml': rolloutPolicy(spec) });
  }

  release(module, isBad = false) {
    this.minors[module]++;
    if (isBad) this.bad.add(this.versionOf(module));
    this.repo.commit(this.#publish(module));
  }

  /** A runtime comes, and the oldest ordinary one goes. */
  async turnOver() {
    const [oldest] = [...this.kymas.keys()].filter((name) => /\d/.test(name));
    this.kymas.delete(oldest);
    this.left.add(namespaceOf(oldest));
    await this.add();
    this.repo.commit({ 'kymas.yaml': [...this.kymas.values()] });
  }

  async choose() {
    const modules = [...MODULES, ...(this.hasExtra ? [] : ['extra'])].map((name) => ({ name }));
    await this.runtimes.cluster.patch(
      { ...KYMA, namespace: namespaceOf(CUSTOMER), name: 'default' },
      { spec: { modules } },
      undefined,
      'customer',
    );
    this.hasExtra = !this.hasExtra;
  }

  /** What each runtime should hold, as `runtime/ConfigMap` and its version. */
  wanted() {
    const own = [...this.kymas.keys()].flatMap((name) => [
      [`${namespaceOf(name)}/note`, this.versionOf('keda')],
      [`${namespaceOf(name)}/store`, this.versionOf('store')],
    ]);
    return Object.fromEntries([...own, ...(this.hasExtra ? [[`${namespaceOf(CUSTOMER)}/extra`, '1.0.0']] : [])]);
  }
}
