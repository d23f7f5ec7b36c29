import type { Finding, ObjectChange, Report, SyncPlan } from '../api/generated/types.ts';
import { idOf, refOf } from '../api/object.ts';
import { sortedBy } from '../base/text.ts';
import type { Baseline } from '../checks/baseline.ts';
import { findingsOf, isError, sortFindings } from '../checks/findings.ts';
import { type Running, RunningTally } from '../checks/fleet-state.ts';
import { Usage } from '../checks/holds.ts';
import { checkForLifecycleManager, namespacesItServes } from '../checks/lifecycle-manager.ts';
import { type Raised, warning } from '../checks/raised.ts';
import { isBrokenCatalog } from '../config/catalogs.ts';
import { assignmentsIn, type Declared, type DeclaredObject } from '../config/declared.ts';
import type { StoredVerdicts } from '../crd/tightened.ts';
import type { ResolveOptions } from '../olm/resolve.ts';
import { asChange, movesBetween } from '../release/channels.ts';
import type { ContentSettings } from '../release/source.ts';
import { compareContent } from './content/compare.ts';
import type { Contents } from './content/model.ts';
import type { ContentMove } from './content/moves.ts';
import { contentMoves } from './content/moves.ts';
import { forecast } from './extensions/forecast.ts';
import { type FleetMember, fleetMembers } from './fleet.ts';
import type { FleetExport } from './fleet-export.ts';
import { heldDeletes } from './held.ts';
import { holdingOf, impactOf, versionCounts } from './impact.ts';
import type { ChangedObject, Preview } from './model.ts';
import { rolloutFindings } from './rollout-findings.ts';
import { type ModulePrediction, simulate } from './simulate.ts';
import type { Comparison } from './warnings.ts';
import { BASE_INVALID, fleetElsewhere, reviewerFindings } from './warnings.ts';
import type { SyncChoice } from './which-sync.ts';

export interface ComparedRevision {
  /** Null for the working tree. */
  commit: string | null;
  declared: Declared;
}

/** What a snapshot or a cluster adds to the two revisions. */
export interface Outside extends ResolveOptions, ContentSettings, Partial<FleetExport> {
  /** What the Manifests run, for the modules in `modulesInQuestion`. */
  running?: Running[];
  /** For maintenance windows. Default: the present. */
  now?: number;
  /** Replaces the base's objects as the baseline. */
  baseline?: Baseline;
  /** What the stored objects say of tightened CRDs. */
  stored?: StoredVerdicts;
  findings?: Raised[];
  sync?: SyncChoice;
  /** Sync's own dry run. Its holds are in `findings`, and replace the holds predicted from the revisions. */
  plan?: SyncPlan;
  /** Sync's errors, which come from comparing with what it last applied. */
  refusals?: Finding[];
}

/** An unreadable object is not a deleted object, so while there are errors, absent objects count as unchanged. */
export function completed(head: Declared, base: Declared): Declared {
  if (head.errors.length === 0) return head;
  const readable = [...head.objects].filter(([id, entry]) => !isBrokenCatalog(entry) || !base.objects.has(id));
  return {
    ...head,
    objects: new Map([...base.objects, ...readable]),
    rejected: new Map([...base.rejected, ...head.rejected]),
  };
}

export function changedObjects(base: Declared, head: Declared): ChangedObject[] {
  const { objects, rejected } = completed(head, base);
  const was = new Map([...base.objects, ...base.rejected]);
  const is = new Map([...rejected, ...objects, ...head.rejected]);
  const changed: ChangedObject[] = [];
  function add(action: ObjectChange['action'], { id, object, file }: DeclaredObject): void {
    changed.push({ change: { action, ...refOf(object), file }, before: was.get(id), after: is.get(id) });
  }
  for (const after of is.values())
    if (was.get(after.id)?.hash !== after.hash) add(was.has(after.id) ? 'update' : 'create', after);
  for (const before of was.values()) if (!is.has(before.id)) add('delete', before);
  return sortedBy(
    changed,
    ({ change: { kind, namespace = '', name, apiVersion } }) => `${kind} ${namespace} ${name} ${apiVersion}`,
  );
}

function usageOf(members: FleetMember[], predictions: ModulePrediction[]): Usage {
  const usage = new Usage();
  // The delete of a Kyma is itself held, so a Kyma that leaves the repo still counts.
  for (const kyma of members.flatMap(({ before, after }) => after ?? before ?? [])) usage.addKyma(kyma);
  for (const { kyma, template } of predictions) if (template) usage.addInstalled(kyma.metadata.namespace, template);
  return usage;
}

/** What the Kymas' statuses say, for each module of which no Manifest is known. */
function runningIn(predictions: ModulePrediction[], fromManifests: Running[]): Running[] {
  const known = new Set(fromManifests.map(({ namespace, module }) => `${namespace} ${module}`));
  const tally = new RunningTally();
  for (const { kyma, module, has, template } of predictions) {
    const { namespace } = kyma.metadata;
    if (has && template && !known.has(`${namespace} ${module}`))
      tally.add({ namespace, module, channel: has.channel, version: has.version, template });
  }
  return [...fromManifests, ...tally.all()];
}

/** Adds sync's other errors as warnings: they arise because the cluster is not at the base, not from the change. */
function withRefusals(findings: Finding[], refusals: Finding[] = []): Finding[] {
  const known = new Set(findings.filter(isError).map(({ code, file }) => `${code} ${file}`));
  const further = refusals
    .filter(({ code, file }) => !known.has(`${code} ${file}`))
    .map((refusal) => {
      const message = `compared with what the cluster has, sync would refuse this commit for ${refusal.code}: ${refusal.message}`;
      return { ...refusal, ...warning('refused-by-sync', message) };
    });
  return further.length > 0 ? sortFindings([...findings, ...further]) : findings;
}

export function findingsOnly(findings: Finding[]): Report {
  return { base: null, head: null, changes: [], objects: [], findings, impact: [], content: [] };
}

/** A change, as far as it can be judged without the content of its modules. */
export interface Simulation {
  from: ComparedRevision;
  to: ComparedRevision;
  outside: Outside;
  /** With those that are invalid. */
  objects: ChangedObject[];
  members: FleetMember[];
  situation: Comparison;
  moves: ContentMove[];
}

export function simulateChange(from: ComparedRevision, to: ComparedRevision, outside: Outside = {}): Simulation {
  const base = from.declared;
  const head = completed(to.declared, base);
  const objects = changedObjects(base, to.declared);
  const members = fleetMembers(base, head, outside.kymas ?? []);
  const { rollouts = [], running = [], now = Date.now() } = outside;
  const isDeclared = (id: string): boolean => base.objects.has(id) || head.objects.has(id);
  const policies = outside.policies?.filter((policy) => !isDeclared(idOf(refOf(policy)))) ?? [];
  const predictions = simulate(members, base, head, { rollouts, policies, running, now });
  const situation = {
    base,
    head,
    moves: movesBetween(assignmentsIn(base), assignmentsIn(head)),
    objects: objects.filter(
      ({ before, after }) => !base.rejected.has(before?.id ?? '') && !to.declared.rejected.has(after?.id ?? ''),
    ),
    predictions,
    usage: members.length > 0 || outside.kymas ? usageOf(members, predictions) : undefined,
  };
  return { from, to, outside, objects, members, situation, moves: contentMoves(situation, outside) };
}

function fleetFindings({ to, outside, members, situation }: Simulation): Raised[] {
  const served = namespacesItServes(members.flatMap(({ after }) => after ?? []));
  return [
    ...checkForLifecycleManager(
      to.declared,
      ({ id, hash, object }) => served.has(object.metadata.namespace) && situation.base.objects.get(id)?.hash !== hash,
    ),
    ...reviewerFindings(situation),
    ...fleetElsewhere(situation, outside.kymas ?? []),
    ...rolloutFindings(situation, outside.rollouts ?? []),
    ...(outside.plan ? [] : heldDeletes(situation, outside.sync ?? {})),
    ...(outside.findings ?? []),
  ];
}

export function previewOf(simulation: Simulation, contents: Contents): Preview {
  const { from, to, outside, objects, members, situation } = simulation;
  const { base, head, moves } = situation;
  const extensions = forecast(base, head, outside);
  const content = compareContent(simulation.moves, contents, extensions.content);
  const predictions = situation.predictions.map((one) => {
    const refusal = content.refusals.get(one);
    return refusal ? { ...one, refusal } : one;
  });
  const further = [...fleetFindings(simulation), ...extensions.findings, ...contents.findings, ...content.findings];
  const fleet = { running: runningIn(predictions, outside.running ?? []), rollouts: outside.rollouts ?? [] };
  const findings = findingsOf(to.declared, outside.baseline ?? base.objects, further, fleet, outside.stored);
  const impact = [...impactOf(predictions), ...extensions.impact];
  const report: Report = {
    base: from.commit,
    head: to.commit,
    changes: [...moves, ...extensions.moves].map(asChange),
    objects: objects.map(({ change }) => change),
    findings: withRefusals(findings, outside.refusals),
    impact: sortedBy(impact, ({ kind, namespace, name, module }) => `${kind} ${namespace} ${name} ${module}`),
    content: content.changes.map(({ entry }) => entry),
    ...(outside.plan && { plan: outside.plan }),
  };
  const versions = [...versionCounts(predictions.map(holdingOf)), ...extensions.versions];
  const sizes = { size: members.length, extensions: extensions.size, versions };
  return { report, path: head.path, objects, content: content.changes, secrets: contents.secrets, fleet: sizes };
}

/** One report for several landscapes. */
export function joinReports(previews: Pick<Preview, 'path' | 'report'>[]): Report {
  const [{ report: first }, second] = previews as [Preview, Preview?];
  if (!second) return first;
  const all = <T>(list: (report: Report) => T[]): T[] => previews.flatMap(({ report }) => list(report));
  return {
    base: first.base,
    head: first.head,
    changes: all(({ changes }) => changes),
    objects: all(({ objects }) => objects),
    findings: sortFindings(all(({ findings }) => findings)),
    impact: all(({ impact }) => impact),
    content: all(({ content }) => content),
    paths: previews.map(({ path, report }) => ({ path, report: { ...report } })),
  };
}

/** 0 for no change, 1 for changes, 2 for errors. */
export function exitCodeOf({ findings, objects }: Report): 0 | 1 | 2 {
  if (findings.some(isError)) return 2;
  return objects.length > 0 || findings.some(({ code }) => code === BASE_INVALID) ? 1 : 0;
}
