import { sameKind } from '../api/builtin.ts';
import { APP, EXTENSION, GIT_SYNC } from '../api/kinds.ts';
import { groupOf, isDeleting, type TypeMeta } from '../api/object.ts';
import { type Fields, isRecord } from '../base/fields.ts';
import { oneLine } from '../base/text.ts';
import { type Health, type LiveObject, progressing, READY } from './model.ts';

const MESSAGE_LENGTH = 300;

/** Other groups under k8s.io, such as the Gateway API's, come from CRDs. */
const BUILT_IN_GROUPS = new Set(
  [
    'admissionregistration apiextensions apiregistration authentication authorization certificates coordination',
    'discovery events flowcontrol.apiserver internal.apiserver networking node rbac.authorization resource',
    'scheduling storage storagemigration',
  ].flatMap((line) => line.split(' ').map((name) => `${name}.k8s.io`)),
);

/** The group of a CRD must have a dot, which `apps`, `batch` and the like do not. */
export function isCustomResource({ apiVersion }: TypeMeta): boolean {
  const group = groupOf(apiVersion);
  return group.includes('.') && !BUILT_IN_GROUPS.has(group);
}

/** The verdict, and then the operator's own words for it. */
function saying(verdict: string, ...details: unknown[]): string {
  const detail = details.find((text): text is string => typeof text === 'string' && text !== '');
  return detail ? `${verdict}: ${oneLine(detail, MESSAGE_LENGTH)}` : verdict;
}

function byAbnormalCondition(conditions: Fields[]): Health | undefined {
  const found = conditions.find(
    ({ type, status }) => status === 'True' && ['Reconciling', 'Stalled', 'ReconcileFailed'].includes(String(type)),
  );
  if (!found) return undefined;
  // kapp-controller's word.
  if (found.type === 'ReconcileFailed') return { state: 'failed', message: saying('it has failed', found.message) };
  return found.type === 'Stalled'
    ? { state: 'failed', message: saying('it is stalled', found.message, found.reason) }
    : progressing(saying('it is reconciling', found.message, found.reason));
}

const KYMA_STATES = new Map<unknown, Exclude<Health['state'], 'ready'>>([
  ['Error', 'failed'],
  ['Warning', 'warning'],
  ['Processing', 'progressing'],
  ['Deleting', 'progressing'],
]);

function byKymaState(status: Fields, conditions: Fields[]): Health | undefined {
  const state = KYMA_STATES.get(status.state);
  const unmet = conditions.find((condition) => condition.status === 'False');
  return (
    state && {
      state,
      message: saying(`its state is ${status.state}`, status.description, status.message, unmet?.message),
    }
  );
}

/** `Ready: False` does not tell whether the operator has given up, so it is never a failure. */
function byReadyCondition(conditions: Fields[]): Health {
  const unready = conditions.find(
    ({ type, status }) => type === 'Ready' && (status === 'False' || status === 'Unknown'),
  );
  return unready ? progressing(saying('it is not ready', unready.message, unready.reason)) : READY;
}

const ALWAYS_REPORTING = [APP, EXTENSION, GIT_SYNC];

/** Judges by the conventions of kstatus and of Kyma's modules. A status that follows neither counts as ready. */
export function customResourceHealth(live: LiveObject): Health {
  const { status, metadata } = live;
  if (isDeleting(live)) return progressing('it is being deleted');
  if (!isRecord(status))
    return ALWAYS_REPORTING.some((kind) => sameKind(kind, live)) ? progressing('it has no status yet') : READY;
  const { observedGeneration: observed } = status;
  if (typeof observed === 'number' && observed !== (metadata.generation ?? observed))
    return progressing(`its status is about generation ${observed}, not ${metadata.generation}`);
  const conditions = Array.isArray(status.conditions) ? status.conditions.filter(isRecord) : [];
  return byAbnormalCondition(conditions) ?? byKymaState(status, conditions) ?? byReadyCondition(conditions);
}
