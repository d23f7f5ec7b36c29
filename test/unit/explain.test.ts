import picocolors from 'picocolors';
import { expect, test } from 'vitest';
import { rolloutStatus } from '../../src/controllers/rollout/status.ts';
import { explainExtension } from '../../src/explain/explain-extension.ts';
import { explainKyma } from '../../src/explain/explain-kyma.ts';
import { explanationText } from '../../src/explain/explanation-text.ts';
import { rolloutView } from '../../src/explain/rollouts.ts';
import { kyma, release, rolloutPolicy, template } from '../support/objects.ts';
import {
  gitSync,
  lease,
  NOW,
  reported,
  rollout,
  rolloutIn,
  snapshot,
  waitingForApproval,
  waitingForEvidence,
} from '../support/snapshots.ts';

const OP = 'operator.kyma-project.io';
const SYNCED = { metadata: { annotations: { 'sluice.dev/owner': 'GitSync/ns/default' } } };
const policies = [rolloutPolicy({ waves: [{ selector: { matchLabels: { tier: 'canary' } } }] })];

function manifest(version, { status, condition, annotations, installed = version } = {}) {
  const labels = { [`${OP}/managed-by`]: 'sluice', [`${OP}/module-name`]: 'keda' };
  const object = { metadata: { name: 'm', labels, annotations }, spec: { version } };
  return reported(
    object,
    status,
    { state: status === 'False' ? 'Error' : 'Ready', lastOperation: { operation: `applied ${installed}` } },
    condition,
  );
}

/** By default the Kyma is on 1.0.0, and its channel has 1.1.0. */
function explain({ labels, entries = ['keda'], manifests = [manifest('1.0.0')], status, edit, ...lists }) {
  const subject = reported(kyma('shop', 'regular', entries, labels), 'True', status);
  Object.assign(subject.metadata, edit);
  const defaults = {
    releases: [release('keda', { regular: '1.1.0' }, SYNCED)],
    templates: [template('keda', '1.0.0'), template('keda', '1.1.0')],
    gitSyncs: [reported(gitSync(), 'True', { appliedRevision: 'aaaaaaa1' })],
    leases: [lease('sluice', 1)],
  };
  return explainKyma({ snapshot: snapshot({ ...defaults, ...lists }), kyma: subject, manifests }, NOW);
}

const moved = [
  manifest('1.1.0', { annotations: { 'sluice.dev/rollout': 'r1', 'sluice.dev/previous-version': '1.0.0' } }),
];
const unreachable = { status: 'False', condition: { reason: 'RuntimeUnreachable', message: 'no answer' } };
const foreign = { modules: [{ name: 'keda', state: 'Error', message: 'Manifest x was not made by Sluice' }] };

test.each([
  ['its channel', { manifests: [manifest('1.1.0')] }, 'is on 1.1.0: that is what regular has', /^$/],
  ['a pin', { entries: [{ name: 'keda', version: '1.0.0' }] }, 'pins 1.0.0', /^$/],
  ['an agent that is about to act', {}, 'has yet to write 1.1.0', /^$/],
  ['a missing release', { releases: [] }, 'no ModuleReleaseMeta keda', /commit a ModuleReleaseMeta/],
  ['a missing channel', { releases: [release('keda', { fast: '1.1.0' })] }, 'no channel regular', /promote/],
  ['a missing template', { templates: [] }, 'no ModuleTemplate keda-1.1.0', /commit the template/],
  [
    'a beta label',
    { templates: [template('keda', '1.1.0', { metadata: { labels: { [`${OP}/beta`]: 'true' } } })] },
    'beta=true',
    /label Kyma shop/,
  ],
  ['the downgrade guard', { manifests: [manifest('2.0.0')] }, 'without consent', /--version 1.1.0 --rollback/],
  [
    'a window',
    { templates: [template('keda', '1.1.0', { spec: { requiresDowntime: true } })] },
    'needs downtime',
    /plan a window/,
  ],
  ['a rollout that has not started', { policies }, 'no Rollout of this version', /rollout controller/],
  [
    'a later wave',
    { policies, rollouts: [rollout({}, { soakUntil: 'noon' })] },
    'wave 2 of 2, and wave 1 soaks until noon',
    /expedite keda-regular/,
  ],
  [
    'a wave that waits for approval',
    { policies, rollouts: [waitingForApproval()] },
    'in wave 2 of 3, which waits for approval',
    /^open wave 2: sluice rollout approve keda-regular --version 1.1.0 --wave 2 -n ns$/,
  ],
  [
    'a check with no data',
    {
      policies,
      rollouts: [
        rolloutIn(
          'WaitingForEvidence',
          {},
          { checks: [{ name: 'errors', state: 'NoData', message: '503' }] },
          'no reading',
        ),
      ],
    },
    'no reading',
    /^see that Prometheus answers the query of check errors; or .*rollout expedite/,
  ],
  ['a full wave', { policies, rollouts: [rollout({}, { wave: 2 })] }, 'is not admitted yet', /--watch/],
  [
    'a paused rollout',
    { policies, rollouts: [rollout({ paused: true })] },
    'Rollout keda-regular is paused',
    /rollout resume/,
  ],
  ['a paused policy', { policies: [rolloutPolicy({ paused: true })] }, 'careful is paused', /paused: false/],
  ['a halt whose policy is gone', { rollouts: [rollout({}, { phase: 'Halted' })] }, 'has stopped', /abort.*resume/],
  [
    'a rollback whose bad template is gone',
    { manifests: moved, templates: [template('keda', '1.0.0')], rollouts: [rollout({ aborted: true })] },
    'no ModuleTemplate keda-1.1.0',
    /only if 1.1.0 was not at fault, start it over at wave 1/,
  ],
  [
    'a halt, whose failures a resume would accept',
    { policies, rollouts: [rollout({}, { phase: 'Halted', failures: [{ name: 'canary', wave: 1 }] })] },
    'has stopped',
    /only if 1.1.0 is not at fault, accept that canary failed and let it reach more Kymas: sluice rollout resume/,
  ],
  [
    'a rollback that has stranded it',
    { policies, rollouts: [rollout({}, { phase: 'RolledBack', stranded: ['shop'] })] },
    'this Kyma is stranded',
    /promote a mended keda/,
  ],
  [
    'a wave with no witness',
    { policies, rollouts: [waitingForEvidence()] },
    'canary cannot be reached',
    /mend the Kymas of wave 1.*with no evidence/,
  ],
  [
    'a target that is not proven, for a new Kyma',
    { policies, manifests: [], rollouts: [rollout({ lastGoodVersion: '1.0.0' })] },
    '1.1.0 is not proven yet, so a new Kyma gets the last good version, 1.0.0',
    /^sluice rollout status/,
  ],
  [
    'its wave, for a new mandatory module',
    {
      policies,
      entries: [],
      manifests: [],
      releases: [release('keda', undefined, { spec: { mandatory: { version: '1.1.0' } } })],
      rollouts: [{ ...rollout({ channel: 'mandatory' }, { fromNothing: true }), metadata: { name: 'keda-mandatory' } }],
    },
    'waits for its turn: this Kyma is in wave 2 of 2',
    /expedite keda-mandatory/,
  ],
  [
    'a policy that its Rollout has kept',
    { rollouts: [rollout({}, { policy: { name: 'careful', spec: policies[0].spec } })] },
    'this Kyma is in wave 2 of 2',
    /expedite/,
  ],
  [
    'a dead runtime',
    { manifests: [manifest('1.1.0', { ...unreachable, installed: '1.0.0' })] },
    'is on 1.0.0, and is set to 1.1.0: Error: no answer',
    /kyma-name=shop/,
  ],
  ["another's Manifest", { manifests: [], status: foreign }, 'not made by Sluice', /^$/],
  ['a freeze', { labels: { [`${OP}/skip-reconciliation`]: 'true' } }, 'freezes the Kyma', /take label/],
  [
    "its shard's dead agent",
    { labels: { 'sluice.dev/shard': 'eu' }, leases: [lease('sluice-shard-eu', 99)] },
    'not running: shard eu',
    /--shard eu/,
  ],
  ['a removal', { entries: [] }, 'is to go', /^$/],
])('a version is explained by %s', (_, situation, why, advice) => {
  const { chains, next } = explain(situation);
  expect(chains[0].summary).toContain(why);
  expect(next.join('\n')).toMatch(advice);
});

test('the commit that moved the channel is named, and so is a newer one that is refused', () => {
  const changes = [{ module: 'keda', channel: 'regular', from: '1.0.0', to: '1.1.0' }];
  const history = [{ revision: 'aaaaaaa1', subject: 'Ship\u001b[2J', appliedAt: '2030-01-01T11:55:00Z', changes }];
  const status = { appliedRevision: 'aaaaaaa1', attemptedRevision: 'bbbbbbb2', history };
  const gitSyncs = [reported(gitSync(), 'False', status, { reason: 'InvalidCommit', message: 'bbbbbbb is refused' })];
  const text = explanationText(explain({ gitSyncs }), picocolors.createColors(false));
  expect(text).toContain('1.0.0 → 1.1.0 came 5m ago with aaaaaaa "Ship\\u001b[2J"');
  expect(text).toMatch(/Note: .*bbbbbbb is refused\n\nNext\n +mend or revert bbbbbbb/);
});

test.each([
  ['RunningHooks', 'Unknown', {}, /^wait for the hook/],
  ['Pruning', 'Unknown', {}, /finalizer/],
  ['FieldConflict', 'False', {}, /sluice.dev\/ignore/],
  ['PruneHeld', 'False', { held: { id: 'h1', adoptions: 1, objects: ['a'] } }, /the 1 adoption: sluice approve/],
])('a GitSync with reason %s has a step of its own', (reason, ready, fields, advice) => {
  const status = { appliedRevision: 'aaaaaaa1', attemptedRevision: 'bbbbbbb2', ...fields };
  const gitSyncs = [reported(gitSync(), ready, status, { reason, message: 'the cause' })];
  expect(explain({ gitSyncs }).next).toEqual([expect.stringMatching(advice)]);
});

test('each check is a step, with its reading', () => {
  expect(explain({ policies, rollouts: [waitingForApproval()] }).chains[0].steps).toContainEqual({
    name: 'check',
    state: 'ok',
    detail: 'errors is Good: 1 Kyma within bounds, at 0.002',
  });
});

test('a status about an earlier spec is called stale', () => {
  expect(explain({ edit: { generation: 2 } }).steps).toContainEqual(
    expect.objectContaining({ name: 'status', detail: expect.stringMatching(/^stale/) }),
  );
});

test('nothing is decided from inputs that could not be read', () => {
  const { chains, next } = explain({
    gaps: [{ kind: 'ModuleReleaseMeta', reason: 'Forbidden' }],
    releases: [],
    status: { modules: [{ name: 'keda', version: '1.0.0', state: 'Ready' }] },
  });
  expect(chains[0].summary).toBe("keda: the Kyma's status says 1.0.0, Ready");
  expect(next).toEqual(['get the right to list ModuleReleaseMeta']);
});

test('an Extension is explained by its failed plan, and its parameters are not shown', () => {
  const spec = { source: { package: { name: 'ledger' } }, parameters: { password: 'hunter2' } };
  const extension = reported({ kind: 'Extension', metadata: { name: 'books' }, spec }, 'False', {
    installedBundle: { name: 'ledger.v1', version: '1.0.0' },
    conditions: [{ type: 'Resolved', status: 'True', message: 'ledger.v2 from Catalog c, then 3.0.0' }],
  });
  const run = { sequence: 2, plan: 'upgrade', bundle: { version: '2.0.0' }, parameters: spec.parameters };
  const executions = [{ metadata: {}, spec: run, status: { phase: 'Failed', message: 'Job migrate failed' } }];
  const catalogs = [reported({ metadata: { name: 'c' }, spec: { source: 'https://me:hunter2@example.com/c' } })];
  const explanation = explainExtension({ snapshot: snapshot({ catalogs }), extension, executions }, NOW);
  expect(explanation.chains[0].summary).toBe('ledger is on 1.0.0: run 2, upgrade 2.0.0, Failed: Job migrate failed');
  expect(explanation.next).toEqual(['sluice history books -n ns']);
  expect(JSON.stringify(explanation)).toContain('then 3.0.0');
  expect(JSON.stringify(explanation)).not.toContain('hunter2');
});

test('the installed version stands beside the one that is set, and a completed rollout says whom it left', () => {
  const rollouts = [rollout({}, { phase: 'Completed', counts: { total: 9, done: 6, failed: 1, skipped: 2 } })];
  const [chain] = explain({ rollouts, manifests: [manifest('1.1.0', { ...unreachable, installed: '1.0.0' })] }).chains;
  expect(chain).toMatchObject({ version: '1.1.0', installedVersion: '1.0.0', wantedVersion: '1.1.0' });
  expect(chain.steps.find(({ name }) => name === 'rollout').detail).toMatch(/completed, with 1 failed and 2 skipped/);
});

const clusterFlags = '--context prod';

test.for([
  [{ manifests: [manifest('1.1.0', { status: 'False' })] }, 'kubectl describe manifest m -n ns --context prod'],
  [
    { policies, rollouts: [rollout({}, { wave: 2 })] },
    'sluice rollout status keda-regular --watch -n ns --context prod',
  ],
  [{ policies, rollouts: [rollout({ paused: true })] }, 'sluice rollout resume keda-regular -n ns --context prod'],
  [{ policies, rollouts: [rollout()] }, 'sluice rollout expedite keda-regular -n ns --context prod'],
  [{ policies, rollouts: [waitingForApproval()] }, '--wave 2 -n ns --context prod'],
  [{ gitSyncs: [reported(gitSync({ suspend: true }))] }, 'sluice resume default -n ns --context prod'],
  // It edits a checkout, and needs no cluster.
  [{ manifests: [manifest('2.0.0')] }, 'sluice promote keda --to regular --version 1.1.0 --rollback'],
])('a suggested command reaches the cluster that it is about (%#)', ([facts, ending]) => {
  expect(explain({ ...facts, clusterFlags }).next.map((line) => line.slice(-ending.length))).toEqual([ending]);
});

test("a Catalog's command has the flags and no namespace, and a command that a message only quotes stays text", () => {
  const message = 'its hook printed: kubectl delete pod db -n shop';
  const catalog = { metadata: { name: 'ops' }, spec: { source: 'repo:catalog' } };
  const catalogs = [reported(catalog, 'False', {}, { message })];
  const extension = reported({ kind: 'Extension', metadata: { name: 'books' }, spec: {} });
  const explanation = explainExtension(
    { snapshot: snapshot({ catalogs, clusterFlags }), extension, executions: [] },
    NOW,
  );
  expect(explanation.next).toEqual(['kubectl describe catalog ops --context prod']);
  expect(explanationText(explanation, picocolors.createColors(false))).toContain(`${message}\n`);
});

test.for([
  [{ approvalRequest: 'a1' }, 'Unknown'],
  [{ waitsFor: 'canary cannot be reached' }, 'False'],
])("with %j, the command in the agent's message is the one that is advised, flags and all", ([status, ready]) => {
  const object = rollout({}, status);
  const [condition] = rolloutStatus({ rollout: object, members: [] }, object.status, { places: [] }).components;
  const { message, next } = rolloutView(reported(object, ready, object.status, condition), [], clusterFlags);
  expect(next.at(-1).command).toMatch(/^sluice rollout .* -n ns --context prod$/);
  expect(message.split(': ').at(-1)).toBe(next.at(-1).command);
});
