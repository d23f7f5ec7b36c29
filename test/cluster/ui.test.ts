import { expect, test } from 'vitest';
import { LEASE, microTime } from '../../src/kube/lease.ts';
import { Tab } from '../support/browser.ts';
import { startUi } from '../support/cli.ts';
import { needProgram } from '../support/needs.ts';
import { kyma, release } from '../support/objects.ts';
import { ApiProxy, refuse } from '../support/proxy.ts';
import { stillOn } from '../support/snapshots.ts';
import { World } from '../support/world.ts';

const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';

function report(world, name, state, version, message, conditions) {
  const status = { state, conditions, modules: [{ name: 'istio', state, version, message }] };
  return world.patch(kyma(name, 'regular', []), { status }, 'status');
}

test('the page follows the cluster, keeps the reader in place, and says when it is not current', async (context) => {
  const chromium = needProgram(context, 'chromium');
  const world = await World.on();
  const proxy = await ApiProxy.start(world.server);
  proxy.intercept = ({ path }, response) => path.endsWith('/extensions') && refuse(response, 403, 'forbidden');
  await world.apply(release('istio', { fast: '1.1.0', regular: '1.0.0' }));
  for (const [name, region] of Object.entries({ alpha: 'eu', beta: 'us', gamma: 'eu' })) {
    await world.apply(kyma(name, 'regular', ['istio'], { region }));
    await report(world, name, 'Ready', '1.0.0');
  }
  await world.apply({
    ...LEASE,
    metadata: { name: 'sluice' },
    spec: { holderIdentity: 'pod', leaseDurationSeconds: 600, renewTime: microTime(Date.now()) },
  });
  const [ui, tab] = await Promise.all([startUi(world, proxy), Tab.start(chromium)]);
  const names = () => tab.texts('#fleet summary > b');
  await tab.resize(400, 500);
  const bare = new URL('/', ui.url).href;
  await tab.open(bare);
  await expect.poll(() => tab.text('#alert')).toMatch(/^Open the link that sluice ui has printed/);
  expect(await names()).toEqual([]);
  await tab.open(ui.url);
  await expect.poll(names).toHaveLength(3);
  expect(await tab.run(() => location.href)).toBe(bare);
  await tab.open(bare);

  await expect.poll(names).toEqual(['alpha', 'beta', 'gamma']);
  expect(await tab.text('#modules tbody tr')).toBe('istio 1.1.0 1.0.0 1.0.0 on 3');
  expect(await tab.text('#link')).toBe('! Partial');
  await tab.click('#alert summary');
  expect(await tab.text('#alert')).toMatch(/Cannot list and watch Extension: /);
  expect(await tab.run(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(400);

  await tab.press('/');
  await tab.type('region=eu');
  expect(await names()).toEqual(['alpha', 'gamma']);
  await tab.run(() => document.querySelector('[data-key=gamma] > summary').focus());
  await tab.press('Enter', '\r');
  const place = () =>
    tab.run(() => ({
      query: document.getElementById('search').value,
      focused: document.activeElement.parentElement.dataset.key,
      open: document.querySelector('#fleet details[open]')?.dataset.key,
      top: Math.round(document.getElementById('search').getBoundingClientRect().top / 4),
    }));
  const before = await place();
  expect(before).toMatchObject({ query: 'region=eu', focused: 'gamma', open: 'gamma' });

  await report(world, 'gamma', 'Error', '1.1.0', MARKUP, [stillOn('istio', '1.0.0')]);
  await expect.poll(names).toEqual(['gamma', 'alpha']);
  expect(await place()).toEqual(before);
  expect(await tab.texts('#failing .message')).toContain(MARKUP);
  expect(await tab.text('#fleet details[open]')).toContain(MARKUP);
  expect(await tab.text('#fleet details[open]')).toContain('1.0.0 → 1.1.0');
  expect(await tab.text('#modules tr')).toMatch(/1.0.0 on 3 ?1 on 1.0.0 set to 1.1.0$/);
  expect(await tab.text('#fleet details[open] .command code')).toMatch(
    /^sluice explain kyma\/gamma -n \S+ --kubeconfig \//,
  );
  expect(await tab.texts('main img')).toEqual([]);

  proxy.cut();
  await expect.poll(() => tab.text('#alert')).toMatch(/^Lost the cluster. What you see is from .* out of date/);
  await world.delete(kyma('alpha', 'regular', []));
  proxy.intercept = undefined;
  proxy.mend();
  await expect.poll(() => tab.text('#link')).toMatch(/Live|Partial/);
  expect(await names()).toEqual(['gamma']);

  ui.child.kill('SIGINT');
  expect((await ui.closed)[0]).toBe(0);
  await expect.poll(() => tab.text('#alert')).toMatch(/^Lost sluice ui. What you see is from/);
  expect(await tab.texts('main.stale')).toHaveLength(1);
  expect(proxy.writes).toEqual([]);
  expect(tab.errors).toEqual([]);
  expect(tab.requests.filter((url) => !url.startsWith(bare))).toEqual([]);
});
