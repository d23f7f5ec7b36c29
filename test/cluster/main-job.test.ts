import { inject, test } from 'vitest';
import { rollTheFleet } from '../support/main-job.ts';
import { World } from '../support/world.ts';

test('a commit rolls the followers of a channel on their runtimes, and nobody else', async () => {
  await rollTheFleet(await World.on(), inject('servers').slice(1), { withPins: true });
});
