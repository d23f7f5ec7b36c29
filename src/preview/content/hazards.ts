import { type Crd, crdsIn, sameKind } from '../../api/builtin.ts';
import { ANNOTATION } from '../../api/names.ts';
import { groupKind, refOf, type Unstructured } from '../../api/object.ts';
import { listSome } from '../../base/text.ts';
import { compareCrds } from '../../crd/compare.ts';
import { TIGHTENED } from '../../crd/tightened.ts';
import { isWorkload } from '../../health/workloads.ts';
import { confirmMarkOn, keepMarkOn, whyHoldsData } from '../../marks/deleting.ts';
import { direction } from '../../release/version.ts';
import { immutableChanges } from './immutable.ts';
import { recordsAt } from './loose-fields.ts';
import type { ContentPair, Hazard } from './model.ts';
import type { ObjectChanges } from './objects.ts';
import { privilegeHazards } from './privileges.ts';
import { rbacHazards } from './rbac.ts';

function caution(code: string, object: Unstructured | Crd, text: string): Hazard {
  return { severity: 'warning', code, ref: refOf(object), text };
}

function hasClaims(object: Unstructured): boolean {
  return groupKind(object) === 'StatefulSet.apps' && recordsAt(object, 'spec', 'volumeClaimTemplates').length > 0;
}

function dataHazards({ objects, left }: ObjectChanges): Hazard[] {
  const deleted = objects.flatMap(({ change, before }) => (change.action === 'delete' && before ? [before] : []));
  return [
    ...left
      .filter(({ object }) => whyHoldsData(object) || hasClaims(object))
      .map(({ object }) =>
        caution(
          'data-left',
          object,
          'leaves the module. It stays on each runtime with its data, and nothing manages it any more',
        ),
      ),
    ...deleted
      .filter((object) => whyHoldsData(object) || hasClaims(object))
      .map((object) =>
        caution(
          'data-left',
          object,
          whyHoldsData(object)
            ? `leaves the module, and is deleted with its data, since it is marked ${ANNOTATION.prune}: "true"`
            : 'is deleted. Its claims stay on each runtime, and nothing manages them any more',
        ),
      ),
  ];
}

function immutableHazards({ objects }: ObjectChanges): Hazard[] {
  return objects.flatMap(({ change, before, after, isReplaced }): Hazard[] => {
    const fields = change.action === 'update' && before && after ? immutableChanges(before, after) : [];
    if (!before || !after || fields.length === 0) return [];
    const mark = [before, after].map((object) => keepMarkOn(object) ?? confirmMarkOn(object)).find(Boolean);
    const never = whyHoldsData(before) ?? (mark && `it is marked ${mark}`);
    if (isReplaced && !never) return [];
    const wayOut = never
      ? `Sluice does not replace it, since ${never}: give the new one another name`
      : `to have it deleted and created again, annotate it ${ANNOTATION.replace}: "true"`;
    return [
      {
        severity: 'error',
        code: 'immutable-change',
        ref: refOf(after),
        text: `changes ${fields.join(', ')}, which Kubernetes refuses; ${wayOut}`,
      },
    ];
  });
}

function storageOf({ spec }: Crd): string | undefined {
  return spec.versions.find(({ storage }) => storage)?.name;
}

/** Most releases add fields, and those are lost only where someone has come to use them. So all share one finding. */
function newFieldsHazard(gains: { crd: Crd; fields: string[] }[], from: string): Hazard[] {
  const [first, ...others] = gains;
  const more = others.map(({ crd, fields }) => `, and ${crd.metadata.name} gains ${listSome(fields, 3)}`).join('');
  const text = `gains ${listSome(first?.fields ?? [], 3)}${more}. A rollback to ${from} drops these from objects that have come to use them`;
  return first ? [caution('rollback-unsafe', first.crd, text)] : [];
}

function rollbackHazards({ objects }: ObjectChanges, { from = '', to = '' }: ContentPair): Hazard[] {
  if (!from || from === to || direction(from, to) !== 'upgrade') return [];
  const gains: { crd: Crd; fields: string[] }[] = [];
  const hazards = objects.flatMap(({ before, after }) => {
    const [was, is] = crdsIn([before ?? [], after ?? []].flat());
    if (!was || !is) return [];
    if (storageOf(was) !== storageOf(is))
      return [
        caution(
          'rollback-unsafe',
          is,
          `now stores its objects as ${storageOf(is)} and not as ${storageOf(was)}, which a rollback to ${from} does not undo`,
        ),
      ];
    const harms = compareCrds(is, was).filter(({ severity }) => severity === 'error');
    const fields = new Set(harms.flatMap(({ code, field }) => (code === 'crd-field-removed' && field ? field : [])));
    if (fields.size > 0) gains.push({ crd: is, fields: [...fields] });
    // A rule that comes back harms only an object that breaks it, which is the rare one.
    const others = harms
      .filter(({ code }) => code !== 'crd-field-removed' && code !== TIGHTENED)
      .map(({ message }) => message);
    return others.length > 0
      ? [caution('rollback-unsafe', is, `would change unsafely in a rollback to ${from}: ${listSome(others, 3, '; ')}`)]
      : [];
  });
  return [...hazards, ...newFieldsHazard(gains, from)];
}

function namespaceHazards({ before, after, defaults: [was, is] }: ObjectChanges, pair: ContentPair): Hazard[] {
  const [manager, earlier] = [pair.after?.manager, pair.before?.manager];
  const gone = [...before].filter(([id, object]) => !after.has(id) && isWorkload(object)).map(([, object]) => object);
  const moved = [...after].flatMap(([id, object]) => {
    const { name, namespace } = object.metadata;
    const isManager = manager?.name === name && sameKind(manager, object);
    const old =
      !before.has(id) &&
      gone.find((one) => sameKind(one, object) && [name, isManager && earlier?.name].includes(one.metadata.name));
    const from = old ? old.metadata.namespace : namespace;
    return from === namespace
      ? []
      : [caution('namespace-moved', object, `moves here from namespace ${from}, where the old one is deleted`)];
  });
  if (!was || !is || !sameKind(was, is) || was.metadata.namespace === is.metadata.namespace) return moved;
  const text = `is the default resource of new installs only: a runtime that has one keeps it in namespace ${was.metadata.namespace}`;
  return [...moved, caution('namespace-moved', is, text)];
}

/** All that is dangerous in one change of content. */
export function hazardsOf(changes: ObjectChanges, pair: ContentPair): Hazard[] {
  const { before, after } = changes;
  return [
    ...immutableHazards(changes),
    ...(pair.isRoutine ? [] : [...rbacHazards(before, after), ...privilegeHazards(before, after)]),
    ...dataHazards(changes),
    ...rollbackHazards(changes, pair),
    ...namespaceHazards(changes, pair),
  ];
}
