import { ApiProxy } from './proxy.ts';
import { Repo } from './repo.ts';
import { World } from './world.ts';

/** An agent behind a proxy that has synced these files. `files` can be a function of the world. */
export async function syncing(files, spec, controllers = 'sync', options = undefined, server = undefined) {
  const world = await World.on(server);
  const proxy = await ApiProxy.start(world.server);
  const repo = await new Repo(typeof files === 'function' ? files(world) : files).serve();
  const agent = await world.agent(['--controllers', controllers], proxy, options);
  await world.follow(repo, spec);
  await world.synced(repo.head);
  return { world, proxy, repo, agent };
}

export function without(...names) {
  return Object.fromEntries(names.map((name) => [`${name}.yaml`, null]));
}

/** The flags of an elected agent that syncs only when its push hook, with the token in Secret `hook`, asks it to. */
export function onPushOnly(repo) {
  return ['--controllers', 'sync', '--leader-elect', '--repo', repo.url, '--interval', '1h', '--hook-secret', 'hook'];
}
