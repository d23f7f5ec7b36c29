import pMap from 'p-map';
import { expect, test } from 'vitest';
import { KYMA } from '../../src/api/kinds.ts';
import { putInEtcd } from '../support/etcd.ts';
import { kyma, release, template, yaml } from '../support/objects.ts';
import { refuse } from '../support/proxy.ts';
import { loopbackServer } from '../support/repo.ts';
import { Rig, report, seconds } from './measure.ts';
import { namespaceOf, ProxiedRuntimes } from './runtimes.ts';

const KYMAS = Number(process.env.KYMAS ?? 5000);
/** How many Kymas have a runtime. The others are copies of these, made after the upgrade. */
const RUNTIMES = Number(process.env.RUNTIMES ?? 100);
const POD_TEMPLATE = { apiVersion: 'v1', kind: 'PodTemplate' };

/** PodTemplates have images and need no controller, so many runtimes fit on one API server. */
function objectsOf(version) {
  return ['manager', 'worker'].map((name) => ({
    ...POD_TEMPLATE,
    metadata: { name },
    template: { spec: { containers: [{ name, image: `example.com/${name}:${version}` }] } },
  }));
}

function refusing(pattern) {
  return ({ method, path }, response) => method !== 'GET' && pattern.test(path) && refuse(response, 422, 'refused');
}

/** Straight into etcd, which keeps the object's status and generation. */
function storeCopy({ sandbox, server, world }, object, original, name) {
  const copy = JSON.parse(JSON.stringify(object).replaceAll(original, name));
  copy.metadata.resourceVersion = undefined;
  const key = `/${server.name}/operator.kyma-project.io/${copy.kind.toLowerCase()}s/${world.namespace}/${copy.metadata.name}`;
  return putInEtcd(sandbox.etcdUrl, key, JSON.stringify(copy));
}

test('listing the fleet after failed upgrades', async () => {
  const rig = await Rig.start();
  const { world } = rig;
  const runtimes = await ProxiedRuntimes.start(rig);
  const { url } = await loopbackServer(({ url: path }, response) => response.end(yaml(...objectsOf(path.slice(1)))));
  await world.apply(...['1.0.0', '1.1.0'].map((version) => template('keda', version, { link: `${url}/${version}` })));
  await world.apply(release('keda', { regular: '1.0.0', fast: '1.0.0' }));
  const names = Array.from({ length: RUNTIMES }, (_, index) => `rt-${index}`);
  const fast = names.slice(0, RUNTIMES / 5);
  const { proxies } = runtimes;
  async function join(name) {
    await runtimes.add(name);
    await rig.apply(world.namespace, kyma(name, fast.includes(name) ? 'fast' : 'regular', ['keda']));
  }
  await pMap(names, join, { concurrency: 16 });
  const { store } = await rig.watch(world, KYMA);
  const having = (version, state) =>
    store.all().filter(({ status }) => status?.state === state && status.modules[0]?.version === version).length;
  const agent = await world.agent(['--controllers', 'kyma,manifest', '--log-level', 'info']);
  await expect.poll(() => having('1.0.0', 'Ready'), { interval: 1000, timeout: 20 * 60_000 }).toBe(RUNTIMES);

  const [partly, refused, away] = [0, 1, 2].map((rest) => fast.filter((_, index) => index % 20 === rest));
  for (const name of partly) proxies.get(name).intercept = refusing(/podtemplates\/worker/);
  for (const name of refused) proxies.get(name).intercept = refusing(/podtemplates/);
  for (const name of away) proxies.get(name).cut();
  await world.apply(release('keda', { regular: '1.0.0', fast: '1.1.0' }));
  const failures = partly.length + refused.length + away.length;
  await expect
    .poll(() => [having('1.1.0', 'Ready'), having('1.1.0', 'Error')], { interval: 1000 })
    .toEqual([fast.length - failures, failures]);

  await agent.stop();
  const originalOf = (index) => names[index % RUNTIMES];
  const all = Array.from({ length: KYMAS }, (_, index) => `rt-${index}`);
  const stored = new Map();
  for (const name of names) stored.set(name, [await world.kyma(name), ...(await world.manifests(name))]);
  await rig.floor(all, async (name, index) => {
    for (const object of index < RUNTIMES ? [] : stored.get(originalOf(index)))
      await storeCopy(rig, object, originalOf(index), name);
  });

  const live = await runtimes.cluster.list(POD_TEMPLATE);
  for (const [version, unsure] of Object.entries({ '1.0.0': [], '1.1.0': refused })) {
    const running = live.filter(({ template }) => template.spec.containers[0].image.endsWith(version));
    // A runtime that refused every object was still written to, so it counts as one that may run the version.
    const found = new Set([...running.map(({ metadata }) => metadata.namespace), ...unsure.map(namespaceOf)]);
    const expected = all.filter((_, index) => found.has(namespaceOf(originalOf(index)))).sort();
    for (const flags of [`--version ${version}`, `--image manager:${version}`]) {
      let listing = {};
      const time = await seconds(async () => {
        listing = (await world.sluice(['fleet', 'list', '-o', 'json', ...flags.split(' ')])).json();
      });
      expect(listing.matches.map((one) => one.kyma).sort()).toEqual(expected);
      expect(listing).toMatchObject({ kymas: KYMAS, unknown: [] });
      report(`fleet list ${flags}, seconds`, time, undefined, `${expected.length} of ${KYMAS} Kymas`);
    }
  }
});
