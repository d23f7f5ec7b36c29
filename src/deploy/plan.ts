import pMap from 'p-map';
import { NAMESPACE } from '../api/builtin.ts';
import { canonicalJson } from '../api/hash.ts';
import { idIn, type KubeObject } from '../api/object.ts';
import { asDeclared } from '../config/clean.ts';
import { recordIntent } from './deploy.ts';
import { dryRun, type Rehearsal } from './dry-run.ts';
import { CONCURRENCY, type Desired, type Result, resultsOf } from './model.ts';
import { type Outdated, Survey } from './outdated.ts';
import { place } from './place.ts';
import { type PrunePolicy, Pruner } from './prune.ts';
import type { Target } from './target.ts';

function content(object: KubeObject): string {
  return canonicalJson(asDeclared({ ...object }));
}

async function foresee(
  { cluster, inventory }: Target,
  { desired, live }: Outdated,
  rehearsal: Rehearsal | undefined,
): Promise<Result[]> {
  const result = { id: desired.id, ref: desired.ref };
  if (rehearsal?.kind === 'rejected') return [{ ...result, action: 'failed', message: rehearsal.message }];
  if (live && live.hash === desired.hash && inventory.entries.get(desired.id)?.fields)
    return [{ ...result, action: 'repaired' }];
  const current = (await cluster.discovery.find(result.ref)) && (await cluster.get(result.ref));
  if (!current) return [{ ...result, action: 'created' }];
  // An object that another tool applied lacks our marks, and may well be as declared.
  return rehearsal?.kind === 'accepted' && content(rehearsal.object) === content(current)
    ? []
    : [{ ...result, action: 'updated' }];
}

/** What `deploy` would do. It writes nothing, and its changes to the inventory must not be saved. */
export async function plan(target: Target, desired: Desired[], prune?: PrunePolicy): Promise<Result[]> {
  const { cluster, inventory, defaultNamespace } = target;
  const placed = await place(cluster, desired, defaultNamespace);
  recordIntent(inventory, placed);
  const results = [...placed.failures];
  const outdated = await new Survey(target, (result) => results.push(result)).outdated(placed.collections);
  const willExist = (name: string): boolean => name === defaultNamespace || placed.objects.has(idIn(NAMESPACE, name));
  const rehearsals = await dryRun(
    cluster,
    outdated.map(({ desired }) => desired.object),
    willExist,
  );
  results.push(
    ...(
      await pMap(outdated, (item) => foresee(target, item, rehearsals.get(item.desired.object)), {
        concurrency: CONCURRENCY,
      })
    ).flat(),
  );
  if (!prune || resultsOf(results, 'failed').length > 0) return results;
  return [...results, ...(await new Pruner(target, prune, { isDryRun: true }).prune())];
}
