import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { RELEASE } from '../../src/api/kinds.ts';
import { sluice } from '../support/cli.ts';
import { largeCatalogue, moduleName, release } from '../support/objects.ts';
import { Repo } from '../support/repo.ts';
import { onPushOnly } from '../support/syncing.ts';
import { World } from '../support/world.ts';
import { inSeconds, METERED, medians, Rig, report, seconds, stopAndWeigh } from './measure.ts';

const KYMA_GROUP = /group="operator\.kyma-project\.io"/;

async function catalogueOf(modules) {
  const files = largeCatalogue(modules);
  const repo = await new Repo().serve();
  repo.git('config', 'gc.auto', '0');
  repo.commit(files);
  // A Git host serves from packs.
  repo.git('gc', '--quiet');
  let moves = 0;
  function moveOneChannel() {
    const name = moduleName(moves++);
    repo.commit({ [`${name}/release.yaml`]: release(name, { regular: '1.1.0', fast: '1.8.0' }) });
  }
  return { repo, objects: Object.values(files), moveOneChannel };
}

function succeeds(run, code = 0) {
  return seconds(async () => expect(await run()).toMatchObject({ code }));
}

test('first sync and validate', async () => {
  const rig = await Rig.start();
  const [small, large] = [await catalogueOf(100), await catalogueOf(1000)];
  const afresh = (work) => async () => work(await World.on(rig.server));
  let peakMiB = 0;
  const sync = ({ repo }) =>
    afresh((world) =>
      succeeds(async () => {
        const result = await world.sluice(['sync', '--repo', repo.url], undefined, METERED);
        if (repo === small.repo) peakMiB = Math.max(peakMiB, JSON.parse(result.stderr).peakKiB / 1024);
        return result;
      }),
    );
  const first = await medians(9, {
    floor: afresh(({ namespace }) => seconds(() => rig.floor(small.objects, (object) => rig.apply(namespace, object)))),
    kubectl: afresh(({ namespace }) =>
      seconds(() => rig.kubectl(namespace, 'apply', '--server-side', '-R', '-f', small.repo.folder)),
    ),
    sluice: sync(small),
  });
  report('First sync, of kubectl', first.sluice / first.kubectl, 0.75, inSeconds(first));
  report('First sync, of the floor', first.sluice / first.floor);
  report('First sync, peak MiB', peakMiB, 150);
  const tenfold = await medians(3, { '1,000': sync(small), '10,000': sync(large) });
  report('First sync, ten times the input', tenfold['10,000'] / tenfold['1,000'], 12, inSeconds(tenfold));
  const validate =
    ({ repo }) =>
    () =>
      succeeds(() => sluice(['validate', repo.folder], METERED));
  const checks = await medians(5, { '1,000': validate(small), '10,000': validate(large) });
  report('Validate, ten times the input', checks['10,000'] / checks['1,000'], 12, inSeconds(checks));
});

/** An agent that has synced the catalogue, and the time that it takes from a push hook to the change in the cluster. */
async function followed(rig, { repo, moveOneChannel }) {
  const world = await World.on(rig.server);
  await world.secret('hook', { token: 'bench' });
  const args = [...onPushOnly(repo), '--log-level', 'info'];
  const agent = await world.agent(args, undefined, METERED);
  await world.synced(repo.head);
  const { until } = await rig.watch(world, RELEASE);
  async function commit() {
    moveOneChannel();
    // The hook lets one push through in a second.
    await setTimeout(1100);
    const [applied, start] = [until(1, () => true), performance.now()];
    await fetch(`${agent.url}/hooks/git`, { method: 'POST', headers: { 'X-Gitlab-Token': 'bench' }, body: '{}' });
    const end = await applied;
    await world.synced(repo.head);
    return (end - start) / 1000;
  }
  return { world, agent, args, commit };
}

test('one-line commit, idle and restart', async () => {
  const rig = await Rig.start();
  const [small, large] = [await catalogueOf(100), await catalogueOf(1000)];
  const [ofSmall, ofLarge] = [await followed(rig, small), await followed(rig, large)];
  const kubectl = () => rig.kubectl(rig.world.namespace, 'apply', '--server-side', '-R', '-f', small.repo.folder);
  await kubectl();
  let mostWrites = 0;
  const times = await medians(11, {
    async sluice() {
      const before = await rig.writes(KYMA_GROUP);
      const time = await ofSmall.commit();
      mostWrites = Math.max(mostWrites, (await rig.writes(KYMA_GROUP)) - before);
      return time;
    },
    kubectl: () => seconds(kubectl),
    'at ten times the size': ofLarge.commit,
  });
  report('One-line commit, of kubectl', times.sluice / times.kubectl, 1 / 15, inSeconds(times));
  report('One-line commit, Kyma-group writes', mostWrites, 1);
  report('One-line commit, at ten times the size', times['at ten times the size'] / times.sluice, 2);
  report("Sync's peak MiB, as an agent", await stopAndWeigh(ofSmall.agent), 150);
  report("Sync's peak MiB, as an agent at ten times the size", await stopAndWeigh(ofLarge.agent));

  const before = await rig.writes();
  const again = await ofSmall.world.agent([
    ...ofSmall.args,
    '--controllers',
    'sync,kyma,manifest,rollout,extension,app,crd',
    '--log-level',
    'debug',
  ]);
  await again.afterMorePasses('sync', 1);
  await setTimeout(10_000);
  report('A restart and 10 s of idling, writes but the Lease', (await rig.writes()) - before, 0);
});

test('diff', async () => {
  const rig = await Rig.start();
  const { repo, moveOneChannel } = await catalogueOf(100);
  const { namespace } = rig.world;
  await rig.kubectl(namespace, 'apply', '--server-side', '-R', '-f', repo.folder);
  moveOneChannel();
  const times = await medians(5, {
    sluice: () => succeeds(() => sluice(['diff', 'HEAD~1', 'HEAD', '--repo', repo.folder], METERED), 1),
    kubectl: () =>
      succeeds(() => rig.kubectl(namespace, 'diff', '--server-side', '-R', '-f', repo.folder).catch((exit) => exit), 1),
  });
  report('Diff, of kubectl', times.sluice / times.kubectl, 1 / 10, inSeconds(times));
});
