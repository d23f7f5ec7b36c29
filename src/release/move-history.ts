import { currentReady } from '../api/conditions.ts';
import type { Kyma, Manifest } from '../api/generated/types.ts';
import { ANNOTATION } from '../api/names.ts';
import { isDeleting, withMetadata } from '../api/object.ts';
import { compareText } from '../base/text.ts';
import type { Catalogue } from './catalogue.ts';
import { choiceOf } from './choice.ts';
import { commitBehind } from './commits.ts';
import type { Decision, Installed, SetDecision } from './decision.ts';
import { installedBy } from './manifest.ts';
import { isSameMove, lastMoveOf, MOVES_KEPT, movesOf, movesText, type RuntimeMove } from './moves.ts';
import { direction } from './version.ts';

/** Later than every earlier move, also if another agent's clock was ahead. */
function timeAfter(earlier: (RuntimeMove | undefined)[], now: number): string {
  return new Date(Math.max(now, ...earlier.map((move) => (move ? Date.parse(move.at) + 1 : 0)))).toISOString();
}

/** A customer's choice stands in for the spec, and comes from no commit. */
function commitOfEntry(kyma: Kyma, module: string): string | undefined {
  return choiceOf(kyma) ? undefined : commitBehind(kyma, module);
}

function actionOf(was: Installed | undefined, is: Installed): RuntimeMove['action'] | undefined {
  if (!was?.version) return 'install';
  if (was.version !== is.version) return direction(was.version, is.version);
  return was.inputs !== is.inputs ? 'values' : undefined;
}

function originOf(
  kyma: Kyma,
  { module, channel, template, isReturn, isMandatory, movedBy }: SetDecision,
  was: Installed | undefined,
  catalogue: Catalogue,
): Pick<RuntimeMove, 'cause' | 'commit'> {
  if (channel === undefined) return { cause: 'pin', commit: commitOfEntry(kyma, module) };
  if (!was && !isMandatory) return { commit: commitOfEntry(kyma, module) };
  // A Rollout asks for this version, and the channel names another.
  if (isReturn) return { cause: was && 'rollback' };
  if (was && was.channel !== channel && !isMandatory) return { cause: 'switch', commit: commitOfEntry(kyma, module) };
  return {
    cause: movedBy ? 'rollout' : undefined,
    commit: commitBehind(catalogue.release(module) ?? template, channel),
  };
}

interface Surroundings {
  kyma: Kyma;
  decision: SetDecision;
  catalogue: Catalogue;
  now: number;
}

/** `desired`, with a note of the move if writing it over `current` is one. */
export function withMove(
  desired: Manifest,
  current: Manifest | undefined,
  { kyma, decision, catalogue, now }: Surroundings,
): Manifest {
  const was = current && installedBy(current);
  const action = actionOf(was, installedBy(desired));
  if (!action) return desired;
  const { module, channel, version: to } = decision;
  const move: RuntimeMove = {
    at: timeAfter([movesOf(kyma)[0], current && lastMoveOf(current)], now),
    ...{ module, action, from: was?.version, to, channel, outcome: 'pending' },
    ...(action !== 'values' && originOf(kyma, decision, was, catalogue)),
  };
  return withMetadata(desired, { annotations: { [ANNOTATION.move]: movesText([move]) } });
}

/** A decision that has been carried out, and the Manifest that is left of it. */
export interface CarriedOut {
  decision: Decision;
  manifest?: Manifest;
  failure?: unknown;
}

function isRemoval({ action }: RuntimeMove): boolean {
  return action === 'remove' || action === 'unmanage';
}

function isLeaving({ action }: Decision): boolean {
  return action === 'uninstall' || action === 'unmanage';
}

/** A delete leaves no note on the Manifest, so a removal is new unless the record has one under way. */
function removalOf(kyma: Kyma, module: CarriedOut, known: RuntimeMove[], now: number): RuntimeMove[] {
  const { decision, manifest, failure } = module;
  if (!manifest || failure || !isLeaving(decision)) return [];
  if (known.some((move) => move.module === decision.module && isRemoval(move) && move.outcome === 'pending')) return [];
  const { version: from, channel } = installedBy(manifest);
  const { deletionTimestamp } = manifest.metadata;
  const at = deletionTimestamp ? new Date(deletionTimestamp).toISOString() : timeAfter(known, now);
  const [action, commit] = [
    decision.action === 'unmanage' ? 'unmanage' : 'remove',
    commitOfEntry(kyma, decision.module),
  ] as const;
  return [
    {
      at,
      module: decision.module,
      action,
      from,
      channel,
      commit: isDeleting(kyma) ? undefined : commit,
      outcome: 'pending',
    },
  ];
}

/** Each outcome comes with a change of the module's state, so recording it needs no write of its own. */
function outcomeOf(move: RuntimeMove, { decision, manifest }: Partial<CarriedOut> = {}): RuntimeMove['outcome'] {
  if (move.outcome !== 'pending') return move.outcome;
  if (!decision || !manifest) return isRemoval(move) ? 'done' : 'superseded';
  const last = lastMoveOf(manifest);
  if (isRemoval(move)) {
    if (isLeaving(decision)) return 'pending';
    return last?.action === 'install' && last.at > move.at ? 'done' : 'superseded';
  }
  if (!last || !isSameMove(last, move)) return 'superseded';
  return currentReady(manifest)?.status === 'True' ? 'done' : 'pending';
}

/** The Kyma's record after a pass, from the moves that it `had`. Newest first. */
export function movesAfter(kyma: Kyma, had: RuntimeMove[], modules: CarriedOut[], now: number): RuntimeMove[] {
  const written = modules.flatMap(({ manifest }) => (manifest && lastMoveOf(manifest)) ?? []);
  const known = [...had, ...written.filter((move) => !had.some((one) => isSameMove(one, move)))];
  const byName = new Map(modules.map((module) => [module.decision.module, module]));
  return [...known, ...modules.flatMap((module) => removalOf(kyma, module, known, now))]
    .sort((a, b) => compareText(b.at, a.at) || compareText(a.module, b.module))
    .slice(0, MOVES_KEPT)
    .map((move) => ({ ...move, outcome: outcomeOf(move, byName.get(move.module)) }));
}
