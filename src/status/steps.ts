import { ANNOTATION } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { count, shortCommit } from '../api/text.ts';
import { agentOf, isDown } from './agents.ts';
import { type Health, healthOf } from './health.ts';
import { type SyncView, syncView } from './overview.ts';
import type { Gap, Picture } from './picture.ts';

/** One link of the chain from a commit to an installed version. */
export interface Step {
  name: string;
  state: 'ok' | 'waiting' | 'blocked' | 'warning' | 'unknown';
  detail: string;
  /** What a person can do about it. */
  next?: string;
}

/** A module of a Kyma, or the package of an Extension. */
export interface Chain {
  name: string;
  /** What its Manifest says, or the installed bundle. */
  version?: string;
  wantedVersion?: string;
  summary: string;
  steps: Step[];
}

/** What `sluice explain -o json` prints. */
export interface Explanation {
  kind: 'Kyma' | 'Extension';
  namespace: string;
  name: string;
  gaps: Gap[];
  /** What holds for every chain. */
  steps: Step[];
  chains: Chain[];
  next: string[];
}

export function step(name: string, state: Step['state'], detail: string, next?: string): Step {
  return { name, state, detail, next };
}

const STEP_STATES = {
  Ready: 'ok',
  Progressing: 'waiting',
  Failing: 'blocked',
  Pending: 'waiting',
  Stale: 'waiting',
} as const;

export function stateOf({ state }: Health): Step['state'] {
  return STEP_STATES[state];
}

/** The first step that blocks, else that waits, else that is in doubt. */
export function mostTelling(steps: Step[]): Step | undefined {
  return ['blocked', 'waiting', 'unknown', 'warning'].flatMap((state) => steps.filter((one) => one.state === state))[0];
}

export function explanationOf(
  subject: Pick<Explanation, 'kind' | 'name'>,
  { namespace, gaps }: Picture,
  steps: Step[],
  chains: Chain[],
): Explanation {
  const all = [...steps, ...chains.flatMap((chain) => chain.steps)];
  return { ...subject, namespace, gaps, steps, chains, next: [...new Set(all.flatMap(({ next }) => next ?? []))] };
}

/** Whether objects of a kind may exist though none was read. */
export function isHidden({ gaps }: Picture, kind: string): boolean {
  return gaps.some((gap) => gap.kind === kind && gap.reason !== 'NotInstalled');
}

function startAgent(shard: string | null): string {
  return `see that ${shard === null ? 'the agent' : `an agent with --shard ${shard}`} runs, and read its log`;
}

export function agentStep(picture: Picture, shard: string | null, now: number): Step {
  const agent = agentOf(picture, shard, now);
  const detail = `${shard === null ? '' : `shard ${shard}: `}${agent.message}`;
  if (isDown(agent)) return step('agent', 'blocked', `the agent is not running: ${detail}`, startAgent(shard));
  if (agent.state === 'NoLease' && shard !== null) return step('agent', 'warning', detail, startAgent(shard));
  return step('agent', agent.state === 'Leading' ? 'ok' : 'unknown', detail);
}

export function staleSteps(object: KubeObject, shard: string | null): Step[] {
  const { state, message } = healthOf(object);
  if (state !== 'Stale' && state !== 'Pending') return [];
  return [step('status', 'warning', state === 'Stale' ? `stale: ${message}` : message, startAgent(shard))];
}

/** The GitSync, or the inventory of `sluice sync`, that applied an object. */
export function syncRefOf({ metadata }: KubeObject): { namespace: string; name: string } | undefined {
  const [kind, namespace, name] = metadata.annotations?.[ANNOTATION.owner]?.split('/') ?? [];
  return kind === 'GitSync' && namespace && name ? { namespace, name } : undefined;
}

export function syncOf({ gitSyncs }: Picture, object: KubeObject): SyncView | undefined {
  const ref = syncRefOf(object);
  const sync = gitSyncs.find(({ metadata }) => metadata.name === ref?.name && metadata.namespace === ref.namespace);
  return sync && syncView(sync);
}

/** Where an object comes from. */
export function originStep(picture: Picture, object: KubeObject): Step {
  const [ref, sync, what] = [syncRefOf(object), syncOf(picture, object), `${object.kind} ${object.metadata.name}`];
  if (!ref) return step('commit', 'ok', `${what} was not applied from Git by Sluice`);
  if (!sync) {
    const why = isHidden(picture, 'GitSync') ? 'could not be read' : 'is gone, or was a run of sluice sync';
    return step('commit', 'unknown', `${what} comes from GitSync ${ref.namespace}/${ref.name}, which ${why}`);
  }
  return step('commit', 'ok', `${what} is as of ${shortCommit(sync.revision ?? 'none')}, by GitSync ${sync.name}`);
}

function syncStep(sync: SyncView, flag: string): Step {
  const { name, revision, attemptedRevision, held, state, reason, message } = sync;
  const at = `GitSync ${name} ${revision ? `is at ${shortCommit(revision)}` : 'has applied nothing'}`;
  const warn = (detail: string, next: string): Step => step('sync', 'warning', `${at}; ${detail}`, next);
  if (sync.suspended) return warn(`no newer commit is applied: ${message}`, `sluice resume ${name}${flag}`);
  if (sync.mode === 'Detect') return warn('it only detects drift', `set mode: Apply on GitSync ${name}`);
  if (held) {
    const approve = `sluice approve ${name} --id ${held.id}${flag}`;
    return warn(message, `if you mean the ${count(held.count, 'held delete')}: ${approve}`);
  }
  if (state !== 'Failing')
    return step('sync', state === 'Ready' ? 'ok' : 'warning', state === 'Ready' ? at : `${at}; ${message}`);
  if (attemptedRevision && attemptedRevision !== revision && reason !== 'FetchFailed')
    return warn(`a newer commit is not applied: ${message}`, `mend or revert ${shortCommit(attemptedRevision)}`);
  return warn(message, `mend what GitSync ${name} reports, then: sluice reconcile ${name}${flag}`);
}

/** The flag that a suggested command needs to reach a namespace. */
export function namespaceFlag(namespace: string | undefined): string {
  return ` -n ${namespace}`;
}

/** One step for each GitSync that applied any of these objects. */
export function syncSteps(picture: Picture, objects: KubeObject[]): Step[] {
  const steps = objects.flatMap((object) => {
    const sync = syncOf(picture, object);
    return sync ? [syncStep(sync, namespaceFlag(syncRefOf(object)?.namespace))] : [];
  });
  return [...new Map(steps.map((one) => [one.detail, one])).values()];
}
