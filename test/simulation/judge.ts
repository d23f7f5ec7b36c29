import { isStopped } from '../../src/release/pacing.ts';

export const isCanary = ({ kyma, fleet }) => kyma.metadata.labels?.tier === fleet.judge.firstTier;

/** The invariants. It knows what the history did to the fleet, and so when a promise does not apply. */
export class Judge {
  /** Versions that a person sent past the waves, or that had no policy. */
  unpaced = new Set();
  /** Versions that a person aborted, or under which a runtime fell ill for good. */
  mayStop = new Set();
  /** For each version, the runtimes that stood in for an empty first wave since its Rollout was made. */
  standIns = new Map();
  /** The versions that the Rollout knows to have stopped. These get no other stand-in when they are released again. */
  stopped = new Set();
  /** The waves that need an approval, and each `version/wave` that a person has approved. */
  gatedWaves = [];
  approved = new Set();
  /** The approvals that still hold, which Sluice must not ask for again. */
  answered = new Map();
  mostInFlight = 0;
  /** Whom the first wave selects. */
  firstTier = 'canary';

  constructor(tally) {
    this.tally = tally;
  }

  fail(message) {
    throw new Error(message);
  }

  firstWrite(runtime, version) {
    const { fleet } = runtime;
    // Only a version that had proven itself can excuse a runtime.
    if ((runtime.isBroken || runtime.isRefusing) && !runtime.isExcused) this.mayStop.add(version);
    if (runtime.pin || version === '1.0.0' || this.unpaced.has(version)) return;
    if (fleet.kindOf(version) !== 'good') this.badWrite(runtime, version);
    this.gatedWrite(runtime, version);
    if (runtime.begun && runtime.manifest.metadata.annotations['sluice.dev/rollout']) this.upgrade(runtime, version);
  }

  badWrite(runtime, version) {
    this.tally.badWrites++;
    if (isCanary(runtime) || runtime.wasCanary) return;
    const known = this.standIns.get(version) ?? runtime;
    if (runtime.fleet.rollout?.status.borrowed !== runtime.name || known !== runtime)
      this.fail(`${version}, which ${runtime.fleet.kindOf(version)}, got past the first wave to ${runtime.name}`);
    this.standIns.set(version, runtime);
  }

  approve({ spec, status }) {
    this.approved.add(`${spec.version}/${status.wave}`);
    this.answered.set(`${spec.id}/${spec.resumes}/${status.wave}`, spec.approved);
  }

  gatedWrite(runtime, version) {
    const { rollout } = runtime.fleet;
    const wave = isCanary(runtime) || runtime.wasCanary || rollout?.status.borrowed === runtime.name ? 1 : 2;
    const isGuarded = rollout?.status.borrowed === runtime.name && !isCanary(runtime) && !runtime.wasCanary;
    if (
      !(this.gatedWaves.includes(wave) || (isGuarded && this.gatedWaves.length > 0)) ||
      version !== rollout?.spec.version
    )
      return;
    if (this.approved.has(`${version}/${wave}`)) this.tally.approvedWrites++;
    else if (version !== rollout.spec.lastGoodVersion)
      this.fail(`${runtime.name} got ${version} with no approval of wave ${wave}`);
  }

  upgrade(runtime, version) {
    runtime.isCounted = true;
    const others = runtime.fleet.runtimes.filter(
      (other) =>
        other !== runtime &&
        other.isCounted &&
        other.begun === version &&
        other.manifest?.spec.version === version &&
        !other.wasHealthy &&
        !other.isExcused,
    );
    if (others.length + 1 === this.mostInFlight) this.tally.atMaxInFlight++;
    if (others.length >= this.mostInFlight)
      this.fail(`${runtime.name} is one more than maxInFlight ${this.mostInFlight}`);
  }

  record(rollout) {
    const { fleet } = this;
    const { version } = rollout.spec;
    for (const { name } of rollout.status.failures ?? []) {
      const failed = fleet.runtimes.find((runtime) => runtime.name === name);
      if (failed) failed.isCounted = false;
    }
    const { approvalRequest, wave, cause } = rollout.status;
    const answer = this.answered.get(`${rollout.spec.id}/${rollout.spec.resumes}/${wave}`);
    if (approvalRequest && answer && answer !== approvalRequest) this.fail(`wave ${wave} asks for its approval again`);
    if (cause?.includes('check errors')) this.tally.failedChecks++;
    // A Rollout that has ended keeps no policy.
    if (!fleet.policy && rollout.status.phase === 'Completed') this.unpaced.add(version);
    this.stopped[isStopped(rollout) ? 'add' : 'delete'](version);
    if (isStopped(rollout) && fleet.kindOf(version) === 'good' && !this.mayStop.has(version))
      this.fail(`the good ${version} has stopped: ${rollout.status.cause}`);
    this.tally.phases.add(rollout.status.waitsFor ? 'WaitingForEvidence' : rollout.status.phase);
  }
}
