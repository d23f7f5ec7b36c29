import { expect, test } from 'vitest';
import { AS_PROCESS } from '../support/agent.ts';
import { configMap } from '../support/objects.ts';
import { syncing } from '../support/syncing.ts';

const STAYING = Array.from({ length: 30 }, (_, index) => `stays-${index}`);
/** Three of the inventory, six creates, three updates and six deletes. */
const WRITES = 18;

function generation(round) {
  const own = Array.from({ length: 6 }, (_, index) => configMap(`round-${round}-${index}`));
  return [...STAYING.map((name, index) => configMap(name, { round: index < 3 ? `${round}` : '' })), ...own];
}

test('killed at any write of a sync, the agent ends with exactly the declared set, and what stays keeps its UID', async () => {
  let { world, repo, proxy, agent } = await syncing({ 'all.yaml': generation(0) }, {}, 'sync', AS_PROCESS);
  const uids = () => Promise.all(STAYING.map((name) => world.uid(configMap(name))));
  const original = await uids();
  const points = Array.from({ length: WRITES }, (_, index) => [index + 1, index % 2 === 0, index % 4 < 2]);
  points.push([1, false, true], [WRITES, true, false]);
  let round = 0;
  for (const [write, reachesServer, isOvertaken] of points) {
    proxy.forget();
    const reached = new Promise((resolve) => {
      proxy.intercept = (seen) => {
        const count = proxy.writes.filter((one) => one.includes('/configmaps')).length;
        if (seen.method === 'GET' || !seen.path.includes('/configmaps') || count < write) return false;
        if (count === write && reachesServer) seen.insteadOfAnswer = resolve;
        else if (count === write) resolve();
        return count > write || !reachesServer;
      };
    });
    repo.commit({ 'all.yaml': generation(++round) });
    await reached;
    await agent.kill(proxy);
    proxy.intercept = undefined;
    // The next commit may drop what the dead pass had only begun to create.
    if (isOvertaken) repo.commit({ 'all.yaml': generation(++round) });
    await world.patch(await world.gitSync(), { spec: { pruneLimit: { objects: 100 } } });
    // The binary dies at the first write and in the middle of the creates.
    agent = await world.agent(['--controllers', 'sync'], proxy, write === 4 ? AS_PROCESS : undefined);
    await world.synced(repo.head);
    await world.becomes({ status: 'True' });
    expect(await world.deployed('ConfigMap')).toEqual(
      generation(round)
        .map(({ metadata }) => metadata.name)
        .sort(),
    );
    expect(await uids()).toEqual(original);
  }
}, 240_000);
