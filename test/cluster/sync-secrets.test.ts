import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { AS_PROCESS } from '../support/agent.ts';
import { configMap, yaml } from '../support/objects.ts';
import { Repo } from '../support/repo.ts';
import { ageKey, PLANTED } from '../support/sops.ts';
import { argoHook, creations, job, secret, service } from '../support/workloads.ts';
import { World } from '../support/world.ts';

function filesBelow(folder) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return entries.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1'));
}

test('an encrypted file syncs, a wrong key or an edit changes nothing, and the value is seen only in its object', async (context) => {
  const [{ key, encrypt }, other] = [ageKey(context), ageKey(context)];
  const world = await World.on();
  const text = encrypt(secret('db', { password: PLANTED }));
  const repo = await new Repo({ 'db.yaml': text, 'plain.yaml': configMap('plain', { a: '1' }) }).serve();
  await world.secret('keys', { 'a.agekey': other.key });
  const agent = await world.agent(
    ['--controllers', 'sync', '--repo', repo.url, '--interval', '250ms', '--decryption-secret', 'keys'],
    undefined,
    AS_PROCESS,
  );
  const seen = [];
  async function says(reason, cause) {
    await world.becomes({ reason, message: expect.stringContaining(cause) });
    seen.push(await world.gitSync());
  }
  const password = async () => atob((await world.get(secret('db')))?.data.password ?? '');
  await says('InvalidCommit', 'db.yaml: none of the age keys opens it');
  expect(await world.deployed('ConfigMap')).toEqual([]);

  await world.secret('keys', { 'a.agekey': other.key, 'b.agekey': key });
  await says('Synced', '2 objects');
  const good = repo.head;
  expect(await password()).toBe(PLANTED);
  await world.patch(secret('db'), { stringData: { password: 'drifted' } });
  await expect.poll(password).toBe(PLANTED);

  await world.secret('keys', { 'b.agekey': other.key });
  await says('InvalidCommit', 'none of the age keys opens it');
  await world.patch(secret('db'), { stringData: { password: 'drifted' } });
  await expect.poll(password).toBe(PLANTED);
  await world.secret('keys', { 'b.agekey': key });

  repo.commit({ 'db.yaml': text.replace('name: db', 'name: stolen'), 'plain.yaml': configMap('plain', { a: '2' }) });
  await says('InvalidCommit', 'changed after it was encrypted');
  expect([await world.deployed('Secret'), (await world.get(configMap('plain'))).data]).toEqual([['db'], { a: '1' }]);

  // The server quotes a type that it does not know.
  repo.commit({
    'db.yaml': text,
    'web.yaml': encrypt(yaml(service('web', {}, { type: PLANTED })), { only: '^type$' }),
  });
  await says('ApplyFailed', 'in words that may quote a secret: spec.type has an unsupported value');
  const source = ['--repo', repo.folder];
  const commands = [
    ['sync', ...source, '--dry-run'],
    ['sync', ...source, '--dry-run', '-o', 'json'],
    ['status'],
    ['diff', good, ...source, '--cluster'],
  ];
  for (const args of commands) seen.push(await world.sluice(args));
  expect(seen.at(-1)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('1 object with encrypted values had no dry run'),
  });

  const inventories = (await world.list(configMap('any'), 'sluice.dev/record')).map(({ binaryData }) =>
    gunzipSync(Buffer.from(binaryData.chunk, 'base64')).toString(),
  );
  const events = await world.list({ apiVersion: 'v1', kind: 'Event' });
  await agent.stop('SIGKILL');
  const everything = JSON.stringify([seen, inventories, events, agent.logs, filesBelow(agent.home)]);
  expect([inventories.length, events.length > 0]).toEqual([1, true]);
  for (const form of [PLANTED, btoa(PLANTED), 'AGE-SECRET-KEY']) expect(everything).not.toContain(form);
});

test('encrypting the same values anew runs no Job or hook, also for another key, and a new value does', async (context) => {
  const [first, second] = [ageKey(context), ageKey(context)];
  const world = await World.on();
  const runs = await creations(world, job());
  const files = ({ encrypt }, password) => ({
    'db.yaml': encrypt(secret('db', { password })),
    'jobs.yaml': encrypt([job('once'), argoHook('migrate', 'PreSync')], { only: '^image$' }),
  });
  const repo = await new Repo().serve();
  await world.agent(['--controllers', 'sync']);
  async function sync(keys, changed) {
    await world.secret('keys', { 'a.agekey': keys.map(({ key }) => key).join('') });
    repo.commit(changed);
    await world.follow(repo, { decryption: { secretRef: { name: 'keys' } } });
    await world.becomes({ reason: 'Synced', message: expect.stringContaining(repo.head.slice(0, 7)) });
    return (await world.get(secret('db'))).metadata.resourceVersion;
  }
  const written = await sync([first], files(first, 'a'));
  expect(await sync([first], files(first, 'a'))).toBe(written);
  expect(await sync([first, second], files(second, 'a'))).toBe(written);
  expect(await sync([second], {})).toBe(written);
  expect(await sync([second], files(second, 'a'))).toBe(written);
  await sync([second], files(second, 'b'));
  expect(atob((await world.get(secret('db'))).data.password)).toBe('b');
  await expect.poll(() => runs).toEqual(['migrate', 'once', 'migrate']);
});
