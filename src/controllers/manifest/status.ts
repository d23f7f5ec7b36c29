import {
  type Component,
  conditionOf,
  conditionsFor,
  currentReady,
  failed,
  fine,
  pending,
  sumUp,
} from '../../api/conditions.ts';
import type { Manifest, State } from '../../api/generated/types.ts';
import { ANNOTATION, RECORD_CONDITION } from '../../api/names.ts';
import { refOf } from '../../api/object.ts';
import { canonicalJson } from '../../base/hash.ts';
import type { LiveObject } from '../../health/model.ts';
import type { Context } from '../../kube/context.ts';
import type { Reflector } from '../../kube/reflector.ts';
import type { ModuleContent } from '../../modules/content.ts';
import type { ModuleHealth } from '../../modules/health.ts';
import { imagesIn } from '../../modules/images.ts';
import type { ModuleRecord } from '../../modules/record.ts';
import { imagesNamedIn } from '../../release/images.ts';
import { type InstalledVersions, installationOf, operationOf } from '../../release/installed.ts';
import { timestamp } from '../../release/rollout/model.ts';
import { CONDITION, checkAnsweredBy, REASON, type Request } from '../../release/rollout/reports.ts';
import { type RunningVersion, reportedOn, runningCondition, withVersions, withWritten } from '../../release/running.ts';

const UNHEALTHY_FOR_MS = 10 * 60_000;

/** Builds a Manifest's status during one pass. Whatever the pass has not read from the runtime keeps its old value. */
export class ManifestStatus {
  private installation: InstalledVersions;
  private excuse?: string;
  private running: RunningVersion[];
  /** What this pass applies. */
  private written?: RunningVersion;

  /** `request` must have been read before the pass looks at the runtime. */
  constructor(
    private readonly context: Context & { manifests: Reflector<Manifest> },
    public manifest: Manifest,
    readonly request: Request,
  ) {
    this.installation = installationOf(manifest);
    this.running = reportedOn(manifest);
    this.excuse = conditionOf(manifest, CONDITION.excused)?.message;
  }

  /** Takes the installed versions and the excuse from the record on the runtime. */
  saw({ applied, content, excuse }: ModuleRecord): void {
    // A record of format 1 need not name the version that it last applied whole.
    const installed = applied && (content?.version ?? this.installation.installed);
    this.installation = { installed, applying: applied?.version === installed ? undefined : applied?.version };
    this.excuse = excuse;
    this.running = applied ? withVersions(this.running, [installed, applied.version]) : [];
  }

  /** Call before the content's first object is written. */
  applies(content: ModuleContent): void {
    this.written = {
      version: this.manifest.spec?.version ?? '',
      images: imagesIn(content, this.manifest.spec?.resource),
    };
    this.running = withWritten(this.running, this.written, content.variant !== undefined);
  }

  /** An upgrade leaves the default resource as it is, so it may name other images than the template does. */
  sawDefault({ metadata, status, ...content }: LiveObject): void {
    if (!this.written) return;
    this.written = {
      ...this.written,
      images: [...new Set([...this.written.images, ...imagesNamedIn(content)])].sort(),
    };
    this.running = withWritten(this.running, this.written, true);
  }

  /** Forgets the earlier versions and images, once `areGone` finds that none of their pods is left. */
  async dropEarlier(areGone: () => Promise<boolean>): Promise<void> {
    const { written, running } = this;
    if (!written || this.installation.applying || canonicalJson(running) === canonicalJson([written])) return;
    if (await areGone()) this.running = [written];
  }

  /** Says that the version is about to be written. It fails with 409 if the Manifest has changed meanwhile. */
  async announce(): Promise<void> {
    const { cluster, manifests } = this.context;
    const { metadata, spec, status } = this.manifest;
    this.installation = { ...this.installation, applying: spec?.version };
    const patch = {
      metadata: { resourceVersion: metadata.resourceVersion },
      status: { state: status?.state ?? 'Processing', lastOperation: this.lastOperation() },
    };
    this.manifest = await manifests.track(cluster.patch<Manifest>(refOf(this.manifest), patch, 'status'));
  }

  async report(state: State, components: Component[]): Promise<void> {
    const { reporter, manifests } = this.context;
    const check = this.request.check ?? checkAnsweredBy(this.manifest);
    const notes = [
      ...this.unhealthyStill(components),
      ...(this.excuse ? [fine(CONDITION.excused, 'UnhealthyBefore', this.excuse)] : []),
      ...(check ? [fine(CONDITION.checked, 'Checked', check)] : []),
      ...(this.mayRecord(state, components) ? [runningCondition(this.running)] : []),
    ];
    const fields = { state, lastOperation: this.lastOperation() };
    await reporter.status(manifests, this.manifest, {
      fields,
      components: [...components, ...notes],
      summed: components,
    });
  }

  /** Adds the `Frozen` condition, and leaves the rest of the status as it is. */
  async reportFrozen(message: string): Promise<void> {
    const [{ reporter, manifests, clock }, { manifest }] = [this.context, this];
    const [frozen] = conditionsFor(manifest, [fine('Frozen', 'Frozen', message)], clock.now());
    const others = manifest.status?.conditions?.filter(({ type }) => type !== 'Frozen') ?? [];
    await reporter.replaceStatus(manifests, manifest, {
      state: 'Processing',
      ...manifest.status,
      conditions: [frozen, ...others],
    });
  }

  /** Resolves to the state that it has reported. */
  async reportHealth(digest: string, health: ModuleHealth): Promise<State> {
    const version = this.manifest.spec?.version;
    const [state, healthy] = this.verdictOn(health);
    const installed = this.installation.applying
      ? pending('Installed', 'RunningHooks', healthy.message)
      : fine('Installed', 'Installed', `${version} is applied, from ${digest}`);
    await this.report(state, [installed, healthy]);
    return state;
  }

  /** An earlier release's Manifest gets the record with its next change of status, or on request, and not all at once. */
  private mayRecord(state: State, components: Component[]): boolean {
    const { manifest } = this;
    const isSame = manifest.status?.state === state && currentReady(manifest)?.reason === sumUp(components).reason;
    const isRequested = manifest.metadata.annotations?.[ANNOTATION.requestedAt] !== undefined;
    return !isSame || isRequested || conditionOf(manifest, RECORD_CONDITION.running) !== undefined;
  }

  private verdictOn(health: ModuleHealth): [State, Component] {
    if (health.state === 'ready')
      return ['Ready', fine('Healthy', 'Ready', `${this.manifest.spec?.version} is running`)];
    const { state, message, reason } = health;
    if (state === 'warning')
      return ['Warning', failed('Healthy', reason === 'FieldConflict' ? reason : 'ResourceWarning', message)];
    if (state === 'failed') return ['Error', failed('Healthy', reason ?? 'RolloutFailed', message)];
    const tooLong = this.whyTooLong();
    if (!tooLong) return ['Processing', pending('Healthy', 'RollingOut', message)];
    return ['Error', failed('Healthy', reason === REASON.edited ? reason : 'Unhealthy', `${tooLong}: ${message}`)];
  }

  /** While a Rollout has admitted the Manifest, the Rollout's deadline replaces the ten minutes. */
  private whyTooLong(): string | undefined {
    const { deadline, isOverdue } = this.request;
    const healthy = this.healthyCondition();
    const earlier = healthy?.status === 'False' && /^not healthy (within|for) \w+/.exec(healthy.message)?.[0];
    if (earlier) return earlier;
    if (deadline) return isOverdue ? `not healthy within ${deadline}` : undefined;
    const since = healthy?.status === 'Unknown' ? Date.parse(healthy.lastTransitionTime) : Number.POSITIVE_INFINITY;
    const appliedAt = Date.parse(this.lastOperation()?.lastUpdateTime ?? '') || 0;
    return Math.max(since, appliedAt) + UNHEALTHY_FOR_MS <= this.context.clock.now()
      ? 'not healthy for 10m'
      : undefined;
  }

  private healthyCondition(): ReturnType<typeof conditionOf> {
    const healthy = conditionOf(this.manifest, 'Healthy');
    return healthy?.observedGeneration === this.manifest.metadata.generation ? healthy : undefined;
  }

  /** Keeps a `Healthy` condition that this pass could not check, so that the ten minutes do not start again. */
  private unhealthyStill(components: Component[]): Component[] {
    const healthy = this.healthyCondition();
    return healthy && healthy.status !== 'True' && !components.some(({ type }) => type === 'Healthy') ? [healthy] : [];
  }

  private lastOperation(): NonNullable<Manifest['status']>['lastOperation'] {
    const [before, operation] = [this.manifest.status?.lastOperation, operationOf(this.installation)];
    if (before?.operation === operation) return before;
    return operation ? { operation, lastUpdateTime: timestamp(this.context.clock.now()) } : undefined;
  }
}
