import type { Finding, GitSyncSpec } from '../../api/generated/types.ts';
import { messageOf, redact } from '../../api/text.ts';
import { findingsOf, isError } from '../../checks/findings.ts';
import { assignmentsIn, type Declared } from '../../config/declared.ts';
import { ConfigReader } from '../../config/reader.ts';
import { deploy } from '../../deploy/deploy.ts';
import { Inventory } from '../../deploy/inventory.ts';
import { listedLive } from '../../deploy/live.ts';
import { type Desired, type Result, resultsOf } from '../../deploy/model.ts';
import type { Context } from '../../kube/context.ts';
import type { Commit } from '../../sources/git/objects.ts';
import { openSource } from '../../sources/git/open.ts';
import type { GitSource } from '../../sources/git/source.ts';
import { runKustomize } from '../../sources/kustomize.ts';
import { isPayload } from '../../sources/payload-store.ts';
import { lastApplied } from './baseline.ts';
import { DesiredState } from './desired.ts';
import { SyncHolds } from './holds.ts';
import { recordAfter, recordIn, type SyncRecord } from './record.ts';

/** How far one pass got. */
export type Pass = { record: SyncRecord } & (
  | { outcome: 'unfetched'; message: string }
  | { outcome: 'refused'; commit: Commit; findings: Finding[] }
  | {
      outcome: 'deployed';
      commit: Commit;
      findings: Finding[];
      declared: Declared;
      results: Result[];
      holdId?: string;
      filesRead: number;
    }
);

export interface PassOptions {
  signal: AbortSignal;
  /** The id of a set of held deletes to go ahead with. */
  approved?: string;
}

interface Read {
  key: string;
  commit: Commit;
  declared: Declared;
  desired: Desired[];
}

/** Runs the passes of one sync, for the agent and for `sluice sync` alike. What it keeps between them is only a cache. */
export class Syncer {
  private readonly reader = new ConfigReader(runKustomize);
  private readonly desired: DesiredState;
  private readonly inventory: Inventory;
  private source?: { url: string; repo: GitSource };
  private last?: Read;

  constructor(
    private readonly context: Pick<Context, 'cluster' | 'namespace' | 'clock'>,
    name: string,
  ) {
    this.desired = new DesiredState(context.namespace);
    this.inventory = new Inventory(context.cluster, context.namespace, `GitSync/${context.namespace}/${name}`);
  }

  async pass(spec: GitSyncSpec, options: PassOptions): Promise<Pass> {
    const before = this.last;
    const [read] = await Promise.all([this.read(spec, options.signal).catch(messageOf), this.inventory.load()]);
    const record = recordIn(this.inventory.record);
    if (typeof read === 'string')
      return { outcome: 'unfetched', record, message: redact(`cannot fetch ${spec.url} (${read})`) };
    const { commit, declared, desired } = read;
    const findings = findingsOf(declared, await lastApplied(this.context.cluster, this.inventory, desired));
    if (findings.some(isError)) return { outcome: 'refused', record, commit, findings };
    const filesRead = read === before ? 0 : this.reader.filesRead;
    return { outcome: 'deployed', commit, findings, declared, filesRead, ...(await this.apply(read, spec, options)) };
  }

  async close(): Promise<void> {
    await this.source?.repo.close();
    this.source = undefined;
  }

  private async read({ url, ref = {}, path = '' }: GitSyncSpec, signal: AbortSignal): Promise<Read> {
    if (this.source?.url !== url) {
      await this.close();
      this.source = { url, repo: openSource(url) };
    }
    const commit = await this.source.repo.fetch(ref, signal);
    const key = `${commit.id} ${path}`;
    if (this.last?.key !== key) {
      const declared = await this.reader.read(commit.root, { path, namespace: this.context.namespace });
      this.last = { key, commit, declared, desired: this.desired.of(declared) };
    }
    return this.last;
  }

  private async apply(
    { commit, declared, desired }: Read,
    spec: GitSyncSpec,
    { signal, approved }: PassOptions,
  ): Promise<{ results: Result[]; holdId?: string; record: SyncRecord }> {
    const { cluster, namespace, clock } = this.context;
    const { inventory } = this;
    const holds = new SyncHolds(cluster, declared.objects.size, approved);
    const target = { cluster, inventory, live: listedLive(cluster), defaultNamespace: namespace, signal };
    const all = await deploy(target, desired, spec.prune === false ? undefined : holds);
    // A payload that is still in use goes by itself later, and needs nobody's attention.
    const results = all.filter(({ action, ref }) => action !== 'held' || !isPayload(ref));
    if (resultsOf(results, 'failed').length === 0) {
      inventory.setRecord(recordAfter(recordIn(inventory.record), commit, assignmentsIn(declared), clock.now()));
    }
    await inventory.save();
    return { results, holdId: holds.id, record: recordIn(inventory.record) };
  }
}
