import { isStopped } from '../../src/release/pacing.ts';
import { waveOf } from '../../src/release/waves.ts';
import { rolloutPolicy } from '../support/objects.ts';
import { CHECK, Fleet } from './fleet.ts';
import { isCanary, Judge } from './judge.ts';
import { BAD_KINDS, MINUTE, NOISY } from './runtime.ts';

const FROZEN = 'operator.kyma-project.io/skip-reconciliation';
const TIERS = ['canary', 'canary', 'early'];

/** One random history. The same seed gives the same one, and `told` is what happened in it. */
class History {
  told = [];

  constructor(seed, tally) {
    this.state = Math.imul(seed, 0x9e3779b1) | 1;
    this.judge = new Judge(tally);
    this.fleet = this.judge.fleet = new Fleet(this.judge, this.below(5) ? 'regular' : 'mandatory');
    this.hasCheck = this.below(4) === 0;
    this.judge.gatedWaves = this.pick([[], [], [], [], [], [], [2], [1, 2]]);
    const canaries = this.pick([0, 1, 1, 2]);
    for (let index = 0; index < 4; index++)
      this.fleet.join(`k${index}`, index < canaries ? { tier: 'canary' } : {}, true);
    this.editPolicy();
    this.fleet.wake();
  }

  /** A xorshift generator. */
  below(limit) {
    this.state ^= this.state << 13;
    this.state ^= this.state >>> 17;
    this.state ^= this.state << 5;
    return (this.state >>> 0) % limit;
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  editPolicy(paused = false, tier = this.judge.firstTier) {
    for (const runtime of this.fleet.runtimes) this.noteCanary(runtime);
    this.judge.firstTier = tier;
    const first = {
      selector: { matchLabels: { tier } },
      soak: this.pick(['10m', '1h']),
      minReady: this.pick([1, 1, 2, '100%']),
      approval: this.judge.gatedWaves.includes(1),
    };
    const isGated = this.judge.gatedWaves.includes(2);
    const rest = isGated ? [{ percent: 100, approval: true }] : this.pick([[], [], [{ percent: 50, soak: '10m' }]]);
    const spec = {
      waves: [first, ...rest],
      checks: this.hasCheck ? [{ ...CHECK, failureLimit: this.pick([1, 1, 3]) }] : undefined,
      maxInFlight: this.pick([1, 2, 9]),
      maxFailures: this.pick([0, 0, 1, '50%']),
      onFailure: this.pick(['Halt', 'Rollback']),
      paused,
    };
    this.fleet.policy = rolloutPolicy(spec);
    this.judge.answered.clear();
    this.judge.mostInFlight = Math.max(this.judge.mostInFlight, spec.maxInFlight);
    return JSON.stringify(spec);
  }

  release(kind) {
    const { fleet, judge } = this;
    if (kind) fleet.release(kind);
    if (fleet.policy && kind) judge.mostInFlight = fleet.policy.spec.maxInFlight;
    if (!fleet.policy) judge.unpaced.add(fleet.version);
    return `${fleet.version}, which ${fleet.kindOf(fleet.version)}`;
  }

  /** A lasting fault may stop a version that the runtime has, and none that comes later. */
  fallIll(runtime, change) {
    this.judge.mayStop.add(runtime.begun);
    Object.assign(runtime, change);
  }

  /** One that is set to the release as a canary may get it after it has left the first wave. */
  noteCanary(runtime) {
    runtime.wasCanary ||= isCanary(runtime) && runtime.manifest?.spec.version === this.fleet.version;
  }

  label(runtime, name, value) {
    this.noteCanary(runtime);
    const { [name]: had, ...labels } = runtime.kyma.metadata.labels;
    runtime.kyma.metadata.labels = had ? labels : { ...labels, [name]: value };
  }

  steer(change) {
    if (this.fleet.rollout) Object.assign(this.fleet.rollout.spec, change(this.fleet.rollout));
  }

  approve() {
    const { spec, status } = this.fleet.rollout ?? {};
    if (!status?.approvalRequest || status.id !== spec.id || isStopped(this.fleet.rollout)) return false;
    spec.approved = status.approvalRequest;
    this.judge.approve(this.fleet.rollout);
    this.fleet.wake();
    return true;
  }

  finish() {
    const { fleet } = this;
    fleet.outage = undefined;
    if (!fleet.policy) this.judge.gatedWaves = [];
    fleet.policy ??= rolloutPolicy({
      waves: [{ selector: { matchLabels: { tier: this.judge.firstTier } } }],
      maxInFlight: 2,
    });
    for (const policy of [fleet.policy, fleet.freeze]) if (policy) policy.spec.paused = false;
    // The release would otherwise find nobody that the last one has not just cut off.
    fleet.kinds.forEach(
      (kind, version) => void (kind === 'cuts the runtime off' && fleet.kinds.set(version, 'never starts')),
    );
    for (const runtime of fleet.runtimes) {
      const staysDown = !isCanary(runtime) && (runtime.downUntil === Number.POSITIVE_INFINITY || this.below(5) === 0);
      this.fallIll(runtime, {
        isBroken: false,
        isRefusing: false,
        hasAgent: true,
        downUntil: staysDown ? Number.POSITIVE_INFINITY : 0,
      });
    }
    this.told.push(
      `at last, ${fleet.runtimes.filter(({ downUntil }) => downUntil).map(({ name }) => name)} stay down`,
      this.release('good'),
    );
    fleet.wake();
    do fleet.run(300 * MINUTE);
    while (this.approve());
    this.expectEnd();
  }

  expectEnd() {
    const { fleet, judge } = this;
    const members = fleet.runtimes.filter(({ kyma, pin }) => !kyma.metadata.labels[FROZEN] && !pin);
    const up = members.filter(({ downUntil }) => !downUntil);
    const { phase = 'Completed', wave, waitsFor, borrowed } = fleet.rollout?.status ?? {};
    if (phase === 'Completed' && up.every(({ installed }) => installed === fleet.version)) {
      judge.tally.endedWithSomeDown += Number(up.length < members.length);
      return;
    }
    // A wave with nobody to bear witness has to wait.
    const isEmptied = !up.some(({ kyma, name }) => name !== borrowed && waveOf(kyma, fleet.policy) === wave - 1);
    if (!(waitsFor && (wave === 1 ? up.length === 0 : isEmptied && wave <= fleet.policy.spec.waves.length)))
      judge.fail(`the good ${fleet.version} has not ended: ${JSON.stringify(fleet.rollout.status)}`);
  }
}

/** Each gets the history and one of its runtimes. */
const EVENTS = Object.entries({
  'release good': (history) => history.release('good'),
  'release bad': (history) => history.release(history.hasCheck && history.below(3) ? NOISY : history.pick(BAD_KINDS)),
  'revert, or release again'(history) {
    const { fleet, judge } = history;
    const latest = fleet.kinds.size - 1;
    fleet.minor = fleet.minor === latest ? Math.max(0, latest - 1) : latest;
    if (!judge.stopped.has(fleet.version)) judge.standIns.delete(fleet.version);
    return history.release();
  },
  retire({ fleet }) {
    fleet.isRetired = fleet.channel === 'mandatory' && !fleet.isRetired;
  },
  die: (history, runtime) => history.fallIll(runtime, { downUntil: Number.POSITIVE_INFINITY }),
  break: (history, runtime) => history.fallIll(runtime, { isBroken: true }),
  refuse: (history, runtime) => history.fallIll(runtime, { isRefusing: true }),
  'stop or start its shard': (_, runtime) =>
    void Object.assign(runtime, { isSharded: true, hasAgent: !runtime.hasAgent }),
  recover: (_, runtime) => void Object.assign(runtime, { downUntil: 0, isBroken: false, isRefusing: false }),
  // It passes well within the deadline, and is not followed at once by another.
  hiccup({ fleet }, runtime) {
    if (runtime.downUntil < fleet.now - 20 * MINUTE) runtime.downUntil = fleet.now + 4 * MINUTE;
  },
  join: (history) =>
    history.fleet.join(`k${4 + history.told.length}`, history.pick([{}, {}, { tier: 'canary' }]), false),
  leave({ fleet }, runtime) {
    if (fleet.runtimes.length > 1) fleet.runtimes = fleet.runtimes.filter((other) => other !== runtime);
  },
  pin(history, runtime) {
    const version = runtime.pin ? undefined : history.pick(['1.0.0', runtime.begun ?? '1.0.0']);
    runtime.isCounted = false;
    runtime.kyma.spec.modules = version || history.fleet.channel !== 'mandatory' ? [{ name: 'keda', version }] : [];
    return `${runtime.name} to ${version}`;
  },
  'delete manifest'(_, { manifest }) {
    if (manifest) manifest.metadata.deletionTimestamp = 'now';
  },
  freeze(history, runtime) {
    runtime.isCounted = false;
    history.label(runtime, FROZEN, 'true');
  },
  relabel: (history, runtime) => history.label(runtime, 'tier', history.pick(TIERS)),
  'edit waves': (history) => history.editPolicy(false, history.pick(TIERS)),
  'switch a freeze'(history) {
    const paused = history.pick([true, false, undefined]);
    history.fleet.freeze = { metadata: { name: 'black-friday' }, spec: { paused } };
    return `to ${paused}`;
  },
  'edit policy': (history) => history.editPolicy(history.below(4) === 0),
  'delete policy'({ fleet, judge }) {
    fleet.policy = undefined;
    const { id, phase, policy } = fleet.rollout?.status ?? {};
    if (
      fleet.rollout?.spec.version !== fleet.version ||
      id !== fleet.rollout.spec.id ||
      phase === 'Completed' ||
      !policy?.spec.waves
    )
      judge.unpaced.add(fleet.version);
  },
  'delete rollout'({ fleet, judge }) {
    fleet.rollout = undefined;
    judge.standIns.clear();
    judge.stopped.clear();
    if (!fleet.policy) judge.unpaced.add(fleet.version);
  },
  restart: (history) => history.fleet.restart(history.pick([1000, 30 * MINUTE])),
  pause: (history) => history.steer(() => ({ paused: true })),
  resume: (history) =>
    history.steer((rollout) => ({
      paused: false,
      aborted: false,
      ...(isStopped(rollout) && { resumes: (rollout.spec.resumes ?? 0) + 1 }),
    })),
  abort: (history) => history.steer(({ spec }) => history.judge.mayStop.add(spec.version) && { aborted: true }),
  expedite: (history) => history.steer(({ spec }) => history.judge.unpaced.add(spec.version) && { expedited: true }),
});

/** These come on top, in a history whose policy has a check or an approval. */
function playGates(history) {
  const { fleet, judge, told } = history;
  if (history.hasCheck && history.below(3) === 0) {
    fleet.outage = history.pick([undefined, undefined, 'down', 'NaN', 'empty']);
    told.push(`Prometheus is ${fleet.outage ?? 'well'}`);
  }
  if (judge.gatedWaves.length > 0 && history.below(2) === 0 && history.approve()) told.push('approve');
}

function play(history) {
  const { fleet, told } = history;
  told.push(JSON.stringify(fleet.policy.spec), `${fleet.channel}, canaries: ${fleet.runtimes.filter(isCanary).length}`);
  const releaseAt = history.below(3);
  for (let step = 0; step < 7; step++) {
    playGates(history);
    const [name, happen] = history.pick(step === releaseAt ? [EVENTS[0], EVENTS[1], EVENTS[1]] : EVENTS);
    const runtime = history.pick([fleet.runtimes[0], history.pick(fleet.runtimes)]);
    const minutes = history.pick([undefined, undefined, 0, 0, 3, 15, 90]);
    told.push(
      `${name} ${happen(history, runtime) ?? runtime.name}, then ${minutes === undefined ? 'one round' : `${minutes} min`}`,
    );
    fleet.wake();
    if (minutes === undefined) fleet.round(() => history.below(2) === 0);
    else fleet.run(minutes * MINUTE);
  }
  history.finish();
}

/** Plays these seeds' histories, and stops at the first that breaks an invariant. */
export function simulate(histories) {
  const tally = {
    played: 0,
    badWrites: 0,
    atMaxInFlight: 0,
    endedWithSomeDown: 0,
    approvedWrites: 0,
    failedChecks: 0,
    phases: new Set(),
  };
  for (let seed = 1; seed <= histories; seed++, tally.played++) {
    const history = new History(seed, tally);
    try {
      play(history);
    } catch (error) {
      return { ...tally, violation: `seed ${seed}: ${error.message}\n  ${history.told.join('\n  ')}` };
    }
  }
  return tally;
}
