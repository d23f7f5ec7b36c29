import { currentReady } from '../api/conditions.ts';
import type { Kyma, Manifest } from '../api/generated/types.ts';
import { ANNOTATION } from '../api/names.ts';
import { isDeleting, withMetadata } from '../api/object.ts';
import { compareText } from '../base/text.ts';
import type { Catalogue } from './catalogue.ts';
import { choiceOf } from './choice.ts';
import { commitBehind, commitBehindJoining } from './commits.ts';
import type { Decision, Installed, SetDecision } from './decision.ts';
import { installedBy, isUnmanaged } from './manifest.ts';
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
  // A Rollout asks for this version, and the channel names another.
  if (isReturn) return was ? { cause: 'rollback' } : { commit: isMandatory ? undefined : commitOfEntry(kyma, module) };
  const source = catalogue.release(module) ?? template;
  if (isMandatory || was?.channel === channel)
    return { cause: movedBy ? 'rollout' : undefined, commit: commitBehind(source, channel) };
  const commit = choiceOf(kyma) ? undefined : commitBehindJoining(kyma, module, source, channel);
  return { cause: was && 'switch', commit };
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

function removal(kyma: Kyma, move: Pick<RuntimeMove, 'at' | 'module' | 'action' | 'from' | 'channel'>): RuntimeMove {
  return { ...move, commit: isDeleting(kyma) ? undefined : commitOfEntry(kyma, move.module), outcome: 'pending' };
}

/** A delete leaves no note on the Manifest, so a removal is new unless the record has the same one under way. */
function removalOf(kyma: Kyma, carried: CarriedOut, known: RuntimeMove[], now: number): RuntimeMove[] {
  const [{ decision, manifest, failure }, { module }] = [carried, carried.decision];
  if (!manifest || failure || !isLeaving(decision)) return [];
  const action = decision.action === 'unmanage' || isUnmanaged(manifest) ? 'unmanage' : 'remove';
  const underWay = known.find((move) => move.module === module && isRemoval(move) && move.outcome === 'pending');
  if (underWay?.action === action) return [];
  const [{ version: from, channel }, { deletionTimestamp }] = [installedBy(manifest), manifest.metadata];
  const at = deletionTimestamp && !underWay ? new Date(deletionTimestamp).toISOString() : timeAfter(known, now);
  return [removal(kyma, { at, module, action, from, channel })];
}

/** The removals of a pass that deleted a Manifest and could not write the status, which still names that Manifest. */
function unrecordedRemovals(kyma: Kyma, modules: CarriedOut[], known: RuntimeMove[], now: number): RuntimeMove[] {
  return (kyma.status?.modules ?? []).flatMap(({ name: module, version: from, channel, manifest: had }) => {
    const { decision, manifest } = modules.find((one) => one.decision.module === module) ?? {};
    if (!had || manifest || (decision && !isLeaving(decision))) return [];
    if (known.some((move) => move.module === module && isRemoval(move) && move.outcome === 'pending')) return [];
    const action = decision?.action === 'unmanage' ? 'unmanage' : 'remove';
    return [removal(kyma, { at: timeAfter(known, now), module, action, from, channel })];
  });
}

/** A module that is unmanaged while its removal waits is never removed. */
function isCalledOff({ module, action, outcome, at }: RuntimeMove, moves: RuntimeMove[]): boolean {
  const isLaterUnmanage = (one: RuntimeMove): boolean =>
    one.module === module && one.action === 'unmanage' && one.at > at;
  return action === 'remove' && outcome === 'pending' && moves.some(isLaterUnmanage);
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
  const removals = modules.flatMap((module) => removalOf(kyma, module, known, now));
  return [...known, ...removals, ...unrecordedRemovals(kyma, modules, known, now)]
    .sort((a, b) => compareText(b.at, a.at) || compareText(a.module, b.module))
    .slice(0, MOVES_KEPT)
    .map((move) => ({
      ...move,
      outcome: isCalledOff(move, removals) ? 'superseded' : outcomeOf(move, byName.get(move.module)),
    }));
}
