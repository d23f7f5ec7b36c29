import { expect, test } from 'vitest';
import { Tab } from '../support/browser.ts';
import { needProgram } from '../support/needs.ts';
import { release } from '../support/objects.ts';
import { pageIn } from '../support/page.ts';
import {
  abortedRollout,
  agentMarker,
  expeditedRollout,
  failedApp,
  forbidden,
  gitSync,
  heartbeat,
  reported,
  runtime,
  stoppedRollout,
  waitingForApproval,
} from '../support/snapshots.ts';

const QUICKLY = { interval: 10 };
const CALM = { leases: [heartbeat(1)], agentMarkers: [agentMarker('ns')], kymas: [runtime('shop', '1.0.0')] };
const FLEET = {
  ...CALM,
  kymas: [
    runtime('bank', '1.1.4', 'Ready', undefined, { region: 'eu', tier: 'gold' }),
    runtime('mill', '1.2.0', 'Ready', undefined, { region: 'us', tier: 'gold' }),
    runtime('shop', '1.1.0', 'Ready', undefined, { region: 'eu' }),
  ],
};

function many(amount, make) {
  return Array.from({ length: amount }, (_, index) => make(index));
}

function expectRows(tab, names) {
  return expect.poll(() => tab.texts('#fleet summary > b'), QUICKLY).toEqual(names);
}

/** What a person on call needs of the page. They share one Chromium, which takes longer to start than they to run. */
const RULES = {
  async 'all that the agent serves is shown'(tab, open) {
    const metadata = { namespace: 'team', name: 'theirs' };
    await open({
      ...CALM,
      apps: [failedApp('ns', 'web', 'the chart is gone')],
      otherExtensions: [reported({ kind: 'Extension', metadata }, 'False', {}, { message: 'no such package' })],
      otherGitSyncs: [reported({ ...gitSync(), metadata }, 'False', {}, { message: 'no such branch' })],
    });
    expect(await tab.texts('#failing h3')).toEqual(['GitSync team/theirs', 'Extension team/theirs', 'App web']);
    expect(await tab.texts('#failing .command code')).toContain(
      'sluice explain extension/theirs -n team --context prod',
    );
    expect(await tab.text('#apps')).toBe('web ✕ Failing the chart is gone');
  },

  async 'with no agent, the states are said to be unchecked'(tab, open) {
    await open(CALM);
    expect([await tab.text('#link'), await tab.text('#agents')]).toEqual([
      '✓ Live',
      'main 1 Kyma ✓ Running pod-a runs',
    ]);
    await open({ ...CALM, leases: [heartbeat(300)] });
    expect(await tab.text('#link, #alert')).toBe(
      '✕ No agent No agent is running, so these states are no longer checked.',
    );
    expect(await tab.texts('main.stale')).toHaveLength(1);
  },

  async 'a mistyped namespace says that nothing is there'(tab, open) {
    await open({ agentMarkers: [agentMarker('kcp-system')] });
    expect(await tab.text('#link, #alert')).toBe('! Empty There is nothing in namespace ns.');
    expect(await tab.text('main')).toContain('sluice status -n kcp-system');
    expect(await tab.texts('.good')).toEqual([]);
  },

  async 'a failed release has its object, its message and commands to copy'(tab, open) {
    await open({ ...CALM, rollouts: [stoppedRollout('Halted')] });
    expect(await tab.text('#rollouts .failure')).toMatch(
      /^shop failed: .*Deployment kyma-system\/keda-operator: 0 of 1/,
    );
    const commands = ['explain kyma/shop --module keda', 'rollout abort keda-regular', 'rollout resume keda-regular'];
    expect(await tab.texts('#failing .command code')).toEqual(
      commands.map((one) => `sluice ${one} -n ns --context prod`),
    );
    await tab.send('Emulation.setFocusEmulationEnabled', { enabled: true });
    await tab.send('Browser.grantPermissions', { permissions: ['clipboardReadWrite', 'clipboardSanitizedWrite'] });
    await tab.click('#failing li:nth-child(3) .copy');
    await expect
      .poll(() => tab.run(() => navigator.clipboard.readText()), QUICKLY)
      .toBe('sluice rollout abort keda-regular -n ns --context prod');
  },

  async 'a search and an open row are in the URL'(tab, open) {
    await open(FLEET);
    await tab.press('/');
    for (const part of ['reg', 'ion=', 'eu']) await tab.type(part);
    await tab.click('[data-key=shop] > summary');
    const search = await tab.run(() => location.search);
    expect(search).toBe('?q=region%3Deu&open=shop');
    await tab.run(() => history.back());
    await expect.poll(() => tab.texts('#fleet [open]'), QUICKLY).toEqual([]);
    await expectRows(tab, ['bank', 'shop']);
    await tab.run(() => history.back());
    await expectRows(tab, ['bank', 'mill', 'shop']);
    await open(FLEET, search);
    await expectRows(tab, ['bank', 'shop']);
    expect(await tab.texts('#fleet [open] summary > b')).toEqual(['shop']);
    await open({ ...CALM, kymas: many(60, (index) => runtime(`k${100 + index}`, '1.0.0')) }, '?open=k159');
    expect(await tab.texts('#fleet [open] summary > b')).toEqual(['k159']);
  },

  async 'cards say what happened, with the readings'(tab, open) {
    const waves = async (one) => open({ ...CALM, rollouts: [one] }).then(() => tab.text('.waves b'));
    expect(await waves(stoppedRollout('RolledBack'))).toBe('✓ Wave 1 passed ✕ Wave 2 failed ○ Wave 3 not reached');
    expect(await tab.text('.check')).toMatch(/^✕ Check errors: bad shop read 0.2, above the max of 0.01 · /);
    expect(await waves(expeditedRollout())).toMatch(/^! Wave 1 skipped/);
    expect(await waves(abortedRollout())).toMatch(/^○ Wave 1 rolled back/);
    expect(await tab.texts('.waves .bad')).toEqual([]);
    expect(await tab.text('.action')).toMatch(/aborted by alice: wrong week$/);
    expect(await waves(waitingForApproval())).toContain('! Wave 2 waiting for approval');
    expect(await tab.text('#rollouts .command code')).toMatch(
      /^sluice rollout approve keda-regular --version 1.1.0 --wave 2/,
    );
  },

  async 'a search has hints, ranges and narrowing'(tab, open) {
    await open(FLEET, '?q=region:eu+keda@1.1+name!=shop');
    await expectRows(tab, ['bank']);
    await open(FLEET, '?q=region:asia');
    expect(await tab.text('#fleet')).toBe('No Kyma matches. Values of region: eu, us.');
    await open(FLEET, '?q=keda@1.1&open=bank');
    await tab.click('[open] [data-query="tier=gold"]');
    expect(await tab.run(() => document.getElementById('search').value)).toBe('keda@1.1 tier=gold');
    await expectRows(tab, ['bank']);
    await open({
      ...CALM,
      kymas: many(30, (index) => runtime(`k${index}`, '1.0.0', 'Error', index < 25 ? `k${index} is full` : 'other')),
    });
    expect(await tab.text('#failing .item:first-child button .link')).toBe('and 22 more');
    await tab.click('#failing button .link');
    expect(await tab.text('#matches')).toBe('25 of 30 Kymas');
  },

  async 'nothing is cut off on a phone, and a tenant sees their own objects'(tab, open) {
    await tab.resize(375, 700);
    const channels = { experimental: '3.0.0-rc1', fast: '2.11.0', regular: '2.10.1', stable: '2.9.0' };
    const kymas = many(12, (index) => runtime(`k${index}`, '1.0.0', 'Error', `cause ${index}`));
    await open({ ...CALM, kymas, releases: [release('keda', channels)], rollouts: [stoppedRollout('Halted')] });
    const clipped = () =>
      [...document.querySelectorAll('html, .card, .scroll')]
        .filter((one) => one.scrollWidth > one.clientWidth || (one.id && one.scrollHeight > one.clientHeight))
        .map(({ id, className }) => id || className);
    expect(await tab.run(clipped)).toEqual([]);
    expect(await tab.texts('#failing > .item')).toHaveLength(13);
    const gaps = forbidden(
      'Catalog',
      'Conversion',
      'Kyma',
      'Lease',
      'ModuleReleaseMeta',
      'ModuleTemplate',
      'Rollout',
      'RolloutPolicy',
    );
    await open({ gaps, gitSyncs: [reported(gitSync())], apps: [failedApp('ns', 'web', 'no quota')] });
    expect(await tab.texts('section:not([hidden]) > h2')).toEqual(['Failing', 'Sync history', 'Apps']);
    expect(await tab.run(() => document.querySelector('header').offsetHeight)).toBeLessThan(110);
  },
};

test('the page serves a person on call', async (context) => {
  const tab = await Tab.start(needProgram(context, 'chromium'));
  const open = await pageIn(tab, '--context prod');
  await tab.resize(1280, 900);
  for (const [rule, check] of Object.entries(RULES))
    await check(tab, open).catch((error) => {
      throw Object.assign(error, { message: `${rule}: ${error.message}` });
    });
  expect(tab.errors).toEqual([]);
});
