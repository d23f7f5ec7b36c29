import { RELEASE } from '../api/kinds.ts';
import { count, shortCommit } from '../api/text.ts';
import { catalogsIn, channelHeads } from '../config/catalogs.ts';
import { type Declared, declaredOfKind } from '../config/declared.ts';
import { ConfigReader, MISSING_PATH } from '../config/reader.ts';
import { columns } from '../preview/terminal.ts';
import { ambiguity, BEFORE_FIRST_COMMIT, movesSince, type Snapshot, snapshotOf, UNKNOWN } from '../promote/history.ts';
import type { Move } from '../release/channels.ts';
import { openCheckout, requireCommit } from '../sources/git/checkout.ts';
import { firstParents, type LogEntry } from '../sources/git/history.ts';
import type { LocalRepo } from '../sources/git/local.ts';
import { runKustomize } from '../sources/kustomize.ts';
import type { GlobalFlags } from './flags.ts';
import { colors, print, printJson, progress } from './output.ts';

interface Flags extends GlobalFlags {
  repo: string;
  path?: string;
  maxCount?: number;
}

interface History {
  changes: (LogEntry & Move)[];
  /** Whether a shallow clone ended the list. */
  shallow: boolean;
  /** The commits on the way that have errors. */
  invalid: string[];
}

/** These errors mean that the command names the wrong folder, and any answer would mislead. */
function refuseWrongPath(head: Declared): void {
  const message =
    head.errors.find(({ code }) => code === MISSING_PATH)?.message ??
    declaredOfKind(head, RELEASE)
      .map(({ object }) => ambiguity(head, object))
      .find(Boolean);
  if (message) throw new Error(message);
}

async function readHistory(repo: LocalRepo, flags: Flags, module?: string): Promise<History> {
  const { path = '', namespace, maxCount = Number.POSITIVE_INFINITY } = flags;
  const { commits, isCut } = await firstParents(repo, await requireCommit(repo, 'HEAD'));
  const reader = new ConfigReader(runKustomize);
  const changes: History['changes'] = [];
  const invalid: string[] = [];
  // Commits wait here until an older, valid one says what they started from.
  const waiting: { commit: LogEntry; snapshot: Snapshot }[] = [];
  function settle(start: Snapshot): void {
    for (const { commit, move } of movesSince(start, waiting.splice(0)))
      if (module === undefined || move.module === module) changes.push({ ...commit, ...move });
  }
  for (const commit of commits) {
    const declared = await reader.read((await repo.objects.commit(commit.commit)).root, {
      path,
      namespace,
      isBase: true,
    });
    if (commit === commits[0]) refuseWrongPath(declared);
    if (declared.errors.some(({ code }) => code !== MISSING_PATH)) invalid.push(commit.commit);
    const snapshot = snapshotOf(declared);
    if (!snapshot.readable) {
      snapshot.assignments.push(...channelHeads(catalogsIn(declared)));
      settle(snapshot);
    }
    if (changes.length >= maxCount) break;
    waiting.push({ commit, snapshot });
  }
  settle(isCut ? UNKNOWN : BEFORE_FIRST_COMMIT);
  return { changes: changes.slice(0, maxCount), shallow: isCut && changes.length < maxCount, invalid };
}

function printText({ changes, shallow, invalid }: History, module?: string): void {
  const hasNamespaces = new Set(changes.map(({ namespace }) => namespace)).size > 1;
  const rows = changes.map((change) => [
    shortCommit(change.commit),
    change.date.slice(0, 10),
    change.author,
    hasNamespaces ? `${change.namespace}/${change.module}` : change.module,
    change.channel,
    `${change.from ?? 'none'} → ${change.to ?? 'none'}`,
  ]);
  const lines = columns(rows, (cell, column) => (column === 0 ? colors.yellow(cell) : cell));
  print(lines.join('\n') || `No channel ${module === undefined ? '' : 'of that module '}moves in this history.`);
  if (invalid[0])
    progress(
      `${count(invalid.length, 'commit')} had errors, last ${shortCommit(invalid[0])}. A move in a broken file is listed where it was repaired.`,
    );
  if (shallow) progress('This clone is shallow, so older moves are missing: run git fetch --unshallow');
}

export async function run(flags: Flags, module?: string): Promise<number> {
  const { repo } = await openCheckout(flags.repo);
  const history = await readHistory(repo, flags, module).finally(() => repo.close());
  if (flags.output === 'json') printJson(history);
  else printText(history, module);
  return 0;
}
