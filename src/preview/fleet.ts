import type { Kind } from '../api/builtin.ts';
import type { Extension, Kyma } from '../api/generated/types.ts';
import { EXTENSION, KYMA } from '../api/kinds.ts';
import { idOf, type KubeObject, refOf } from '../api/object.ts';
import { isRecord } from '../base/fields.ts';
import { type Declared, type DeclaredObject, declaredOfKind } from '../config/declared.ts';
import { isSpared } from '../marks/deleting.ts';
import { asItsManagerSees } from '../release/choice.ts';

/** One Kyma or Extension before and after the change. A side is absent where the change creates or deletes it. */
export interface FleetMember<T extends KubeObject = Kyma> {
  before?: T;
  after?: T;
  /** Its declaration at the head. */
  declared?: DeclaredObject<T>;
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

/** Each entry of `spec.modules` has its own field manager, so entries that are not from Git stay. */
function appliedKyma(live: Kyma, base: Kyma | undefined, head: Kyma): Kyma {
  const fromGit = new Set([...(base?.spec?.modules ?? []), ...(head.spec?.modules ?? [])].map(({ name }) => name));
  const modules = [
    ...(live.spec?.modules ?? []).filter(({ name }) => !fromGit.has(name)),
    ...(head.spec?.modules ?? []),
  ];
  const kyma = applied(live, base, head) as Kyma;
  return { ...kyma, spec: kyma.spec && { ...kyma.spec, modules } };
}

/** The objects of a kind in the repo, overlaid by those of a cluster. */
function membersOf<T extends KubeObject>(
  kind: Kind<T>,
  [base, head]: [Declared, Declared],
  live: T[],
  apply: (live: T, base: T | undefined, head: T) => T,
): FleetMember<T>[] {
  const byId = (declared: Declared): Map<string, DeclaredObject<T>> =>
    new Map(declaredOfKind(declared, kind).map((entry) => [entry.id, entry]));
  const [inBase, inHead] = [byId(base), byId(head)];
  const running = new Map(live.map((object) => [idOf(refOf(object)), object]));
  return Array.from(new Set([...running.keys(), ...inBase.keys(), ...inHead.keys()]), (id) => {
    const [was, declared, now] = [inBase.get(id), inHead.get(id), running.get(id)];
    const before = now ?? was?.object;
    const isLeftBehind = !declared && was !== undefined && isSpared(was.object);
    if (was?.hash === declared?.hash || isLeftBehind) return { before, after: before, declared };
    return { before, after: now && declared ? apply(now, was?.object, declared.object) : declared?.object, declared };
  });
}

export function fleetMembers(base: Declared, head: Declared, live: Kyma[]): FleetMember[] {
  const members = membersOf(KYMA, [base, head], live, appliedKyma);
  return members.map(({ before, after }) => ({
    before: before && asItsManagerSees(before),
    after: after && asItsManagerSees(after),
  }));
}

export function extensionMembers(base: Declared, head: Declared, live: Extension[]): FleetMember<Extension>[] {
  return membersOf(EXTENSION, [base, head], live, (...sides) => applied(...sides) as Extension);
}
