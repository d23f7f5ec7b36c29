import { LRUCache } from 'lru-cache';
import { CRD, type Crd } from '../api/builtin.ts';
import { describe, type ObjectRef, refOf, type Unstructured } from '../api/object.ts';
import { remember } from '../base/collections.ts';
import { hashOf } from '../base/hash.ts';
import { listSome, messageOf, oneLine } from '../base/text.ts';
import { asRedeclared } from '../crd/redeclared.ts';
import type { StoredVerdict, StoredVerdicts, Tightening } from '../crd/tightened.ts';
import type { Cluster } from '../kube/cluster.ts';
import { UnreachableError } from '../kube/errors.ts';

const EXAMPLES = 5;

/** The last list of one CRD's objects. `first` is an object that failed, and is enough to refuse again. */
interface Listed {
  verdict: StoredVerdict;
  first?: ObjectRef;
}

// A cache only, for each connection. An upgrade that has waited for an hour gets a new look at the objects.
const LISTED = new WeakMap<Cluster['transport'], LRUCache<string, Listed>>();
const KEPT = { max: 200, ttl: 3_600_000 };

/** Each stored object of a CRD, in all namespaces, as the server gives it in one version. */
export async function* storedObjects(cluster: Cluster, { spec }: Crd, version: string): AsyncGenerator<Unstructured> {
  const kind = { apiVersion: `${spec.group}/${version}`, kind: spec.names.kind };
  for await (const { items } of cluster.pages<Unstructured>(kind, {})) yield* items;
}

async function newFailures(tightening: Tightening): Promise<(stored: Unstructured) => string[]> {
  // ajv's compiler and CEL take a while to load.
  const { CrdValidator } = await import('../crd/validator.ts');
  const [old, next] = [new CrdValidator(tightening.before), new CrdValidator(tightening.after)];
  return (stored) => {
    const fields = [...new Set(next.brokenConstraints(asRedeclared(stored, tightening)))];
    const known = fields.length > 0 ? old.brokenConstraints(stored) : [];
    return fields.filter((field) => !known.includes(field));
  };
}

async function list(cluster: Cluster, tightening: Tightening): Promise<Listed> {
  const failuresOf = await newFailures(tightening);
  const failing = new Map<string, string[]>();
  let first: ObjectRef | undefined;
  for (const version of tightening.versions) {
    for await (const object of storedObjects(cluster, tightening.before, version)) {
      const fields = failuresOf(object);
      if (fields.length === 0) continue;
      first ??= refOf(object);
      failing.set(describe(refOf(object)), fields);
    }
  }
  const examples = [...failing].slice(0, EXAMPLES).map(([name, fields]) => `${name} (${listSome(fields, 3)})`);
  return { verdict: { failing: failing.size, examples }, first };
}

async function stillHolds(cluster: Cluster, tightening: Tightening, { first }: Listed): Promise<boolean> {
  if (!first) return true;
  const object = await cluster.get<Unstructured>(first);
  return object !== undefined && (await newFailures(tightening))(object).length > 0;
}

async function verdictOn(cluster: Cluster, tightening: Tightening, asker: string): Promise<StoredVerdict> {
  const live = await cluster.getMetadata({ ...CRD, name: tightening.after.metadata.name });
  if (!live) return { failing: 0, examples: [] };
  const cache = remember(LISTED, cluster.transport, () => new LRUCache<string, Listed>(KEPT));
  const { before, after } = tightening;
  const declared = Array.from(tightening.declared?.values() ?? [], ({ hash }) => hash);
  const key = hashOf([asker, live.metadata.uid, live.metadata.generation, before.spec, after.spec, declared]);
  const known = cache.get(key);
  if (known && (await stillHolds(cluster, tightening, known))) return known.verdict;
  const listed = await list(cluster, tightening);
  cache.set(key, listed);
  return listed.verdict;
}

/**
 * Checks the stored objects of each tightened CRD. Asking again lists nothing, until the object that failed is mended.
 * `asker` keeps apart the answers of callers that share a connection, since their rights may differ.
 */
export async function storedVerdicts(
  cluster: Cluster,
  tightenings: Tightening[],
  asker: string,
): Promise<StoredVerdicts> {
  const verdicts = new Map<string, StoredVerdict>();
  for (const tightening of tightenings) {
    const verdict = await verdictOn(cluster, tightening, asker).catch((error: unknown) => {
      // An outage or a cancelled pass says nothing of the change.
      if (error instanceof UnreachableError || (error instanceof Error && error.name === 'AbortError')) throw error;
      return { unknown: oneLine(messageOf(error), 300) };
    });
    verdicts.set(tightening.after.metadata.name, verdict);
  }
  return verdicts;
}
