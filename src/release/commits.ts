import { isKind } from '../api/builtin.ts';
import type { Kyma } from '../api/generated/types.ts';
import { KYMA } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { isRecord } from '../base/fields.ts';
import { storedAs, storedIn } from './annotations.ts';
import { offersOf } from './channels.ts';

// Sync notes on a release or a Kyma which commit asked for what, in the write that makes the change. Each note repeats
// what was asked for, so it says nothing about a value that someone has set by hand since.

/** A commit's id, or `BASE..TIP` for several commits that were synced at once. */
const COMMITS = /^[\da-f]{12,64}(\.\.[\da-f]{12})?$/;

type Note = [request: string, commit: string, syncedAt?: number];

/** What an object asks for: a version for each channel of a release, or a pin or channel for each module of a Kyma. */
function requestsOf(object: KubeObject | undefined): Map<string, string> {
  if (!object || !isKind(object, KYMA))
    return new Map(offersOf(object).map(({ channel, version = '' }) => [channel, version]));
  const { channel = '', modules = [] } = object.spec ?? {};
  return new Map(
    modules.map((entry) => [
      entry.name,
      entry.managed === false ? '(unmanaged)' : entry.version || entry.channel || channel,
    ]),
  );
}

/** An absent entry has no value to repeat, so the note of a removal holds for one generation of the Kyma. */
function removalIn(generation = 0): string {
  return `(removed in ${generation})`;
}

function notesOn(object: KubeObject | undefined): Map<string, Note> {
  const { requests } = (object && storedIn(object, ANNOTATION.commits)) ?? {};
  const isNote = (entry: [string, unknown]): entry is [string, Note] =>
    Array.isArray(entry[1]) && typeof entry[1][0] === 'string' && COMMITS.test(entry[1][1]);
  return new Map(Object.entries(isRecord(requests) ? requests : {}).filter(isNote));
}

function standingNote(object: KubeObject | undefined, name: string): Note | undefined {
  const note = notesOn(object).get(name);
  return note?.[0] === (requestsOf(object).get(name) ?? removalIn(object?.metadata.generation)) ? note : undefined;
}

/** The commit that asked for what the object now says of this channel or module, if that is known. */
export function commitBehind(object: KubeObject | undefined, name: string): string | undefined {
  return standingNote(object, name)?.[1];
}

/**
 * The commit that put a Kyma's module in a channel, or the one that gave the channel its version if that came later. A
 * Kyma that switches to a channel with a lower version stays where it is until that channel overtakes it.
 */
export function commitBehindJoining(
  kyma: Kyma,
  module: string,
  source: KubeObject,
  channel: string,
): string | undefined {
  const [, joined, joinedAt = Number.POSITIVE_INFINITY] = standingNote(kyma, module) ?? [];
  const [, released, releasedAt = 0] = standingNote(source, channel) ?? [];
  return releasedAt > joinedAt ? released : joined;
}

export interface DeclaredChange {
  declared: KubeObject;
  live?: KubeObject;
  /** Absent if the write only repairs drift, or if it is not known which commit made the change. */
  commit?: string;
  now: number;
  /** Whether sync had applied this entry of the Kyma, so that leaving it out removes it. */
  wasApplied(live: Kyma, module: string): boolean;
}

/** The annotation to write with the declared object. A request that stays the same keeps its earlier commit. */
export function commitNotes({ declared, live, commit, now, wasApplied }: DeclaredChange): string | undefined {
  const [wanted, had] = [requestsOf(declared), requestsOf(live)];
  const notes = new Map([...notesOn(live)].filter(([name, [request]]) => wanted.get(name) === request));
  for (const [name, request] of wanted)
    if (commit && !notes.has(name) && had.get(name) !== request) notes.set(name, [request, commit, now]);
  if (commit && live && isKind(live, KYMA))
    for (const name of had.keys())
      if (!wanted.has(name) && wasApplied(live, name))
        notes.set(name, [removalIn((live.metadata.generation ?? 0) + 1), commit, now]);
  return notes.size > 0 ? storedAs({ requests: Object.fromEntries(notes) }) : undefined;
}
