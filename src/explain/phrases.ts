import type { RolloutAction, RolloutFailure } from '../api/generated/types.ts';
import { groupBy } from '../base/collections.ts';
import { listSome, number } from '../base/text.ts';
import type { CheckView, RolloutView } from './rollouts.ts';
import type { UnreadableKind } from './snapshot.ts';

// Words that the terminal and the status page share. The page's script includes this file.

const MOST_NAMES = 5;

/** The phase, or what the rollout waits for: it is then in phase Progressing, but makes no progress. */
export function standingOf({ phase, waitingForEvidence, waitingForApproval }: RolloutView): string {
  if (waitingForApproval) return 'WaitingForApproval';
  return waitingForEvidence ? 'WaitingForEvidence' : phase;
}

/** `WaitingForApproval` as `waiting for approval`. */
export function inWords(state: string): string {
  return state.replace(/\B[A-Z]/g, ' $&').toLowerCase();
}

export function checkText({ name, state, message }: CheckView): string {
  return `${name} is ${state}: ${message}`;
}

const DONE = { approve: 'approved', pause: 'paused', resume: 'resumed', expedite: 'expedited', abort: 'aborted' };

/** `wave 2 approved by alice: the canaries look fine`. */
export function actionText({ action, wave, by, reason }: RolloutAction): string {
  return `${wave ? `wave ${wave} ` : ''}${DONE[action]}${by ? ` by ${by}` : ''}${reason ? `: ${reason}` : ''}`;
}

/** The Kymas that failed, by what they reported. A bad release fails in the same way on many. */
export function failuresByMessage(failures: RolloutFailure[]): { names: string[]; outcome: string }[] {
  return Array.from(
    groupBy(failures, ({ message }) => message),
    ([message, all]) => ({ names: all.map(({ name }) => name), outcome: `failed${message ? `: ${message}` : ''}` }),
  );
}

export function failureTexts(failures: RolloutFailure[]): string[] {
  return failuresByMessage(failures).map(({ names, outcome }) => `${listSome(names, 3)} ${outcome}`);
}

/** Whether a rollout has more to tell than that it completed. */
export function isEventful({ phase, waves, version, lastGoodVersion }: RolloutView): boolean {
  return phase !== 'Completed' || (version !== lastGoodVersion && waves.some(({ state }) => state === 'Skipped'));
}

export function agentName({ shard }: { shard: string | null }): string {
  return shard === null ? 'main' : `shard ${shard}`;
}

/** The name, after its namespace if that is not the one being shown. */
export function qualifiedName({ name, namespace }: { name: string; namespace?: string }, shown: string): string {
  return namespace && namespace !== shown ? `${namespace}/${name}` : name;
}

/** For each cause, the kinds that it hides, as in `Kyma, App in other namespaces`. */
export function unreadableByCause(gaps: UnreadableKind[]): [kinds: string, cause: string][] {
  const groups = groupBy(gaps, ({ message, otherNamespaces }) => `${otherNamespaces} ${message}`);
  return Array.from(groups.values(), (all) => [
    all.map(({ kind }) => kind).join(', ') + (all[0]?.otherNamespaces ? ' in other namespaces' : ''),
    all[0]?.message ?? '',
  ]);
}

/** `2 stranded (shop, bank)`, or nothing. */
export function strandedText({ counts, stranded }: RolloutView): string | undefined {
  const amount = counts.stranded ?? stranded.length;
  const names = [...stranded.slice(0, MOST_NAMES), ...(amount > MOST_NAMES ? ['…'] : [])];
  return amount > 0 ? `${number(amount)} stranded (${names.join(', ')})` : undefined;
}

/** The Kymas that did not end well, as in `1 failed`, `2 skipped`. */
export function shortfallsOf(view: RolloutView): string[] {
  const { failed, skipped } = view.counts;
  return [
    failed > 0 && `${number(failed)} failed`,
    skipped > 0 && `${number(skipped)} skipped`,
    strandedText(view),
  ].filter((text) => typeof text === 'string');
}

/** `1.0.0`, or `1.0.0 → 1.0.1` while the runtime is set to a version that it does not have. */
export function versionText(module: { installedVersion?: string; wantedVersion?: string }): string {
  const { installedVersion, wantedVersion } = module;
  return wantedVersion ? `${installedVersion ?? 'none'} → ${wantedVersion}` : (installedVersion ?? '');
}

/** `3 Error`, `1 Warning`. */
export function stateCounts(states: Record<string, number>): string[] {
  return Object.entries(states).map(([state, amount]) => `${number(amount)} ${state}`);
}

/** Unready items come first, since the list is cut. */
export function unreadyFirst<T extends { state: string }>(views: T[]): T[] {
  return views.toSorted((a, b) => Number(a.state === 'Ready') - Number(b.state === 'Ready'));
}
