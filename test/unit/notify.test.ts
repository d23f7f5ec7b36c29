import { readFileSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { githubStatusUrl, gitlabStatusUrl } from '../../src/agent/notify/address.ts';
import { Delivery } from '../../src/agent/notify/delivery.ts';
import { owedAfter } from '../../src/agent/notify/outbox.ts';
import { lookAtRollouts } from '../../src/agent/notify/rollouts.ts';
import { Sender } from '../../src/agent/notify/sender.ts';
import { SyncTopic } from '../../src/agent/notify/syncs.ts';
import { keyOf } from '../../src/api/object.ts';
import { runController } from '../../src/kube/controller.ts';
import { DEFAULT_HOSTS } from '../../src/net/hosts.ts';
import { PROJECT } from '../support/cli.ts';
import { loopbackServer } from '../support/repo.ts';
import { reported, rolloutIn } from '../support/snapshots.ts';

const MANUAL = readFileSync(`${PROJECT}/docs/hooks-and-notifications.md`, 'utf8');
const EXAMPLE = JSON.parse(/```json([^`]*)```/.exec(MANUAL)[1]);
const START = 1_800_000_000_000;
const DAY = 24 * 3_600_000;

/** `answer` gives `[status, headers, body]`, or nothing to stay silent. Each wait moves the clock to its end. */
async function standIn(answer = (_post, _number) => [200], hosts = DEFAULT_HOSTS) {
  const [posts, logs] = [[], []];
  let now = START;
  const server = await loopbackServer(async (request, response) => {
    const post = { path: request.url, headers: request.headers, at: now - START, body: await json(request) };
    const [status, headers, body] = answer(post, posts.push(post)) ?? [];
    if (status === 0) response.destroy();
    else if (status) response.writeHead(status, headers).end(body);
  });
  const clock = {
    now: () => now,
    after(ms, action) {
      const end = now + ms;
      const timer = setImmediate(() => {
        now = Math.max(now, end);
        action();
      });
      return () => clearImmediate(timer);
    },
  };
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const write = (fields, message) => logs.push({ ...fields, message });
  const data = { token: btoa('planted-token\n'), address: btoa(`${server.url}/planted-path\n`) };
  const [syncs, outboxes] = [new Map(), new Map()];
  const delivery = new Delivery(
    { clock, log: { debug: write, warn: write }, cluster: { get: async () => ({ data }) } },
    { syncs, outboxes, sender: new Sender(clock, stop.signal, hosts), onSettled() {} },
  );
  const ignore = () => {};
  void runController(delivery.controller('deliver'), {
    log: { debug: ignore, warn: write },
    signal: stop.signal,
    observer: { onStart: ignore, onPass: ignore },
  });
  const owed = () => [...outboxes.values()].flatMap((outbox) => outbox.owed).filter(({ to }) => to.length > 0);
  function owe(sync, found, ageMs = 0) {
    syncs.set(keyOf(sync), sync);
    outboxes.set(keyOf(sync), { owed: owedAfter(owed(), sync, { found }, now - ageMs)[0] });
    delivery.wake(sync);
  }
  function tell(receivers, { sync: given, ageMs, ...news } = {}) {
    const notify = receivers.map((receiver) =>
      typeof receiver === 'string' ? { type: receiver, secretRef: { name: 's' } } : receiver,
    );
    const url = EXAMPLE.url.replace('//', '//user:planted-password@');
    const { namespace, name, reason, message, commit } = EXAMPLE;
    const changes = EXAMPLE.changes.map(({ text, ...change }) => change);
    const sync = { metadata: { namespace, name }, spec: { url, notify } };
    owe(given ?? sync, [{ news: { isReady: true, reason, message, commit, changes, ...news } }], ageMs);
  }
  return {
    url: server.url,
    posts,
    logs,
    tell,
    owe,
    owed,
    settled: () => vi.waitUntil(() => owed().length === 0, { timeout: 5000, interval: 5 }),
    logged: (lines) => vi.waitUntil(() => logs.length >= lines, { timeout: 5000, interval: 5 }),
  };
}

test.each([
  ['github', '/repos/platform/config', { state: 'failure', context: 'sluice/kcp-system/default' }, 140],
  ['gitlab', '/api/v4/projects/platform%2Fconfig', { state: 'failed', name: 'sluice/kcp-system/default' }, 255],
])('%s gets a status that fits, and none without a commit', async (type, path, body, length) => {
  const host = await standIn();
  const receiver = { type, address: host.url, secretRef: { name: 's' } };
  host.tell([receiver], { commit: undefined });
  host.tell([receiver], { isReady: false, message: `🎉${'x'.repeat(500)}` });
  await host.logged(1);
  expect(host.posts).toMatchObject([
    { path: `${path}/statuses/${EXAMPLE.commit.id}`, headers: { authorization: 'Bearer planted-token' }, body },
  ]);
  expect(host.posts[0].body.description).toHaveLength(length);
  expect(host.posts[0].body.description.includes('🎉')).toBe(type === 'gitlab');
});

test.each(['github', 'gitlab'])('%s is told that a commit is pending while its deletes are under way', async (type) => {
  const host = await standIn();
  host.tell([{ type, address: host.url, secretRef: { name: 's' } }], { isReady: false, reason: 'Pruning' });
  await host.logged(1);
  expect(host.posts).toMatchObject([{ body: { state: 'pending' } }]);
});

test.each([
  [{ branch: 'release/1' }, 'refs/heads/earlier', 'release/1'],
  [{ tag: 'live' }, undefined, 'live'],
  [{ semver: '1.x' }, 'refs/tags/v1.2.0', 'v1.2.0'],
  [undefined, 'refs/heads/main', 'main'],
  [undefined, 'HEAD', undefined],
  [{ commit: EXAMPLE.commit.id }, undefined, undefined],
])("GitLab's status names the ref of a GitSync that follows %j, fetched as %s", async (ref, fetched, expected) => {
  const host = await standIn();
  const notify = [{ type: 'gitlab', address: host.url, secretRef: { name: 's' } }];
  const sync = { metadata: { name: 'default' }, spec: { url: EXAMPLE.url, ref, notify } };
  host.tell([], { sync, commit: { ...EXAMPLE.commit, ref: fetched } });
  await host.logged(1);
  expect(host.posts.map(({ body }) => body.ref)).toEqual([expected]);
});

test('a webhook gets the body that the manual shows', async () => {
  const host = await standIn();
  host.tell(['webhook']);
  await host.logged(1);
  expect(host.posts.map(({ path, body }) => [path, body])).toEqual([['/planted-path', EXAMPLE]]);
});

test('Slack gets text without mentions, within its limit, one message a second', async () => {
  const host = await standIn();
  const changes = Array(500).fill({ module: 'm'.repeat(150), channel: 'fast', type: 'added', to: '1.0.0' });
  host.tell(['slack'], { commit: { id: 'abc', subject: '<!channel> & @here' } });
  host.tell(['slack'], { message: '&'.repeat(5000), changes });
  await host.logged(2);
  const [first, second] = host.posts;
  expect(first.body.text).toMatch(/&lt;!channel&gt; &amp; @\u200bhere\n.*\n• keda: regular 1.0.0 → 1.1.0$/);
  expect(second.body.text).toMatch(/&amp;…\n.*\nand 4\d\d more$/s);
  expect(second.body.text.length).toBeLessThanOrEqual(4000);
  expect(second.at - first.at).toBe(1000);
});

const reset = START / 1000 + 90;

test.each([
  ['slack', [429, { 'Retry-After': '30' }], 30_000],
  ['webhook', [503, { 'Retry-After': new Date(START + 20_000).toUTCString() }], 20_000],
  ['github', [403, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset }], 90_000],
  ['github', [403, { 'x-ratelimit-remaining': '9', 'x-ratelimit-reset': reset }, 'secondary rate limit'], 60_000],
  ['gitlab', [429, { 'RateLimit-Reset': reset }], 90_000],
])('%s is left alone as long as %j asks', async (type, answer, wait) => {
  const host = await standIn((_, number) => (number === 1 ? answer : [200]));
  host.tell([type]);
  await host.logged(2);
  expect(host.posts.map(({ at }) => Math.round(at))).toEqual([0, wait]);
});

test.each([
  ['webhook', [500, {}, 'planted-answer'], /will try again: it answered 500/],
  ['slack', [0], /will try again.*ECONNRESET/],
  ['slack', [404, {}, 'planted-answer'], /will try again: it answered 404/],
  ['slack', [410], /gives up.*no longer in use/],
  ['github', [403, { 'x-ratelimit-remaining': '9' }], /will try again.*token's rights/],
  ['gitlab', [400, {}, '{"message":"Cannot transition status via :enqueue"}'], /^notified/],
  ['gitlab', [400], /gives up: it answered 400/],
  ['gitlab', [404, {}, '{"message":"404 References for commit Not Found"}'], /gives up.*on no branch/],
  ['gitlab', [409], /will try again: it answered 409/],
])('only what may pass is retried, and no secret shows: %s, %j', async (type, answer, line) => {
  const host = await standIn((_, number) => (number === 1 ? answer : [200]));
  host.tell([type], { message: `planted-token planted-password ${host.url}/planted-path` });
  expect(JSON.stringify(host.owed())).not.toContain('planted-password');
  await host.settled();
  expect(host.logs[0].message).toMatch(line);
  expect(host.posts).toHaveLength(line.source.includes('again') ? 2 : 1);
  expect(JSON.stringify([host.logs, host.posts.map(({ body }) => body)])).not.toContain('planted');
});

test('a silent or misconfigured receiver holds up no other', async () => {
  const host = await standIn(({ path }) => (path === '/silent' ? undefined : [200]));
  const silent = { type: 'webhook', address: `${host.url}/silent` };
  host.tell([
    silent,
    { type: 'slack' },
    { type: 'slack', address: 'planted' },
    { type: 'github', address: host.url },
    'webhook',
  ]);
  for (const line of [/needs an address/, /not an https/, /key token/, /notified/])
    await expect.poll(() => host.logs.map(({ message }) => message).join()).toMatch(line);
});

test('news keeps its order through an outage of many attempts', async () => {
  const host = await standIn((_, number) => [number <= 20 ? 502 : 200]);
  for (const message of ['a', 'b', 'c']) host.tell(['webhook'], { message });
  await host.settled();
  expect(host.posts.slice(20).map(({ body }) => body.message)).toEqual(['a', 'b', 'c']);
});

test('after a day, a receiver that is down is still owed the latest news, and one that denies us nothing', async () => {
  const [down, denying] = await Promise.all([standIn((_, number) => [number <= 5 ? 503 : 200]), standIn(() => [401])]);
  for (const host of [down, denying])
    for (const message of ['old', 'latest']) host.tell(['webhook'], { message, ageMs: DAY + 1 });
  await Promise.all([down.settled(), denying.settled()]);
  expect(down.posts.map(({ body }) => body.message)).toEqual(['old', ...Array(5).fill('latest')]);
  expect(denying.posts).toHaveLength(2);
});

test("a commit whose status always fails does not block the next commit's", async () => {
  const host = await standIn(({ path }) => [path.endsWith('/bad') ? 500 : 200]);
  for (const id of ['bad', 'good']) host.tell(['gitlab'], { commit: { id, subject: '' } });
  await expect.poll(() => host.owed().map(({ news }) => news.commit.id)).toEqual(['bad']);
});

test('an outbox stays within 512 KiB, keeps the latest news of each subject, and forgets a removed receiver', () => {
  const sync = (address) => ({ spec: { url: EXAMPLE.url, notify: [{ type: 'webhook', address }] } });
  const news = (message, rollout) => ({ news: { message, changes: [], rollout } });
  const flood = Array.from({ length: 400 }, (_, index) => news(String(index).padEnd(2000)));
  const found = [news('', { name: 'keda-regular', message: 'halted' }), ...flood];
  const [owed, dropped] = owedAfter([], sync('http://a.invalid'), { found }, 0);
  expect(JSON.stringify(owed).length).toBeLessThanOrEqual(512 * 1024);
  expect([owed[0].news.rollout.message, owed.at(-1).news.message.trim()]).toEqual(['halted', '399']);
  expect(owed.length + dropped).toBe(401);
  expect(owedAfter(owed, sync('http://b.invalid'), { found: [] }, 0)).toEqual([[], 0]);
  const address = 'http://a.invalid/planted';
  const [quoting] = owedAfter([], sync(address), { found: [news(`invalid value ${address}`)] }, 0);
  expect(quoting[0].news.message).not.toContain('planted');
});

test.each([
  ['https://u:p@github.com/o/r.git/', 'https://api.github.com'],
  ['git@github.com:o/r.git', 'https://api.github.com'],
  ['ssh://git@ssh.github.com:443/o/r', 'https://api.github.com'],
  ['acme@acme.ghe.com:o/r.git', 'https://api.acme.ghe.com'],
  ['https://git.example.com:8443/o/r', 'https://git.example.com:8443/api/v3'],
  ['ssh://git@git.example.com:2222/o/r.git', 'https://git.example.com/api/v3'],
])("GitHub's API follows from %s", (url, api) => {
  expect(githubStatusUrl(url, 'c')).toBe(`${api}/repos/o/r/statuses/c`);
});

test.each([
  ['git@gitlab.com:g/sub/r.git', undefined, 'https://gitlab.com'],
  ['ssh://git@altssh.gitlab.com:443/g/sub/r', undefined, 'https://gitlab.com'],
  ['https://u:p@example.com:8443/g/sub/r.git', undefined, 'https://example.com:8443'],
  ['https://example.com/lab/g/sub/r.git', 'https://example.com/lab/api/v4/', 'https://example.com/lab'],
])("GitLab's API follows from %s and address %s", (url, address, root) => {
  expect(gitlabStatusUrl(url, 'c', address)).toBe(`${root}/api/v4/projects/g%2Fsub%2Fr/statuses/c`);
});

const entry = (revision, to) => ({
  revision,
  subject: `to ${to}`,
  changes: [{ module: 'keda', channel: 'regular', to }],
});
const HISTORY = [{ revision: 'c3', subject: 'later', changes: [] }, entry('c2', '1.1.0'), entry('c1', '1.0.0')];

function gitSync(notify = [{ type: 'webhook' }], history = HISTORY, reason = 'Synced') {
  const status = { attemptedRevision: history[0]?.revision, appliedRevision: history[0]?.revision, history };
  return reported({ metadata: { name: 'default' }, spec: { url: EXAMPLE.url, notify } }, 'True', status, { reason });
}

test.each([
  ['an earlier release', undefined, []],
  ['a leader that recorded it', { reason: 'Synced', attempted: 'c2', applied: 'c2' }, []],
  ['a leader that recorded only the commit before', { reason: 'Synced', attempted: 'c1', applied: 'c1' }, [1]],
  ['a leader that recorded only its changes', { reason: 'Progressing', attempted: 'c2', applied: 'c2' }, [0]],
])('a new leader owes what is missing of the status left by %s', async (_, seen, changes) => {
  const sync = gitSync(undefined, HISTORY.slice(1));
  const topic = new SyncTopic({ get: () => sync, onChange: (listener) => listener(undefined, sync) });
  await topic.watch(() => {});
  const look = topic.look(sync, seen);
  expect(look.found.map(({ news }) => news.changes.length)).toEqual(changes);
  expect(topic.look(sync, look.seen)).toEqual({
    seen: { reason: 'Synced', attempted: 'c2', applied: 'c2' },
    found: [],
  });
});

/** What is found in each of a series of looks at one Rollout. */
function looks(seen, ...steps) {
  return steps.map(({ rollout, sync = gitSync(), isOwn = true }) => {
    const look = lookAtRollouts(sync, seen, [rollout], () => isOwn);
    seen = look.seen;
    return look.found.map(({ news, isOnlyStatus }) => news.rollout.reason + (isOnlyStatus ? ' status' : '')).join();
  });
}

const at = (reason, spec, status) => ({ rollout: rolloutIn(reason, spec, status) });

test('each state of a rollout is news once, and again when it comes back or asks for another approval', () => {
  const approval = (approvalRequest) => at('WaitingForApproval', {}, { approvalRequest });
  expect(looks({}, at('Halted'), at('Halted'), at('Progressing'), at('Halted'))).toEqual(['Halted', '', '', 'Halted']);
  expect(looks({}, approval('a'), approval('a'), approval('b')).map(Boolean)).toEqual([true, false, true]);
  expect(looks({}, at('Completed'), at('Completed', { id: 'r2' }))).toEqual(['Completed', 'Completed']);
});

test('a rollout is no news if it ended before the first look or under another GitSync, or is a baseline', () => {
  expect(looks(undefined, at('Completed'), at('Completed'))).toEqual(['', '']);
  expect(looks(undefined, at('Halted'), at('Halted'))).toEqual(['Halted', '']);
  expect(looks({}, { ...at('RolledBack'), isOwn: false }, at('RolledBack'))).toEqual(['', '']);
  expect(looks({}, at('Completed', { lastGoodVersion: '1.1.0' }, { phase: 'Completed' }))).toEqual(['']);
});

test("a rollout's commit status follows when the history gets the commit, and is not repeated when it loses it", () => {
  const unknown = { ...at('Completed'), sync: gitSync(undefined, []) };
  expect(looks({}, unknown, at('Completed'), unknown, at('Completed'))).toEqual([
    'Completed',
    'Completed status',
    '',
    '',
  ]);
});

async function announce(type, ...reasons) {
  const host = await standIn();
  const sync = gitSync([{ type, address: host.url, secretRef: { name: 's' } }]);
  for (const reason of reasons)
    host.owe(sync, lookAtRollouts(sync, {}, [rolloutIn(reason, {}, {}, 'see planted-token')], () => true).found);
  await host.settled();
  return host.posts;
}

test.each([
  ['github', 'context', 'failure'],
  ['gitlab', 'name', 'failed'],
])('%s gets a status for each rollout, in order, on the commit that released it', async (type, name, failure) => {
  const posts = await announce(type, 'WaitingForEvidence', 'Halted', 'Completed');
  expect(posts.map(({ body }) => body.state)).toEqual(['pending', failure, 'success']);
  expect(posts[1].path).toMatch(/statuses\/c2$/);
  expect(posts[1].body).toMatchObject({ [name]: 'sluice/ns/default/keda-regular', description: 'Halted: see ***' });
});

test("a rollout's news adds one field to a webhook's body, and the others still speak of the GitSync", async () => {
  const [{ body }] = await announce('webhook', 'RolledBack');
  expect(Object.keys(body)).toEqual([...Object.keys(EXAMPLE), 'rollout']);
  expect(body).toMatchObject({ name: 'default', ready: true, reason: 'Synced', commit: { id: 'c3' }, changes: [] });
  expect(body.rollout).toMatchObject({
    name: 'keda-regular',
    reason: 'RolledBack',
    message: 'see ***',
    commit: { id: 'c2' },
  });
  const documented = JSON.parse(`{${/```jsonc([^`]*)```/.exec(MANUAL)[1]}}`);
  expect(Object.keys(body.rollout)).toEqual(Object.keys(documented.rollout));
});

test('Slack is told which rollout it is, and how it stands', async () => {
  const [{ body }] = await announce('slack', 'Halted');
  expect(body.text).toBe('Rollout ns/keda-regular of 1.1.0: Halted\nCommit c2: to 1.1.0\nsee ***');
});
