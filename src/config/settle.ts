import { sameKind } from '../api/builtin.ts';
import { KYMA, RELEASE, TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import { idOf, refOf, type Unstructured, withMetadata, withNamespace } from '../api/object.ts';
import { isRecord } from '../base/fields.ts';
import { canonicalJson, hashOf } from '../base/hash.ts';
import { sortedBy } from '../base/text.ts';
import type { Item } from '../files/objects/read.ts';
import { rulesAnnotation } from '../release/chart.ts';
import { valueRulesIn } from './chart-storage.ts';
import type { DeclaredObject, Payload } from './declared.ts';
import type { Sourced } from './sourced.ts';

/** Lists of our kinds that are maps by a key, so that reordering them is no change. */
const KEYED_LISTS = [
  { kind: RELEASE, field: 'channels', key: 'channel' },
  { kind: KYMA, field: 'modules', key: 'name' },
  { kind: TEMPLATE, field: 'resources', key: 'name' },
];

function inOrder(object: Unstructured): Unstructured {
  const keyed = KEYED_LISTS.find(({ kind }) => sameKind(kind, object));
  const { spec } = object;
  if (!keyed || !isRecord(spec)) return object;
  const list = spec[keyed.field];
  if (!Array.isArray(list)) return object;
  return { ...object, spec: { ...spec, [keyed.field]: sortedBy(list, (item) => String(item?.[keyed.key])) } };
}

/** Gives an item its final namespace, payload digests and hash. Equal inputs return the same cached instance. */
export class Settler {
  private readonly settled = new WeakMap<
    Item,
    { file: string; namespace?: string; digests: string | false; declared: DeclaredObject }
  >();

  settle({ item, file, kind }: Sourced, namespace: string | undefined, payloads: Payload[]): DeclaredObject {
    // Leave out the bundles' digests: the catalog's digest covers them, and they might not fit in an annotation.
    const linked = payloads.filter(({ bundle }) => !bundle);
    const digests =
      linked.length > 0 && canonicalJson(Object.fromEntries(linked.map(({ link, digest }) => [link, digest])));
    const known = this.settled.get(item);
    if (known?.file === file && known.namespace === namespace && known.digests === digests) return known.declared;
    const placed = withNamespace(item.object, namespace);
    const rules = digests && sameKind(placed, TEMPLATE) && valueRulesIn(linked.flatMap(({ objects }) => objects));
    const annotations = digests && { [ANNOTATION.payloads]: digests, ...(rules && rulesAnnotation(rules)) };
    const object = annotations ? withMetadata(placed, { annotations }) : placed;
    const declared = {
      id: idOf(refOf(object)),
      kind,
      object,
      hash: hashOf(item.stableHash ? [item.stableHash, namespace] : inOrder(object)),
      file,
      locate: item.locate,
      payloads,
    };
    this.settled.set(item, { file, namespace, digests, declared });
    return declared;
  }
}
