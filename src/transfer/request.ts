import { currentReady } from '../api/conditions.ts';
import type { Kyma } from '../api/generated/types.ts';
import { KYMA } from '../api/kinds.ts';
import { KLM } from '../api/lifecycle-manager.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import { keyOf, refOf } from '../api/object.ts';
import { sleep, systemClock, unlessAborted, withTimeout } from '../base/clock.ts';
import { durationMs } from '../base/duration.ts';
import { silentLog } from '../base/log.ts';
import { count, sortedBy } from '../base/text.ts';
import { inParallel } from '../deploy/model.ts';
import type { Cluster } from '../kube/cluster.ts';
import { startCache } from '../kube/context.ts';
import { ignoring } from '../kube/errors.ts';
import { storedAs } from '../release/annotations.ts';
import type { Transfer, TransferComparison } from '../release/management.ts';
import {
  asksForSluice,
  claimLabels,
  isClaimed,
  isLabelled,
  isOurs,
  managementOf,
  managementRecordOf,
} from '../release/management.ts';
import type { TransferProgress } from './progress.ts';
import { progressOfDryRun, progressOfTransfer, targetOfTransfer } from './progress.ts';

export interface TransferRequest {
  transfer: Transfer;
  namespace: string;
  names: string[];
  selector?: string;
  dryRun?: boolean;
  approve?: boolean;
  /** How long to wait while no Kyma gets further. */
  timeout: string;
  signal: AbortSignal;
  onProgress(name: string, progress: TransferProgress): void;
}

/** A Kyma that is ours and has been failing for this long is not waited for any more. */
const UNREADY_MS = 15_000;

async function chosenKymas(cluster: Cluster, { namespace, names, selector }: TransferRequest): Promise<Kyma[]> {
  if (names.length > 0 === Boolean(selector?.trim()))
    throw new Error('name the Kymas, or give --selector, but not both');
  if (names.length === 0) {
    const found = await cluster.list(KYMA, { namespace, labelSelector: selector });
    if (found.length === 0) throw new Error(`no Kyma in ${namespace} matches ${selector}`);
    return found;
  }
  return inParallel(new Set(names.map((name) => name.replace(/^kymas?\//i, ''))), async (name) => {
    const kyma = await cluster.get({ ...KYMA, namespace, name });
    if (!kyma) throw new Error(`there is no Kyma ${name} in ${namespace}`);
    return kyma;
  });
}

type Marks = Partial<Record<'labels' | 'annotations', Record<string, string | null>>>;

/** What asks the agent for the transfer. The state goes on record too, since without one it follows from the labels. */
function marksFor(transfer: Transfer, kyma: Kyma, request: string): Marks {
  const [state, isRecorded] = [managementOf(kyma), managementRecordOf(kyma) !== undefined];
  const annotations = { [ANNOTATION.requestedAt]: request, [ANNOTATION.approved]: null };
  const recorded = { ...annotations, ...(!isRecorded && { [ANNOTATION.management]: storedAs({ state }) }) };
  if (transfer === 'takeover') return { labels: { [LABEL.managed]: 'true' }, annotations: recorded };
  const withdrawn = isLabelled(kyma, LABEL.managed) && { [LABEL.managed]: null };
  if (state === 'Theirs') return { labels: { ...withdrawn }, annotations };
  return { labels: { ...withdrawn, [LABEL.managedBy]: KLM.name, ...claimLabels(kyma) }, annotations: recorded };
}

/** Whether the Kyma is where it should be, with no request for the other way to withdraw. */
function isThere(kyma: Kyma, { transfer, dryRun }: TransferRequest): boolean {
  if (managementOf(kyma) !== targetOfTransfer(transfer)) return false;
  return Boolean(dryRun) || (transfer === 'takeover' ? !isClaimed(kyma) : !asksForSluice(kyma));
}

/** One Kyma's request, from the label to the outcome. */
class Errand {
  progress: TransferProgress = { outcome: 'working', message: 'asked' };
  private asked?: Kyma;
  private changedAt = Date.now();
  private hasApproved = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly options: TransferRequest,
    readonly kyma: Kyma,
    private readonly request: string,
  ) {}

  async ask(): Promise<void> {
    const { transfer, dryRun } = this.options;
    // A real run still reports on such a Kyma, since it may not be Ready.
    if (isThere(this.kyma, this.options))
      return dryRun
        ? this.note({ outcome: 'done', message: `already ${transfer === 'takeover' ? 'Sluice' : KLM.name}'s` })
        : undefined;
    if (dryRun) return this.mark({ annotations: { [ANNOTATION.dryRun]: this.request } });
    // The marks hold the state, so they must not be written over a newer one.
    for (
      let [kyma, tries] = [this.kyma, 5];
      !this.asked;
      kyma = (await this.cluster.get({ ...refOf(kyma), ...KYMA })) ?? kyma
    )
      await this.mark(marksFor(transfer, kyma, this.request), kyma).catch(ignoring(...(--tries > 0 ? [409] : [])));
  }

  /** Resolves to whether the Kyma has got further. */
  async look(cached: Kyma | undefined): Promise<boolean> {
    const { transfer, dryRun } = this.options;
    const isBehind = cached && Number(cached.metadata.resourceVersion) < Number(this.asked?.metadata.resourceVersion);
    if (this.progress.outcome !== 'working' || isBehind) return false;
    const now = dryRun ? progressOfDryRun(transfer, cached) : progressOfTransfer(transfer, cached);
    if (now.outcome === 'stopped' && this.mayApprove(now.comparison)) {
      this.hasApproved = true;
      await this.mark({ annotations: { [ANNOTATION.approved]: now.comparison?.id ?? null } });
      this.note({ ...now, outcome: 'working', message: `approving ${count(now.comparison?.total ?? 0, 'change')}` });
      return true;
    }
    const isFailing = cached && isOurs(cached) && currentReady(cached)?.status === 'False' && transfer === 'takeover';
    if (now.message !== this.progress.message) this.note(now);
    else if (isFailing && Date.now() - this.changedAt >= UNREADY_MS) this.note({ ...now, outcome: 'failed' });
    else return false;
    return true;
  }

  /** A dry run leaves nothing on the Kyma. A run that has stopped notes what it is about to print. */
  async tidy(cached: Kyma | undefined): Promise<void> {
    const { outcome, comparison } = this.progress;
    const isReplaced = ![undefined, this.request].includes(cached?.metadata.annotations?.[ANNOTATION.dryRun]);
    const annotations: Marks['annotations'] = this.options.dryRun
      ? { [ANNOTATION.dryRun]: null, [ANNOTATION.dryRunResult]: null }
      : { [ANNOTATION.shown]: comparison?.id ?? null };
    if (this.asked && (this.options.dryRun ? !isReplaced : outcome === 'stopped'))
      await this.mark({ annotations }).catch(ignoring(404));
  }

  /** `--approve` covers what the last run has printed. In a first run it covers any changes but deletes. */
  private mayApprove(comparison: TransferComparison | undefined): boolean {
    const shown = this.kyma.metadata.annotations?.[ANNOTATION.shown];
    return (
      Boolean(this.options.approve) && !this.hasApproved && (shown ? shown === comparison?.id : !comparison?.deletes)
    );
  }

  private async mark(marks: Marks, unchanged?: Kyma): Promise<void> {
    const metadata = { ...marks, resourceVersion: unchanged?.metadata.resourceVersion };
    this.asked = await this.cluster.patch<Kyma>(refOf(this.kyma), { metadata });
  }

  private note(progress: TransferProgress): void {
    // The approved changes stay part of the result.
    this.progress = { ...progress, comparison: progress.comparison ?? this.progress.comparison };
    this.changedAt = Date.now();
    this.options.onProgress(this.kyma.metadata.name, progress);
  }
}

/** Asks the agent for a takeover or handback, and follows it. Resolves to each Kyma's progress, by name. */
export async function requestTransfer(
  cluster: Cluster,
  options: TransferRequest,
): Promise<Map<string, TransferProgress>> {
  const { transfer, namespace, signal } = options;
  const request = `${transfer} ${new Date().toISOString()}`;
  const errands = sortedBy(await chosenKymas(cluster, options), keyOf).map(
    (kyma) => new Errand(cluster, options, kyma, request),
  );
  const stop = new AbortController();
  const kymas = startCache({ cluster, namespace, clock: systemClock, log: silentLog, signal: stop.signal }, KYMA);
  try {
    await inParallel(errands, (errand) => errand.ask());
    await withTimeout(durationMs(options.timeout), options.timeout, signal, (until) =>
      unlessAborted(kymas.synced, until),
    );
    for (let quietSince = Date.now(); errands.some(({ progress }) => progress.outcome === 'working'); ) {
      const moved = await inParallel(errands, (errand) => errand.look(kymas.store.get(keyOf(errand.kyma))));
      if (moved.includes(true)) quietSince = Date.now();
      else await sleep(systemClock, 100, signal);
      if (signal.aborted || Date.now() - quietSince >= durationMs(options.timeout)) break;
    }
  } finally {
    stop.abort();
    await inParallel(errands, (errand) => errand.tidy(kymas.store.get(keyOf(errand.kyma))));
  }
  return new Map(errands.map(({ kyma, progress }) => [kyma.metadata.name, progress]));
}
