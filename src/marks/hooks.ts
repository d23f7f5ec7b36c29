import { CRD, NAMESPACE, sameKind } from '../api/builtin.ts';
import type { KubeObject, TypeMeta } from '../api/object.ts';
import { groupKind } from '../api/object.ts';
import { ARGO, entriesOf, HELM, type Marked } from './read.ts';
import { numberIn, syncWaveOf } from './writing.ts';

/** `during` is at the hook's sync wave, `after` right after the apply, and `healthy` once the objects are healthy. */
export type Phase = 'before' | 'during' | 'after' | 'healthy';

export type Occasion = 'install' | 'upgrade';

export interface Hook {
  tool: 'Helm' | 'Argo CD';
  /** The value of the hook annotation. */
  events: string;
  /** When the hook runs. If this is empty, the object is never applied. */
  runs: { phase: Phase; on?: Occasion }[];
  weight: number;
  isDeletedOnSuccess: boolean;
  isDeletedOnFailure: boolean;
}

const HELM_EVENTS = new Map<string, Hook['runs'][number]>([
  ['pre-install', { phase: 'before', on: 'install' }],
  ['pre-upgrade', { phase: 'before', on: 'upgrade' }],
  ['post-install', { phase: 'after', on: 'install' }],
  ['post-upgrade', { phase: 'after', on: 'upgrade' }],
]);

const ARGO_EVENTS = new Map<string, Hook['runs'][number]>([
  ['presync', { phase: 'before' }],
  ['sync', { phase: 'during' }],
  ['postsync', { phase: 'healthy' }],
]);

/** Undefined for an ordinary object. Argo CD's annotation wins over Helm's, as it does in Argo CD. */
export function hookOf(object: Marked): Hook | undefined {
  const { annotations } = object.metadata;
  const [argo, helm] = [annotations?.[`${ARGO}/hook`], annotations?.[`${HELM}/hook`]];
  const events = argo ?? helm;
  // Helm 2 used `crd-install` only to install CRDs first, so it does not make a hook.
  if (events === undefined || (argo === undefined && events === 'crd-install')) return undefined;
  const policies = [ARGO, HELM].flatMap((tool) =>
    entriesOf(annotations?.[`${tool}/hook-delete-policy`]?.replaceAll('-', '')),
  );
  const [wave, weight] = [syncWaveOf(object), numberIn(object, `${HELM}/hook-weight`)];
  return {
    tool: argo === undefined ? 'Helm' : 'Argo CD',
    events,
    runs: entriesOf(events).flatMap((event) => (argo === undefined ? HELM_EVENTS : ARGO_EVENTS).get(event) ?? []),
    weight: (argo === undefined ? (weight ?? wave) : (wave ?? weight)) ?? 0,
    isDeletedOnSuccess: policies.includes('hooksucceeded'),
    isDeletedOnFailure: policies.includes('hookfailed'),
  };
}

export function isTest(object: Marked): boolean {
  return /^\s*test(-success|-failure)?\s*$/.test(object.metadata.annotations?.[`${HELM}/hook`] ?? '');
}

/** The Helm release of an object, by the label that charts give it, or that older charts did. */
export function releaseOf({ metadata: { labels } }: Marked): string | undefined {
  return labels?.['app.kubernetes.io/instance'] ?? labels?.release;
}

/** Jobs and Pods run to completion. A hook of any other kind is done once it is applied. */
export function runsToAnEnd({ ref }: { ref: TypeMeta }): boolean {
  return ['Job.batch', 'Pod'].includes(groupKind(ref));
}

/** Namespaces and CRDs are applied before all hooks, so their hook annotation counts only if it means "never apply". */
export function hookIn(object: KubeObject): Hook | undefined {
  const hook = hookOf(object);
  return hook?.runs.length && (sameKind(object, NAMESPACE) || sameKind(object, CRD)) ? undefined : hook;
}
