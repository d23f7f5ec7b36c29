import { isKind } from '../api/builtin.ts';
import type { Kyma } from '../api/generated/types.ts';
import { KYMA } from '../api/kinds.ts';
import { idOf, isSpared, refOf } from '../api/object.ts';
import { type Declared, declaredOfKind } from '../config/declared.ts';
import { asItsManagerSees } from '../release/followers.ts';

/** One Kyma or Extension before and after the change. A side is absent where the change creates or deletes it. */
export interface Member<T = Kyma> {
  before?: T;
  after?: T;
}

/** A live Kyma after sync has applied the change to it: what Git set is replaced, and what others set stays. */
function applied(live: Kyma, base: Kyma | undefined, head: Kyma): Kyma {
  const labels = Object.entries(live.metadata.labels ?? {}).filter(
    ([name]) => !Object.hasOwn(base?.metadata.labels ?? {}, name),
  );
  const fromGit = new Set([...(base?.spec?.modules ?? []), ...(head.spec?.modules ?? [])].map(({ name }) => name));
  const modules = [
    ...(live.spec?.modules ?? []).filter(({ name }) => !fromGit.has(name)),
    ...(head.spec?.modules ?? []),
  ];
  const metadata = { ...live.metadata, labels: { ...Object.fromEntries(labels), ...head.metadata.labels } };
  return { ...live, metadata, spec: head.spec && { ...head.spec, modules } };
}

/** The Kymas of the repo, overlaid by those of a cluster. */
export function fleetMembers(base: Declared, head: Declared, live: Kyma[]): Member[] {
  const byId = new Map(live.map((kyma) => [idOf(refOf(kyma)), kyma]));
  const ids = new Set([
    ...byId.keys(),
    ...[base, head].flatMap((declared) => declaredOfKind(declared, KYMA).map(({ id }) => id)),
  ]);
  return Array.from(ids, (id) => {
    const [inBase, inHead] = [base.objects.get(id), head.objects.get(id)];
    const [was, is] = [inBase, inHead].map((entry) => (entry && isKind(entry.object, KYMA) ? entry.object : undefined));
    const running = byId.get(id);
    const before = running ?? was;
    const isLeftBehind = !is && was !== undefined && isSpared(was);
    if (inBase?.hash === inHead?.hash || isLeftBehind)
      return { before: asItsManagerSees(before), after: asItsManagerSees(before) };
    return {
      before: asItsManagerSees(before),
      after: asItsManagerSees(running && is ? applied(running, was, is) : is),
    };
  });
}
