import { catalogueOf } from '../../src/release/catalogue.ts';
import { isFrozen } from '../../src/release/management.ts';
import { desiredManifest, installedBy, successorOf, updatedManifest } from '../../src/release/manifest.ts';
import { isStopped, pacingPolicy, policyToKeep } from '../../src/release/pacing.ts';
import { resolveModule } from '../../src/release/resolve.ts';
import { advance, nextAlarm } from '../../src/release/rollout/advance.ts';
import { queryKey } from '../../src/release/rollout/checks.ts';
import { memberOf, selectorOf } from '../../src/release/rollout/members.ts';
import { nextSpec } from '../../src/release/rollout/spec.ts';
import { policyFor } from '../../src/release/waves.ts';
import { kyma, release, template } from '../support/objects.ts';
import { MINUTE, Runtime } from './runtime.ts';

const TEMPLATES = Array.from({ length: 12 }, (_, minor) => template('keda', `1.${minor}.0`));
const cataloguesOf = (releaseOf) => TEMPLATES.map(({ spec }) => catalogueOf([releaseOf(spec.version)], TEMPLATES));
const mandatory = (annotations) => (version) =>
  release('keda', undefined, { metadata: { annotations }, spec: { mandatory: { version } } });
/** For each minor version that the channel can have. */
const CATALOGUES = {
  regular: cataloguesOf((version) => release('keda', { regular: version })),
  mandatory: cataloguesOf(mandatory()),
  retired: cataloguesOf(mandatory({ 'sluice.dev/retire': 'true' })),
};
const ENTRY = { name: 'keda' };
const INTERVAL = 7 * MINUTE;
export const CHECK = {
  name: 'errors',
  prometheus: { address: '', query: 'errors', runtimeLabel: 'runtime' },
  max: 0.1,
};

function firstManifest(channel) {
  const anyone = kyma('k', 'regular', []);
  return desiredManifest(anyone, resolveModule(anyone, ENTRY, undefined, CATALOGUES[channel][0]));
}

const FIRST = { regular: firstManifest('regular'), mandatory: firstManifest('mandatory') };

/** The three controllers around the pure steps, on a clock that jumps from one alarm to the next. */
export class Fleet {
  now = 100 * MINUTE;
  startedAt = 0;
  runtimes = [];
  kinds = new Map([['1.0.0', 'good']]);
  minor = 0;
  isRetired = false;
  /** The policy with the waves, one that only freezes, and the one of these that covers the channel. */
  policy = undefined;
  freeze = undefined;
  covering = undefined;
  rollout = undefined;
  alarm = 0;
  ids = 0;
  hasChanged = true;
  /** What is wrong with Prometheus, if anything, and its latest answer to the Rollout with this id. */
  outage = undefined;
  sample = undefined;
  pacing = { now: 0, policy: () => this.covering, rollout: () => this.rollout };

  /** `judge` hears of each first write and of each record. */
  constructor(judge, channel) {
    this.channel = channel;
    this.judge = judge;
  }

  get version() {
    return TEMPLATES[this.minor].spec.version;
  }

  get catalogue() {
    return CATALOGUES[this.isRetired ? 'retired' : this.channel][this.minor];
  }

  /** What a person has changed reaches the controllers. */
  wake() {
    this.covering = policyFor([this.policy, this.freeze].filter(Boolean), 'keda', this.channel);
    this.hasChanged = true;
  }

  kindOf(version) {
    return this.kinds.get(version);
  }

  release(kind) {
    this.minor = this.kinds.size;
    this.isRetired = false;
    this.kinds.set(this.version, kind);
  }

  join(name, labels, isRunning) {
    const runtime = new Runtime(this, kyma(name, 'regular', this.channel === 'mandatory' ? [] : ['keda'], labels));
    this.runtimes.push(runtime);
    if (!isRunning) return;
    const first = FIRST[this.channel];
    const own = { ...first.metadata.labels, 'operator.kyma-project.io/kyma-name': name };
    runtime.setManifest({ ...first, metadata: { ...first.metadata, labels: own } });
    runtime.begun = runtime.installed = '1.0.0';
    runtime.pass();
  }

  onFirstWrite(runtime, version) {
    this.judge.firstWrite(runtime, version);
  }

  /** With every field, as the pure steps run faster on objects of one shape. */
  specOf({ module, channel, version, lastGoodVersion, unprovenVersions, failedVersions }) {
    const id = `${++this.ids}`;
    return {
      module,
      channel,
      version,
      lastGoodVersion,
      unprovenVersions,
      failedVersions,
      id,
      paused: false,
      aborted: false,
      expedited: false,
      resumes: undefined,
      approved: undefined,
    };
  }

  /** Like the sampler, it asks only while a rollout runs, and after that rollout's first step. */
  samples({ spec, status }) {
    const isPolling = status?.id === spec.id && (status.phase === 'Progressing' || status.phase === 'Paused');
    if (!isPolling || this.sample?.id !== spec.id) this.sample = undefined;
    if (isPolling && !(this.now < this.sample?.takenAt + INTERVAL)) {
      const seriesOf = (runtime) => ({ NaN: [Number.NaN], empty: [] })[this.outage] ?? runtime.errorRate();
      const values = new Map(this.runtimes.map((runtime) => [runtime.name, seriesOf(runtime)]));
      this.sample = { id: spec.id, takenAt: this.now, ...(this.outage === 'down' ? { problem: 'down' } : { values }) };
    }
    return new Map(this.sample && [[queryKey(CHECK), this.sample]]);
  }

  rolloutPass() {
    const { pacing, rollout, now, startedAt, channel, catalogue } = this;
    const policy = pacingPolicy(pacing, 'keda', channel);
    this.alarm = Number.POSITIVE_INFINITY;
    if (!policy && !rollout) return;
    const target = { module: 'keda', channel, version: this.version };
    const around = { target, catalogue, pacing, policy, rollout };
    const members = this.runtimes
      .map(({ kyma, manifest, isSharded }) => memberOf(kyma, manifest, around, isSharded))
      .filter(Boolean);
    const next = nextSpec(target, rollout, members);
    if (next) this.rollout = { status: rollout?.status, spec: this.specOf(next) };
    if (next) return this.rolloutPass();
    if (!rollout) return;
    const [keptPolicy, kymaSelector] = [policyToKeep(this.covering, rollout), selectorOf(target, catalogue)];
    const samples = policy?.spec.checks && this.samples(rollout);
    const step = { rollout, policy, members, now, samples, startedAt, keptPolicy, kymaSelector };
    rollout.status = advance(step);
    // The heartbeat changes nothing while the agent runs, and `restart` has one just before it stops.
    this.alarm = nextAlarm(step, { ...rollout.status, observedAt: undefined });
    if (samples && (rollout.status.phase === 'Progressing' || rollout.status.phase === 'Paused'))
      this.alarm = Math.min(this.alarm, this.sample ? this.sample.takenAt + INTERVAL : now + 1000);
    this.judge.record(rollout);
  }

  kymaPass(runtime) {
    const { kyma, manifest } = runtime;
    if (!runtime.hasAgent || isFrozen(kyma)) return false;
    if (manifest?.metadata.deletionTimestamp) {
      runtime.setManifest({ ...successorOf(manifest), status: { lastOperation: manifest.status?.lastOperation } });
      return true;
    }
    const installed = manifest && installedBy(manifest);
    const isThere = installed?.version === this.version && installed.channel && !installed.isPending && !runtime.pin;
    if (isThere && !this.isRetired && !(this.rollout && isStopped(this.rollout))) return false;
    const decision = resolveModule(kyma, kyma.spec.modules[0] ?? ENTRY, installed, this.catalogue, this.pacing);
    if (decision.action === 'uninstall' && manifest) {
      runtime.manifest = runtime.begun = runtime.installed = undefined;
      return true;
    }
    if (
      decision.action !== 'set' ||
      (decision.version === installed?.version && decision.channel === installed.channel)
    )
      return false;
    const desired = desiredManifest(kyma, decision);
    runtime.setManifest(manifest ? updatedManifest(manifest, desired) : desired);
    return true;
  }

  /** One pass of each controller that is woken. A runtime for which `isLate` holds misses its turn. */
  round(isLate = () => false) {
    const isWoken = this.hasChanged || this.now >= this.alarm;
    if (isWoken) this.rolloutPass();
    this.hasChanged = false;
    for (const runtime of this.runtimes) {
      const [isMoved, isSeen] = [isWoken && this.kymaPass(runtime), isLate() || runtime.pass()];
      this.hasChanged ||= isMoved || isSeen;
    }
  }

  /** When a controller would next see something new. */
  nextMoment() {
    const ahead = (moment) => (moment > this.now ? moment : Number.POSITIVE_INFINITY);
    return this.runtimes.reduce(
      (soonest, { begunAt, downUntil }) => Math.min(soonest, ahead(begunAt + MINUTE), ahead(downUntil)),
      this.alarm,
    );
  }

  run(ms) {
    const end = this.now + ms;
    for (let rounds = 0; ; rounds++) {
      if (rounds > 500) throw new Error('the controllers never come to rest');
      this.round();
      if (this.hasChanged) continue;
      if (this.now === end) return;
      this.now = Math.min(end, this.nextMoment());
    }
  }

  restart(downMs) {
    this.rolloutPass();
    this.now += downMs;
    this.startedAt = this.now;
    this.sample = undefined;
  }
}
