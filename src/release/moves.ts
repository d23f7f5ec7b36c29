import { type Component, conditionOf, fine } from '../api/conditions.ts';
import type { Kyma, Manifest } from '../api/generated/types.ts';
import { ANNOTATION, RECORD_CONDITION } from '../api/names.ts';
import { checkFormat } from '../base/format.ts';
import { shortCommit } from '../base/text.ts';

// lifecycle-manager's CRDs prune unknown fields, so a Kyma's moves are kept in the message of a condition. The first
// line names the format. Each further line is one move, with its fields in a fixed order and `-` for none.

const ACTIONS = ['install', 'upgrade', 'downgrade', 'values', 'remove', 'unmanage'] as const;
const CAUSES = ['rollout', 'rollback', 'pin', 'switch'] as const;
const OUTCOMES = ['pending', 'done', 'superseded'] as const;

/** One change of one module of a runtime. */
export interface RuntimeMove {
  /** When the agent decided on it. With the module, it identifies the move. */
  at: string;
  module: string;
  action: (typeof ACTIONS)[number];
  from?: string;
  to?: string;
  channel?: string;
  cause?: (typeof CAUSES)[number];
  /** The commit that asked for it, or a range of commits that were synced at once. */
  commit?: string;
  /** `done` once the module was Ready or gone, and `superseded` if it was asked for something else before that. */
  outcome: (typeof OUTCOMES)[number];
}

const FORMAT = 1;
export const MOVES_KEPT = 20;

/** The stored form of these moves. */
export function movesText(moves: RuntimeMove[]): string {
  const lines = moves.map(({ at, module, action, from, to, channel, cause, commit, outcome }) =>
    [at, module, action, from, to, channel, cause, commit, outcome]
      .map((field) => field?.replace(/\s/g, '_') || '-')
      .join(' '),
  );
  return [`format ${FORMAT}`, ...lines].join('\n');
}

function moveIn(line: string): RuntimeMove[] {
  const fields = line.split(' ').map((field) => (field === '-' ? undefined : field));
  const [at = '', module, , from, to, channel, , commit] = fields;
  const [action, cause, outcome] = [
    ACTIONS.find((one) => one === fields[2]),
    CAUSES.find((one) => one === fields[6]),
    OUTCOMES.find((one) => one === fields[8]),
  ];
  return module && action && outcome && Date.parse(at)
    ? [{ at, module, action, from, to, channel, cause, commit, outcome }]
    : [];
}

/** A damaged line is left out. Throws if a later Sluice has written the text. */
function movesIn(text: string | undefined, where: string): RuntimeMove[] {
  const [head = '', ...lines] = text?.split('\n') ?? [];
  checkFormat(where, /^format (\d+)$/.exec(head)?.[1], FORMAT);
  return lines.flatMap(moveIn);
}

/** Newest first. */
export function movesOf(kyma: Kyma): RuntimeMove[] {
  const { moves } = RECORD_CONDITION;
  return movesIn(conditionOf(kyma, moves)?.message, `condition ${moves} of Kyma ${kyma.metadata.name}`);
}

/** The move that gave the Manifest its spec. The Kyma's record takes it from here, so a crash in between loses nothing. */
export function lastMoveOf({ metadata }: Manifest): RuntimeMove | undefined {
  const where = `annotation ${ANNOTATION.move} of Manifest ${metadata.name}`;
  return movesIn(metadata.annotations?.[ANNOTATION.move], where)[0];
}

/** None for a Kyma with no moves, so that an upgrade of the agent writes nothing. */
export function movesConditions(moves: RuntimeMove[]): Component[] {
  return moves.length > 0 ? [fine(RECORD_CONDITION.moves, 'Recorded', movesText(moves))] : [];
}

export function isSameMove(a: RuntimeMove, b: RuntimeMove): boolean {
  return a.at === b.at && a.module === b.module;
}

/** `1.0.0 → 1.1.0`, or the one version that the move is about. */
export function versionsText({ from, to }: RuntimeMove): string {
  return [...new Set([from, to])].filter(Boolean).join(' → ');
}

export function commitText(commit: string): string {
  return commit.split('..').map(shortCommit).join('..');
}

/** `keda: upgrade 1.0.0 → 1.1.0 (channel regular, cause rollout, commit 1a2b3c4)`. */
export function describeRuntimeMove(move: RuntimeMove): string {
  const { module, action, channel, cause, commit } = move;
  const details = [channel && `channel ${channel}`, cause && `cause ${cause}`, commit && `commit ${commitText(commit)}`]
    .filter(Boolean)
    .join(', ');
  return `${module}: ${action} ${versionsText(move)}${details && ` (${details})`}`;
}
