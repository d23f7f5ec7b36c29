import { hasBegun, operationOf } from '../../src/release/installed.ts';
import { requestFor } from '../../src/release/rollout/reports.ts';

export const MINUTE = 60_000;
const DRIFT_CHECK = 5 * MINUTE;

/** A version is `1.<n>.0`, and behaves in one of these ways on every runtime. */
export const BAD_KINDS = ['never starts', 'is rejected', 'cuts the runtime off', 'dies late', 'has a dead link'];

/** This one is Ready, so only a history with a metric check releases it. */
export const NOISY = 'raises errors';

/** A runtime, and what the manifest controller would report of it. It sees the runtime only when a pass is due. */
export class Runtime {
  /** It does not answer before this time. */
  downUntil = 0;
  /** Its pods crash on any version. */
  isBroken = false;
  /** Its server rejects an object of any version. */
  isRefusing = false;
  /** It is in a shard of its own, whose agent may be down. */
  isSharded = false;
  hasAgent = true;
  seenAt = 0;
  manifest = undefined;
  /** The version of which it has had a first write, and the one that was last applied whole. */
  begun = undefined;
  begunAt = 0;
  installed = undefined;
  isExcused = false;
  /** The last check that it was asked for, and the last reason that it gave for its Manifest's generation. */
  check = undefined;
  said = undefined;
  /** What the judge remembers. */
  wasHealthy = false;
  wasCanary = false;
  isCounted = false;

  constructor(fleet, kyma) {
    this.fleet = fleet;
    this.kyma = kyma;
    this.name = kyma.metadata.name;
  }

  get pin() {
    return this.kyma.spec.modules[0]?.version;
  }

  setManifest(manifest) {
    manifest.metadata.generation = (this.manifest?.metadata.generation ?? 0) + 1;
    this.manifest = manifest;
    this.said = undefined;
  }

  health() {
    const [kind, age] = [this.fleet.kindOf(this.begun), this.fleet.now - this.begunAt];
    if (kind === 'is rejected' || this.isRefusing) return 'failed';
    const isUp =
      age >= MINUTE &&
      !this.isBroken &&
      (kind === 'good' || kind === NOISY || (kind === 'dies late' && age < 8 * MINUTE));
    return isUp ? 'ready' : 'progressing';
  }

  /** What Prometheus has of it. A runtime that is down is not scraped. */
  errorRate() {
    if (!this.installed || this.fleet.now < this.downUntil) return [];
    return [this.fleet.kindOf(this.installed) === NOISY ? 0.5 : 0];
  }

  /** One pass, if one is due. True if the status has changed. */
  pass() {
    const { manifest, fleet } = this;
    if (!manifest || !this.hasAgent || manifest.metadata.deletionTimestamp) return false;
    const isCalm = this.said === 'Ready';
    const isSampled = fleet.rollout?.status?.watched?.length > 0;
    if (isCalm && !isSampled && fleet.now - this.seenAt < DRIFT_CHECK) return false;
    const request = requestFor(manifest, fleet.pacing);
    const isAsked = request.check && request.check !== this.check;
    if (isCalm && !isAsked && fleet.now - this.seenAt < (request.isWatched ? 30_000 : DRIFT_CHECK)) return false;
    this.seenAt = fleet.now;
    return this.report(request, ...this.converge(request));
  }

  converge(request) {
    const { fleet, manifest } = this;
    const { version } = manifest.spec;
    if (fleet.now < this.downUntil) return ['False', 'RuntimeUnreachable'];
    if (fleet.kindOf(version) === 'has a dead link') return ['False', 'ContentUnavailable'];
    if (this.begun !== version) {
      if (!hasBegun(manifest) && !request.mayBegin) return ['Unknown', 'WaitingForRollout'];
      const isProven = !request.unprovenVersions?.includes(this.begun);
      this.isExcused = request.isPaced && this.begun && isProven && this.health() !== 'ready';
      fleet.onFirstWrite(this, version);
      [this.begun, this.begunAt, this.wasHealthy] = [version, fleet.now, false];
      if (fleet.kindOf(version) === 'cuts the runtime off') this.downUntil = Number.POSITIVE_INFINITY;
    }
    if (fleet.now < this.downUntil) return ['False', 'RuntimeUnreachable'];
    const health = this.health();
    if (health === 'failed') return ['False', 'ApplyFailed'];
    this.installed = version;
    if (health === 'progressing') return request.isOverdue ? ['False', 'Unhealthy'] : ['Unknown', 'RollingOut'];
    [this.isExcused, this.wasHealthy] = [false, true];
    return ['True', 'Ready'];
  }

  report(request, status, reason) {
    const { manifest, installed, begun } = this;
    const observedGeneration = manifest.metadata.generation;
    const check = request.check ?? this.check;
    const operation = operationOf({ installed, applying: begun === installed ? undefined : begun });
    const last = manifest.status?.lastOperation;
    if (reason === this.said && check === this.check && last?.operation === operation) return false;
    [this.said, this.check] = [reason, check];
    const conditions = [{ type: 'Ready', status, reason, message: reason, observedGeneration }];
    if (this.check) conditions.push({ type: 'Checked', message: this.check, observedGeneration });
    if (this.isExcused) conditions.push({ type: 'Excused' });
    const lastOperation =
      last?.operation === operation ? last : { operation, lastUpdateTime: new Date(this.fleet.now).toISOString() };
    manifest.status = { state: status === 'False' ? 'Error' : 'Processing', lastOperation, conditions };
    return true;
  }
}
