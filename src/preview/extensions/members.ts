import type { Extension } from '../../api/generated/types.ts';
import { EXTENSION } from '../../api/kinds.ts';
import { ANNOTATION } from '../../api/names.ts';
import { idOf, isRecord, refOf } from '../../api/object.ts';
import { type Declared, type DeclaredObject, declaredOfKind } from '../../config/declared.ts';
import type { Member } from '../fleet.ts';

export interface ExtensionMember extends Member<Extension> {
  /** Its declaration at the head. */
  declared?: DeclaredObject<Extension>;
}

/** A live value after sync has applied the change to it: what Git set is replaced, and what others set stays. */
function applied(live: unknown, base: unknown, head: unknown): unknown {
  if (head === undefined && base === undefined) return live;
  if (!isRecord(live)) return head;
  const [was, is] = [base, head].map((side) => new Map(isRecord(side) ? Object.entries(side) : []));
  const names = new Set([...Object.keys(live), ...(is?.keys() ?? [])]);
  const fields = Array.from(names, (name) => [name, applied(live[name], was?.get(name), is?.get(name))]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

function byId(declared: Declared): Map<string, DeclaredObject<Extension>> {
  return new Map(declaredOfKind(declared, EXTENSION).map((entry) => [entry.id, entry]));
}

/** The Extensions of the repo, overlaid by those of a cluster. */
export function extensionMembers(base: Declared, head: Declared, live: Extension[]): ExtensionMember[] {
  const [inBase, inHead] = [byId(base), byId(head)];
  const running = new Map(live.map((extension) => [idOf(refOf(extension)), extension]));
  return Array.from(new Set([...running.keys(), ...inBase.keys(), ...inHead.keys()]), (id) => {
    const [was, declared, now] = [inBase.get(id), inHead.get(id), running.get(id)];
    const before = now ?? was?.object;
    const isLeftBehind = !declared && was?.object.metadata.annotations?.[ANNOTATION.prune] === 'false';
    if (was?.hash === declared?.hash || isLeftBehind) return { before, after: before, declared };
    const after = now && declared ? (applied(now, was?.object, declared.object) as Extension) : declared?.object;
    return { before, after, declared };
  });
}
