import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { KYMA, RELEASE } from '../../src/api/kinds.ts';
import { configMap, kyma, largeCatalogue, moduleName, release, template } from '../support/objects.ts';
import { ApiProxy } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { median, Rig, report } from './measure.ts';

const MINUTES = Number(process.env.SOAK_MINUTES ?? 10);
const MODULES = Array.from({ length: 10 }, (_, index) => moduleName(index));
const TURN_MS = 2000;

test('a soak with commits, drift and cut connections', async () => {
  const { world, server } = await Rig.start();
  const proxy = await ApiProxy.start(server);
  const minors = new Map(MODULES.map((name) => [name, 0]));
  const versionOf = (name) => `2.${minors.get(name)}.0`;
  const filesOf = (name) => ({
    [`${name}/release.yaml`]: release(name, { regular: versionOf(name) }),
    [`${name}/current.yaml`]: template(name, versionOf(name), { link: `repo:payloads/${name}.yaml` }),
    [`payloads/${name}.yaml`]: configMap(name, { version: versionOf(name) }, { namespace: world.namespace }),
    [`${name}/settings.yaml`]: configMap(`${name}-settings`, { version: versionOf(name) }),
  });
  const fleet = MODULES.map((name) => kyma(name, 'regular', [name], { 'sluice.dev/runtime': 'local' }));
  const repo = await new Repo(
    Object.assign(largeCatalogue(100), { 'kymas.yaml': fleet }, ...MODULES.map(filesOf)),
  ).serve();
  const agent = await world.agent(
    ['--repo', repo.url, '--interval', '1s', '--leader-elect', '--log-level', 'info'],
    proxy,
  );
  await world.synced(repo.head);

  const events = {
    commit(name) {
      minors.set(name, minors.get(name) + 1);
      repo.commit(filesOf(name));
    },
    edit: (name) => world.patch(configMap(`${name}-settings`), { data: { version: 'edited' } }).catch(() => {}),
    remove: (name) => world.delete(configMap(`${name}-settings`)),
    reset: () => proxy.reset(),
    async cut() {
      proxy.cut();
      // Every third outlasts the Lease.
      await setTimeout(++tally.long % 3 === 0 ? 12_000 : 1500);
      proxy.mend();
    },
  };
  const tally = { long: 0 };
  const kinds = fc.constantFrom(
    ...Array(12).fill('commit'),
    ...Array(3).fill('edit'),
    'remove',
    'remove',
    'reset',
    'reset',
    'cut',
  );
  const script = fc.sample(fc.tuple(kinds, fc.constantFrom(...MODULES)), {
    seed: 9,
    numRuns: (MINUTES * 60_000) / TURN_MS,
    unbiased: true,
  });
  const samples = [];
  const end = Date.now() + MINUTES * 60_000;
  for (const [kind, name] of script) {
    if (Date.now() > end) break;
    tally[kind] = (tally[kind] ?? 0) + 1;
    await Promise.all([events[kind](name), setTimeout(TURN_MS)]);
    const metrics = await (await fetch(`${agent.url}/metrics`)).text();
    samples.push(Number(/^process_resident_memory_bytes (\d+)/m.exec(metrics)[1]) / 2 ** 20);
    proxy.forget();
  }

  await world.synced(repo.head);
  const wanted = Object.fromEntries(MODULES.map((name) => [name, Array(4).fill(versionOf(name))]));
  async function stateOf(name) {
    const [settings, installed] = await Promise.all([`${name}-settings`, name].map((map) => world.get(configMap(map))));
    const [{ spec }, { status }] = await Promise.all(
      [RELEASE, KYMA].map((kind) => world.get({ ...kind, metadata: { name } })),
    );
    return [
      name,
      [
        spec.channels[0].version,
        settings?.data.version,
        installed?.data.version,
        status.state === 'Ready' && status.modules[0].version,
      ],
    ];
  }
  await expect
    .poll(async () => Object.fromEntries(await Promise.all(MODULES.map(stateOf))), { timeout: 180_000 })
    .toEqual(wanted);
  await world.becomes({ status: 'True' });
  expect((await world.sluice(['sync', '--repo', repo.url, '--dry-run', '-o', 'json'])).json().objects).toEqual([]);
  const fifths = [0, 1, 2, 3, 4].map((fifth) =>
    median(samples.slice((fifth * samples.length) / 5, ((fifth + 1) * samples.length) / 5)),
  );
  const { long, ...counts } = tally;
  const terms = agent.logs.filter(({ msg }) => msg === 'leading').length;
  report(
    'Soak: memory in the last fifth, of the second',
    fifths[4] / fifths[1],
    1.1,
    `MiB ${fifths.map(Math.round).join(', ')}; ${JSON.stringify({ ...counts, terms })}`,
  );
});
