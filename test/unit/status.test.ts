import picocolors from 'picocolors';
import { expect, test } from 'vitest';
import { approvalSample, evidenceSample, moduleSamples, rolloutRuntimeSamples } from '../../src/agent/gauges.ts';
import { overviewOf } from '../../src/explain/overview.ts';
import { overviewText } from '../../src/explain/overview-text.ts';
import { kyma, release, rolloutPolicy } from '../support/objects.ts';
import {
  abortedRollout,
  agentMarker,
  expeditedRollout,
  failedApp,
  forbidden,
  gitSync,
  heartbeat,
  lease,
  NOW,
  reported,
  rollout,
  rolloutIn,
  runtime,
  snapshot,
  stillOn,
  stoppedRollout,
  waitingForApproval,
  waitingForEvidence,
} from '../support/snapshots.ts';

const overview = (lists) => overviewOf(snapshot(lists), NOW);
const text = (lists) => overviewText(overview(lists), picocolors.createColors(false));

test('runtimes are counted by version and state, also those that no agent has seen', () => {
  const kymas = [
    runtime('a', '1.9.0'),
    runtime('b', '1.10.0'),
    runtime('c', '1.10.0', 'Error'),
    kyma('d', 'fast', ['keda']),
  ];
  const lists = { kymas, releases: [release('keda', { regular: '1.10.0', fast: '2.0.0' })] };
  expect(overview(lists).modules[0].versions).toMatchObject([
    { version: '1.10.0', runtimes: 2, states: { Error: 1, Ready: 1 } },
    { version: '1.9.0', runtimes: 1, states: { Ready: 1 } },
    { version: null, runtimes: 1, states: { Pending: 1 } },
  ]);
  expect(text(lists)).toMatch(/keda +2\.0\.0 +1\.10\.0 +2 on 1\.10\.0 \(1 Error\), 1 on 1\.9\.0, 1 on none/);
  expect(text(lists)).toContain('Kyma d: no agent has reported');
});

test('Kymas with one cause are one line, though their names and addresses differ', () => {
  const kymas = Array.from({ length: 5000 }, (_, index) =>
    index % 5
      ? runtime(`k${index}`, '1.0.0')
      : runtime(
          `k${index}`,
          '1.0.0',
          'Error',
          `k${index}: https://api.c${index}.example.com: ECONNREFUSED 10.0.0.${index % 250}:443`,
        ),
  );
  expect(overview({ kymas, leases: [lease('sluice', 1)] }).problems).toMatchObject([
    { count: 1000, modules: ['keda'], message: '<name>: <address>: ECONNREFUSED <address>' },
  ]);
  expect(text({ kymas, leases: [lease('sluice', 1)] }).split('\n').length).toBeLessThan(24);
});

test('many causes still fit a screen, and the rest is counted', () => {
  const kymas = Array.from({ length: 50 }, (_, index) => runtime(`k${index}`, '1.0.0', 'Error', `cause ${index}`));
  expect(text({ kymas, leases: [lease('sluice', 1)] })).toContain('and 42 more');
});

test('an expired Lease, a released one and a shard with no agent are problems', () => {
  const lists = {
    leases: [lease('sluice', 600), lease('sluice-shard-eu', 2), lease('sluice-shard-old', 2, ''), lease('other', 600)],
    kymas: [runtime('a', '1.0.0', 'Ready', undefined, { 'sluice.dev/shard': 'us' })],
  };
  const { agents, problems } = overview(lists);
  expect(agents.map(({ shard, state }) => `${shard} ${state}`)).toEqual([
    'null Expired',
    'eu Leading',
    'old Released',
    'us NoLease',
  ]);
  expect(problems.flatMap(({ names }) => names).sort()).toEqual(['main', 'shard old', 'shard us']);
  expect(text(lists)).toContain('pod-a last renewed its Lease 10m ago');
});

test('what could not be read never passes for healthy', () => {
  const shown = text({ gaps: [{ kind: 'Kyma', reason: 'Forbidden', message: 'no right' }] });
  expect(shown).toContain('Kyma: no right');
  expect(shown).not.toMatch(/Nothing is failing|0 Kymas/);
  const kymas = [runtime('a', '1.0.0')];
  expect(text({ kymas })).toContain('these states are no longer checked');
  expect(text({ kymas, leases: [lease('sluice', 1)] })).toContain('Nothing is failing');
});

test('a GitSync that waits says for what', () => {
  const waiting = { reason: 'RunningHooks', message: 'Job ns/migrate: this hook has not finished' };
  expect(text({ gitSyncs: [reported(gitSync(), 'Unknown', {}, waiting)] })).toMatch(/Progressing .*Job ns\/migrate/);
});

test('a GitSync shows its refused commit and held deletes, with no credentials or control characters', () => {
  const subject = `\u001b[2J see https://me:hunter2${'x'.repeat(60)}@example.com`;
  const status = {
    appliedRevision: 'aaaaaaa1',
    attemptedRevision: 'bbbbbbb2',
    held: { id: 'h1', objects: ['Kyma ns/a'] },
    counts: { held: 120 },
    history: [{ revision: 'aaaaaaa1', subject, appliedAt: '2030-01-01T11:00:00Z', changes: [] }],
  };
  const lists = { gitSyncs: [reported(gitSync({ url: 'https://me:hunter2@example.com/x' }), 'False', status)] };
  expect(text(lists)).toMatch(/Failing +aaaaaaa +"\\u001b.*60m ago; bbbbbbb is not applied; 120 deletes held/);
  expect(text(lists) + JSON.stringify(overview(lists))).not.toContain('hunter2');
});

test('a rollout shows its waves, and never the progress of the target before', () => {
  const policies = [rolloutPolicy({ waves: [{ percent: 10, soak: '1h' }] })];
  expect(overview({ policies, rollouts: [rollout({}, { wave: 2 })] }).rollouts[0].waves).toEqual([
    { size: 1, state: 'Passed', soak: '1h' },
    { size: 9, state: 'Current' },
  ]);
  const replaced = rollout({ version: '1.2.0' }, { phase: 'Completed' });
  expect(overview({ rollouts: [replaced] }).rollouts[0]).toMatchObject({ phase: 'Pending', waves: [] });
});

test('during a freeze, a rollout shows the policy that paces it, and its soak', () => {
  const spec = { waves: [{ percent: 10, soak: '1h' }] };
  const freeze = { ...rolloutPolicy({ paused: true }), metadata: { name: 'freeze' } };
  const rollouts = [rollout({}, { policy: { name: 'careful', spec } })];
  expect(overview({ policies: [rolloutPolicy(spec), freeze], rollouts }).rollouts[0]).toMatchObject({
    policy: 'careful',
    waves: [{ soak: '1h' }, { size: 9 }],
  });
});

test('a runtime counts for the version that it has, and the one that it is set to stands beside that', () => {
  const kymas = ['a', 'b', 'c'].map((name) => runtime(name, '1.0.1', 'Error'));
  kymas[0].status.conditions.push(stillOn('keda', '1.0.0'));
  kymas[1].status.conditions.push(stillOn('keda', ''));
  const wanted = [{ version: '1.0.1', runtimes: 1 }];
  expect(overview({ kymas }).modules[0].versions).toMatchObject([
    { installedVersion: '1.0.1', version: '1.0.1', runtimes: 1, wanted: [] },
    { installedVersion: '1.0.0', version: '1.0.0', runtimes: 1, wanted },
    { installedVersion: null, version: null, runtimes: 1, wanted },
  ]);
  expect(text({ kymas })).toContain('1 on 1.0.0 (1 Error; 1 set to 1.0.1), 1 on none (1 Error; 1 set to 1.0.1)');
  expect(moduleSamples(kymas[0])).toEqual([
    [{ module: 'keda', version: '1.0.0', state: 'Error', wanted_version: '1.0.1' }, 1],
  ]);
});

const COUNTS = { total: 0, done: 0, inFlight: 0, waiting: 0, failed: 0, skipped: 0 };

test.each([
  [
    'Completed',
    { total: 10, done: 7, failed: 1, skipped: 2 },
    [0, 10],
    'Empty Passed',
    /Completed .* 7\/10 done, 1 failed, 2 skipped/,
  ],
  ['Completed', {}, [0, 0], 'Empty Empty', /Completed .* nobody took part/],
  ['Completed', { total: 2, skipped: 2 }, [1, 1], 'Skipped Skipped', /0\/2 done, 2 skipped/],
  ['RolledBack', { total: 2, stranded: 1 }, [1, 1], 'RolledBack NotReached', /1 stranded \(shop\)/],
])(
  'a rollout that is %s with %j says whom it left, and passes no wave unseen',
  (phase, counts, waveSizes, waves, row) => {
    const stranded = counts.stranded && ['shop'];
    const rollouts = [rollout({}, { phase, waveSizes, stranded, counts: { ...COUNTS, ...counts } })];
    expect(
      overview({ rollouts })
        .rollouts[0].waves.map(({ state }) => state)
        .join(' '),
    ).toBe(waves);
    expect(text({ rollouts })).toMatch(row);
    const samples = Object.fromEntries(
      rolloutRuntimeSamples(rollouts[0]).map(([{ state }, amount]) => [state, amount]),
    );
    const { total, ...byState } = counts;
    expect(samples).toMatchObject({ failed: 0, skipped: 0, stranded: 0, ...byState });
  },
);

test('a wait for evidence is a problem, and feeds its alert', () => {
  const rollouts = [waitingForEvidence()];
  expect(text({ rollouts })).toMatch(
    /WaitingForEvidence +wave 1.*error +Rollout keda-regular: canary cannot be reached/s,
  );
  expect([evidenceSample(rollouts[0])[1], evidenceSample(rollout())[1]]).toEqual([1, 0]);
});

const SHOP = [runtime('shop', '1.0.0')];

test.each([
  ['a heartbeat', [heartbeat(5)], 'Running', /Nothing is failing/],
  [
    'a heartbeat that has run out',
    [heartbeat(99)],
    'Expired',
    /No agent is running, so these states are no longer checked/,
  ],
  ['a leader beside an old heartbeat', [heartbeat(99), lease('sluice', 1)], 'Leading', /Nothing is failing/],
  ['a heartbeat beside an old election', [heartbeat(1), lease('sluice', 99)], 'Running', /Nothing is failing/],
  ['one of two agents', [heartbeat(1, { kyma: 1, sync: 99 })], 'Running', /No agent runs the controllers sync,/],
])('an agent is judged by %s', (_, leases, state, verdict) => {
  expect(overview({ kymas: SHOP, leases }).agents).toMatchObject([{ state }]);
  expect(text({ kymas: SHOP, leases })).toMatch(verdict);
});

test("a shard's heartbeat speaks for that shard only", () => {
  const lists = { kymas: SHOP, leases: [heartbeat(99), heartbeat(1, {}, 'sluice-heartbeat-eu')] };
  expect(overview(lists).agents).toMatchObject([{ state: 'Expired' }, { shard: 'eu', state: 'Running' }]);
  expect(text(lists)).toContain('No agent runs for main, so some states');
});

test('Apps are shown, and so are other namespaces, unless they have an agent or this one has none', () => {
  const lists = {
    leases: [heartbeat(1)],
    apps: [failedApp('ns', 'web', 'cannot fetch https://me:hunter2@example.com')],
    otherApps: [failedApp('team', 'db', 'no quota'), failedApp('staging', 'db', 'theirs')],
    otherGitSyncs: [reported({ ...gitSync(), metadata: { namespace: 'team', name: 'default' } }, 'False')],
  };
  const served = { ...lists, agentMarkers: ['ns', 'staging'].map(agentMarker) };
  expect(overview(served).problems.flatMap(({ names }) => names)).toEqual(['team/default', 'web', 'team/db']);
  expect(text(served)).toMatch(/Apps\n +team\/db +Failing.*sluice reconcile default -n team/s);
  expect(text(served) + JSON.stringify(overview(served))).not.toContain('hunter2');
  expect(overview({ ...lists, agentMarkers: [agentMarker('staging')] }).apps).toMatchObject([{ name: 'web' }]);
});

test('other namespaces that cannot be read are a gap only where an agent serves them', () => {
  const gaps = forbidden('App', 'ConfigMap').map((gap) => ({ ...gap, otherNamespaces: true }));
  expect(text({ gaps, kymas: SHOP, leases: [heartbeat(1)] })).toContain('App in other namespaces: this account');
  expect(overview({ gaps, gitSyncs: [reported(gitSync())] }).gaps).toEqual([]);
});

test('a mistyped namespace is a problem, and the one with an agent is offered', () => {
  const lists = { agentMarkers: [agentMarker('kcp-system')] };
  expect(overview(lists).problems).toMatchObject([{ kind: 'Namespace' }]);
  expect(text(lists)).toMatch(/this namespace has no GitSync, release, Kyma.*sluice status -n kcp-system$/s);
});

test.each([
  ['halted', stoppedRollout('Halted'), 'wave 1 passed, wave 2 failed, wave 3 not reached'],
  ['aborted', abortedRollout(), 'wave 1 rolled back, wave 2 not reached, wave 3 not reached'],
  ['expedited at once', expeditedRollout(), 'wave 1 skipped, wave 2 skipped, wave 3 passed'],
  [
    'expedited later',
    rolloutIn('Progressing', { expedited: true }, { wave: 3, passedWaves: [1] }),
    'wave 1 passed, wave 2 skipped, wave 3 current',
  ],
  [
    'begun by an older release',
    rolloutIn('Progressing', {}, { wave: 3, passedWaves: [2] }),
    'wave 1 passed, wave 2 passed, wave 3 current',
  ],
  ['not approved', waitingForApproval(), 'wave 1 passed, wave 2 waiting for approval, wave 3 waiting'],
])('the waves of a rollout that was %s say what happened', (_, one, waves) => {
  expect(text({ rollouts: [one] })).toContain(waves);
});

test('a failed release shows the failing object, the readings and the ways out', () => {
  expect(text({ rollouts: [stoppedRollout('Halted')] })).toMatch(
    /check errors is Bad: shop read 0.2.*shop failed: .*keda-operator.*Next.*roll back: sluice rollout abort keda-regular -n ns/s,
  );
});

test('Kymas that failed a rollout in the same way are named together', () => {
  const [failures, cause] = [
    ['a', 'b'].map((name) => ({ name, wave: 1, message: 'no image' })),
    'a failed: no image; b failed: no image',
  ];
  const rollouts = [rolloutIn('Halted', {}, { phase: 'Halted', failures, cause }, `it is halted: ${cause}`)];
  expect(overview({ rollouts }).problems).toMatchObject([{ message: 'it is halted: a, b failed: no image' }]);
});

test("a wait for approval is no failure, feeds its metric, and has a command in which a version's text stays text", () => {
  const rollouts = [waitingForApproval("1.1.0'$(id)")];
  expect(overview({ rollouts }).problems).toEqual([]);
  expect(text({ rollouts })).toContain(String.raw`approve keda-regular --version '1.1.0'\''$(id)' --wave 2 -n ns`);
  expect([approvalSample(rollouts[0])[1], approvalSample(rollout())[1]]).toEqual([1, 0]);
});
