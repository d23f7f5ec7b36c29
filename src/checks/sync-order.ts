import type { GitSync } from '../api/generated/types.ts';
import { GIT_SYNC } from '../api/kinds.ts';
import { keyOf } from '../api/object.ts';
import { type Declared, declaredOfKind } from '../config/declared.ts';
import { error, type Raised, raise } from './raised.ts';

/** GitSyncs by `NAMESPACE/NAME`. */
type FindSync = (key: string) => GitSync | undefined;

export function finderOf(syncs: GitSync[]): FindSync {
  const byKey = new Map(syncs.map((sync) => [keyOf(sync), sync]));
  return (key) => byKey.get(key);
}

export function dependenciesOf({ metadata, spec }: GitSync): string[] {
  return (spec.dependsOn ?? []).map(({ name, namespace = metadata.namespace }) => `${namespace}/${name}`);
}

/** The shortest chain of dependencies from a GitSync to the one with this key, with both ends. */
export function chainTo(key: string, from: GitSync, find: FindSync, awaited = dependenciesOf): string[] | undefined {
  const [chains, seen] = [[{ sync: from, keys: [keyOf(from)] }], new Set<string>()];
  for (const { sync, keys } of chains)
    for (const next of awaited(sync)) {
      if (next === key) return [...keys, next];
      const found = seen.has(next) ? undefined : find(next);
      seen.add(next);
      if (found) chains.push({ sync: found, keys: [...keys, next] });
    }
  return undefined;
}

export function cycleThrough(sync: GitSync, find: FindSync): string | undefined {
  const chain = chainTo(keyOf(sync), sync, find);
  return chain && `dependsOn forms a cycle, so none of these can sync: ${chain.join(' → ')}`;
}

export function checkSyncOrder(declared: Declared): Raised[] {
  const syncs = declaredOfKind(declared, GIT_SYNC);
  const find = finderOf(syncs.map(({ object }) => object));
  return syncs.flatMap((sync) => {
    const cycle = cycleThrough(sync.object, find);
    return cycle ? [raise(sync, ['spec', 'dependsOn'], error('dependency-cycle', cycle))] : [];
  });
}
