import { readFileSync } from 'node:fs';
import { expect, inject, test } from 'vitest';
import { CONFIG_MAP } from '../../src/api/builtin.ts';
import { ROLLOUT } from '../../src/api/kinds.ts';
import { putInEtcd } from '../support/etcd.ts';
import { Extensions } from '../support/extensions.ts';
import { configMap, release, template } from '../support/objects.ts';
import { ApiProxy } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { World } from '../support/world.ts';

/**
 * `released/format-1` is a config repo, and what etcd held once a release with the first stored formats had synced it,
 * rolled a module and run an Extension's plans. Never change those files: a new format gets a folder of its own.
 */
function released(file) {
  return readFileSync(`${import.meta.dirname}/released/format-1/${file}`, 'utf8').trim();
}

const NAME = 'format-one';

test('what the first release stored is taken over with no write to a deployed object, and is then rolled and pruned', async () => {
  const world = await World.on(undefined, NAME);
  const extensions = await Extensions.in(world);
  // Straight into etcd, since the records name UIDs and generations, which the API would not take.
  for (const [key, object] of released('etcd.jsonl').split('\n').map(JSON.parse))
    await putInEtcd(inject('etcdUrl'), `/${world.server.name}/${key}`, JSON.stringify(object));
  const { history } = (await world.gitSync()).status;
  const [rollout] = await world.list(ROLLOUT);
  const repo = await new Repo(JSON.parse(released('repo.json'))).serve();
  await world.patch(await world.gitSync(), { spec: { url: repo.url } });

  const proxy = await ApiProxy.start(world.server);
  const agent = await world.agent([], proxy);
  await world.synced(repo.head);
  for (const controller of ['kyma', 'manifest', 'rollout', 'extension', 'app'])
    await expect.poll(() => agent.passes(controller)).not.toEqual([]);
  // The commit has a new id, a record may gain a field, an owner gets its marker for an orphaning delete, and a payload's bytes are those of this Node's zlib.
  const expected =
    /(gitsyncs\/default|rollouts\/keda-regular)\/status|sluice-(inventory|payload|manifest|extension|app)-/;
  await expect.poll(() => world.list(CONFIG_MAP, 'sluice.dev/record=history')).toHaveLength(1);
  const firstHistory = `POST /api/v1/namespaces/${NAME}/configmaps`;
  expect(proxy.writes.filter((write) => write.includes(NAME) && !expected.test(write))).toEqual([firstHistory]);
  expect((await world.gitSync()).status.history.slice(1)).toEqual(history);
  expect((await world.get(rollout)).status).toMatchObject(rollout.status);

  const next = {
    'note.yaml': null,
    'keda.yaml': release('keda', { regular: '1.2.0' }),
    'keda-1.2.0.yaml': template('keda', '1.2.0', { link: 'repo:payloads/1.2.0.yaml' }),
    'payloads/1.2.0.yaml': configMap('keda-1.2.0', {}, { namespace: NAME }),
  };
  await world.synced(repo.commit(next));
  await extensions.edit(NAME, { spec: { parameters: { schema: 'c' } } });
  await expect.poll(() => world.module('shop', 'keda')).toMatchObject({ version: '1.2.0', state: 'Ready' });
  await expect
    .poll(() => extensions.runs(NAME))
    .toEqual(['deploy', 'migrate', 'migrate'].map((plan) => `${plan} 1.0.0 Succeeded`));
  expect(await world.deployed('ConfigMap')).toEqual(['keda-1.2.0', 'ledger']);
});
