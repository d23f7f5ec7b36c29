import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { build } from 'esbuild';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { scratchFolder } from '../support/files.ts';

// The workers run without inlining, which does pay off in loops as long as these.
beforeAll(() => setFlagsFromString('--turbo-inlining'));
afterAll(() => setFlagsFromString('--no-turbo-inlining'));

/** Bundled, since calls between modules are slow under vitest, and so that a rule can be cut out of the source. */
async function simulation(file, rule, replacement) {
  const outfile = join(scratchFolder(), 'simulation.cjs');
  function edited({ path }) {
    const source = readFileSync(path, 'utf8');
    expect(source).toContain(rule);
    return { contents: source.replace(rule, replacement), loader: 'ts' };
  }
  const setup = (bundler) => rule && bundler.onLoad({ filter: new RegExp(`src/release/${file}.ts$`) }, edited);
  const entryPoints = [join(import.meta.dirname, '../simulation/histories.ts')];
  await build({ entryPoints, outfile, bundle: true, platform: 'node', plugins: [{ name: 'edit', setup }] });
  return createRequire(import.meta.url)(outfile).simulate;
}

test('in 10,000 histories no bad release passes the first wave, no good one stops or stalls, and maxInFlight holds', async () => {
  const { violation, played, phases, ...tested } = (await simulation())(10_000);
  expect(violation).toBeUndefined();
  expect(played).toBe(10_000);
  expect([...phases].sort().join()).toBe(
    'Completed,Halted,Paused,Progressing,RolledBack,RollingBack,WaitingForEvidence',
  );
  for (const times of Object.values(tested)) expect(times).toBeGreaterThan(1000);
});

const PAST = 'got past the first wave';

test.for([
  ['the witness rule', PAST, 'rollout/evidence', 'witnessesNeeded(situation, inWave, progress);', '0;'],
  ['the check after the soak', PAST, 'rollout/evidence', 'return checks ?', 'return false ?'],
  ['the rank of a freeze switch', 'more than maxInFlight', 'waves', 'isSwitch(policy) ?', 'false ?'],
  ['a good reading after the soak', PAST, 'rollout/evidence', 'measuredAt >= end', 'true'],
  ['the rule that NaN is no evidence', PAST, 'rollout/reading', 'values.some(Number.isNaN)', 'false'],
  [
    'the rule that an outage is no failure',
    'has stopped',
    'rollout/reading',
    "is: 'unknown', why: sample",
    "is: 'bad', why: sample",
  ],
  ['a new request for each wave', 'no approval of wave 2', 'rollout/approval', 'approvedWave === wave', 'approvedWave'],
  ['the record of an approval', 'approval again', 'rollout/approval', 'approvedWave: wave,', ''],
  ['the wait for the agent of a shard', 'has stopped', 'rollout/admissions', '(member.isUnattended)', '(false)'],
])('without %s, the simulation finds a broken promise', async ([, broken, ...edit]) => {
  expect((await simulation(...edit))(1000).violation).toContain(broken);
});
