import { expect, test } from 'vitest';
import { Tab } from '../support/browser.ts';
import { startUi } from '../support/cli.ts';
import { needProgram } from '../support/needs.ts';
import { kyma, largeCatalogue, moduleName } from '../support/objects.ts';
import { KYMA_API, median, medians, Rig, report, seconds } from './measure.ts';

const MODULES = [0, 1, 2, 3, 4].map(moduleName);
const QUICKLY = { interval: 10 };

test('taking over from a killed leader', async () => {
  const { world } = await Rig.start();
  const leads = ({ logs }) => logs.some(({ msg }) => msg === 'leading');
  let leader = await world.agent(['--leader-elect']);
  await expect.poll(() => leads(leader)).toBe(true);
  const times = [];
  for (let round = 0; round < 3; round++) {
    const next = await world.agent(['--leader-elect']);
    await leader.stop('SIGKILL');
    times.push(await seconds(() => expect.poll(() => leads(next), QUICKLY).toBe(true)));
    leader = next;
  }
  report('Seconds from SIGKILL to the next leader', median(times), 20, `at most ${Math.max(...times).toFixed(1)}`);
});

test('status and the page at 5,000 Kymas', async (context) => {
  const chromium = needProgram(context, 'chromium');
  const rig = await Rig.start();
  const { world } = rig;
  await world.apply(...Object.values(largeCatalogue(5)));
  const status = {
    state: 'Ready',
    modules: MODULES.map((name) => ({ name, state: 'Ready', channel: 'regular', version: '1.0.0' })),
  };
  await rig.floor(
    Array.from({ length: 5000 }, (_, index) => `runtime-${index}`),
    async (name) => {
      await rig.apply(world.namespace, kyma(name, 'regular', MODULES));
      await rig.request(
        'PATCH',
        `${KYMA_API}/namespaces/${world.namespace}/kymas/${name}/status`,
        'application/merge-patch+json',
        { status },
      );
    },
  );
  const tab = await Tab.start(chromium);
  const rows = () => tab.texts('#fleet summary > b');
  let ui = {};
  async function open() {
    await tab.open(ui.url);
    await expect.poll(async () => (await rows()).length, QUICKLY).toBeGreaterThan(1);
  }
  const times = await medians(3, {
    'sluice status': () => seconds(async () => expect((await world.sluice(['status'])).stdout).toContain('5,000')),
    'sluice ui, from its start to a painted fleet': () =>
      seconds(async () => {
        ui.child?.kill();
        ui = await startUi(world);
        await open();
      }),
    'Opening the page again': () => seconds(open),
    'A search': (round) =>
      seconds(async () => {
        await tab.press('/');
        await tab.type(`name:runtime-400${round}`);
        await expect.poll(rows, QUICKLY).toEqual([`runtime-400${round}`]);
      }),
  });
  for (const [name, time] of Object.entries(times)) report(`${name}, seconds`, time);
});
