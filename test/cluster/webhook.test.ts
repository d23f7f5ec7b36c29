import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, inject, onTestFinished, test } from 'vitest';
import { CONFIG_MAP, CRD } from '../../src/api/builtin.ts';
import {
  callWebhook,
  clientConfig,
  conversionBecomes,
  convertedWidgets,
  keepDoing,
  review,
  service,
} from '../support/conversions.ts';
import { widget } from '../support/objects.ts';
import { Repo } from '../support/repo.ts';
import { World } from '../support/world.ts';

/** Node flags that set the agent's wall clock off by some hours, and by 25 more on SIGUSR2. */
function clockOffBy(hours) {
  const code = `let h=${hours};const now=Date.now;Date.now=()=>now()+h*36e5;process.on('SIGUSR2',()=>{h+=25})`;
  return { nodeArgs: ['--import', `data:text/javascript,${encodeURIComponent(code)}`] };
}

async function converts(world, group, size) {
  await world.apply(widget(group, 'w', { size }));
  expect((await world.get({ ...widget(group, 'w'), apiVersion: `${group}/v2` })).spec).toEqual({ replicas: size });
}

test('two replicas fail no conversion through rotations, and a renamed Service causes no conflict', async (context) => {
  const world = await World.on(inject('servers')[1]);
  const { group } = world;
  const name = `widgets.${group}`;
  const front = await service(world, 'sluice', context);
  // As pods do, they listen on the Service's port at addresses of their own.
  const replicas = ['127.78.0.1', '127.78.0.2'].map((host) => ({ host, port: front.port }));
  let turn = 0;
  const balancer = createServer((socket) => {
    const upstream = connect(replicas[turn++ % 2]);
    for (const side of [socket, upstream]) side.on('error', () => [socket.destroy(), upstream.destroy()]);
    socket.pipe(upstream).pipe(socket);
  });
  await once(balancer.listen(front.port, front.host), 'listening');
  onTestFinished(() => void balancer.close());

  const repo = new Repo({ 'widgets.yaml': convertedWidgets(group) });
  const held = await world.sluice(['sync', '--repo', repo.folder]);
  expect([held.code, held.stderr, await world.cluster.get({ ...CRD, name })]).toEqual([
    2,
    expect.stringContaining('waits for the webhook'),
    undefined,
  ]);
  const agents = await Promise.all(
    replicas.map(({ host, port }) =>
      world.agent([
        '--controllers',
        'crd',
        ...front.flags,
        '--webhook-listen',
        `${host}:${port}`,
        '--cert-lifetime',
        '6s',
      ]),
    ),
  );
  await conversionBecomes(world, name, { reason: 'NoCRD' });
  expect(await world.sluice(['sync', '--repo', repo.folder])).toMatchObject({ code: 0 });

  const leaves = replicas.map(() => new Map());
  const stops = [
    keepDoing((size) => converts(world, group, size)),
    ...replicas.map((replica, index) =>
      keepDoing(async () => {
        const { leaf, convertedObjects } = await callWebhook(
          replica,
          await clientConfig(world, name),
          review(`${group}/v2`, widget(group, 'w', { size: 1 })),
        );
        expect(convertedObjects[0].spec).toEqual({ replicas: 1 });
        leaves[index].set(leaf.serialNumber, leaf.issuer);
      }),
    ),
  ];
  await expect
    .poll(() => leaves.every((seen) => seen.size >= 4 && new Set(seen.values()).size >= 3), { timeout: 60_000 })
    .toBe(true);
  expect((await Promise.all(stops.map((stop) => stop()))).flat()).toEqual([]);
  expect((await world.sluice(['sync', '--repo', repo.folder])).stdout).toMatch(/0 changes/);
  const [conversion, definition] = convertedWidgets(group);
  repo.write({ 'widgets.yaml': [conversion, { ...definition, metadata: { name, labels: { team: 'a' } } }] });
  expect(await world.sluice(['diff', '--repo', repo.folder, '--cluster'])).toMatchObject({ code: 1 });

  await Promise.all(agents.map((agent) => agent.stop()));
  const renamed = await service(world, 'renamed', context);
  await world.agent(['--controllers', 'crd', ...renamed.flags, '--webhook-listen', `${renamed.host}:${renamed.port}`]);
  await expect.poll(async () => (await clientConfig(world, name)).service.name).toBe('renamed');
  await expect.poll(() => converts(world, group, 5).then(() => true)).toBe(true);
  const { managedFields } = (await world.cluster.get({ ...CRD, name })).metadata;
  expect(new Set(managedFields.map(({ manager }) => manager))).toEqual(
    new Set(['sluice', 'sluice-maintainer', 'kube-apiserver']),
  );
});

test('an expired Secret and a clock jump are survived by every CRD, and bad reviews by the server', async () => {
  const world = await World.on(inject('servers')[1]);
  const groups = [`a.${world.group}`, `b.${world.group}`];
  const names = groups.map((group) => `widgets.${group}`);
  const flags = ['--controllers', 'crd', '--webhook-listen', '127.0.0.1:0'];
  const configs = () => Promise.all(names.map((name) => clientConfig(world, name)));
  async function bothGetANewBundle(before) {
    const isNew = ([a, b]) => a !== undefined && a.caBundle === b?.caBundle && a.caBundle !== before?.caBundle;
    await expect.poll(async () => isNew(await configs())).toBe(true);
    return (await configs())[0];
  }
  const past = await world.agent(flags, undefined, clockOffBy(-50));
  const dividing = [{ from: 'spec.size', to: 'spec.replicas', toHub: 'self * self / self', fromHub: 'self' }];
  for (const object of [...convertedWidgets(groups[0], dividing), ...convertedWidgets(groups[1])])
    await world.cluster.apply(object, { fieldManager: 'test' });
  const expired = await bothGetANewBundle();
  await past.stop();

  const agent = await world.agent(flags, undefined, clockOffBy(0));
  const address = agent.logs.find(({ msg }) => msg === 'webhook listening');
  const fresh = await bothGetANewBundle(expired);
  for (const group of groups) await expect.poll(() => converts(world, group, 2).then(() => true)).toBe(true);
  const [group] = groups;
  const call = async (body) => callWebhook(address, (await configs())[0], body);
  const good = review(`${group}/v2`, widget(group, 'w', { size: 3 }));
  const before = Date.parse((await call(good)).leaf.validTo);

  agent.child.kill('SIGUSR2');
  await bothGetANewBundle(fresh);
  await expect.poll(async () => Date.parse((await call(good)).leaf.validTo) - before).toBeGreaterThan(23 * 3600_000);
  for (const group of groups) await converts(world, group, 4);

  for (const [body, status, message] of [
    ['{"request":', 400, /not the request of a ConversionReview/],
    [review(`${group}/v2`, null), 400, /not the request/],
    [Buffer.alloc(65 * 2 ** 20, ' '), 413, /limit of 64 MiB/],
    [review(`${group}/v9`, widget(group, 'w')), 200, /v9/],
    [review(`${group}/v2`, widget(group, 'w', { size: 0 })), 200, /Widget w: .*spec\.size/],
  ])
    expect(await call(body)).toMatchObject({
      status,
      result: { status: 'Failure', message: expect.stringMatching(message) },
    });
  expect(await call(good)).toMatchObject({ uid: 'u', result: { status: 'Success' } });
  const large = JSON.stringify(review(`${groups[1]}/v2`, widget(groups[1], 'w', { size: 1 }))).replace(
    ':1}',
    ':9007199254740993}',
  );
  expect((await callWebhook(address, (await configs())[1], large)).raw).toContain(
    '"spec":{"replicas":9007199254740993}',
  );

  const publication = await world.get({ ...CONFIG_MAP, metadata: { name: 'sluice-webhook' } });
  await world.delete(publication);
  await expect.poll(async () => (await world.get(publication))?.data).toEqual(publication.data);

  const [conversion] = convertedWidgets(group);
  await world.delete(conversion);
  await conversionBecomes(world, names[0], { reason: 'StillNeeded' });
  await converts(world, group, 6);

  // The way to take the delete back leaves the CRD with its webhook.
  await world.cluster.patch({ ...conversion, name: names[0] }, { metadata: { finalizers: null } });
  expect(await configs()).not.toContain(undefined);
  await world.cluster.apply(conversion, { fieldManager: 'test' });
  await conversionBecomes(world, names[0], { status: 'True' });
  await converts(world, group, 7);
});
