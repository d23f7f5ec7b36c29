import { isDeepStrictEqual } from 'node:util';
import { CLUSTER_SCOPED, CRD, crdsIn, definedKind, isKind, sameKind } from '../../api/builtin.ts';
import type { LeftObject } from '../../api/generated/types.ts';
import { MODULE_NAMESPACE } from '../../api/names.ts';
import { groupKind, idIn, refOf, type Unstructured, withNamespace } from '../../api/object.ts';
import { withValue } from '../../base/fields.ts';
import { isCustomResource } from '../../health/custom-resources.ts';
import { keepMarkOn, whyGuarded } from '../../marks/deleting.ts';
import { type Hook, hookIn, hookOf, type Occasion, runsToAnEnd } from '../../marks/hooks.ts';
import { pathsOf } from '../../marks/paths.ts';
import { ignoredPaths, sendable } from '../../marks/sendable.ts';
import { writeMarksOn } from '../../marks/writing.ts';
import { direction } from '../../release/version.ts';
import type { ChangedContent } from '../model.ts';
import { immutableChanges } from './immutable.ts';
import type { ContentPair, Deployed } from './model.ts';

/** Objects by id, each in its final namespace and as it is sent. */
export type Placed = Map<string, Unstructured>;

/** Of a custom kind whose CRD is in neither version, only a cluster knows the scope. Its objects stay as they are written. */
export function placer(
  ...sides: (Deployed | undefined)[]
): (objects: Unstructured[] | undefined, namespace?: string) => Placed {
  const crds = crdsIn(sides.flatMap((side) => side?.objects ?? []));
  const scopes = new Map(crds.map((crd) => [definedKind(crd), crd.spec.scope === 'Namespaced']));
  return (objects = [], namespace = MODULE_NAMESPACE) =>
    new Map(
      objects.map((object) => {
        const { name, namespace: own } = object.metadata;
        const isNamespaced = CLUSTER_SCOPED.has(groupKind(object))
          ? false
          : (scopes.get(groupKind(object)) ?? (!isCustomResource(object) || undefined));
        const final = isNamespaced === false ? undefined : own || namespace;
        return [
          idIn(object, name, final),
          sendable(isNamespaced === undefined ? object : withNamespace(object, final)) as Unstructured,
        ];
      }),
    );
}

export function isEverApplied(object: Unstructured): boolean {
  return writeMarksOn(object)?.apply !== 'never' && hookOf(object)?.runs.length !== 0;
}

/** Without the fields that the new version sets on creation only. */
function asUpdated(object: Unstructured, next: Unstructured): Unstructured {
  const paths = ignoredPaths(next, writeMarksOn(next)?.ignore).flatMap((pattern) => pathsOf(object, pattern));
  return paths.reduceRight((rest, path) => withValue(rest, path, undefined), object);
}

function changed(
  action: ChangedContent['change']['action'],
  before: Unstructured | undefined,
  after: Unstructured | undefined,
  note?: string,
): ChangedContent {
  return { change: { action, ...refOf((after ?? before) as Unstructured), note }, before, after };
}

/** A downgrade runs no hook. A new hook that runs nothing, such as a ServiceAccount, is created whatever its event. */
function hookChange(
  before: Unstructured | undefined,
  after: Unstructured,
  { runs, events }: Hook,
  occasion: Occasion | undefined,
): ChangedContent[] {
  const isNewPart = !before && !runsToAnEnd({ ref: after }) && !isCustomResource(after);
  const isDue = occasion && (isNewPart || runs.some(({ on = occasion }) => on === occasion));
  const stays = before && !runsToAnEnd({ ref: after }) && isEverApplied(before) && !hookIn(before)?.isDeletedOnSuccess;
  if (!isDue || (stays && isDeepStrictEqual(before, after))) return [];
  return [changed(stays ? 'update' : 'create', before, after, `hook ${events}`)];
}

/** The API server refuses to drop a version that objects were stored in, so a downgrade leaves such a CRD alone. */
function staysOnDowngrade(before: Unstructured, after: Unstructured): boolean {
  if (!isKind(before, CRD) || !isKind(after, CRD)) return false;
  return before.spec.versions.some(
    ({ name, storage }) => storage && !after.spec.versions.some((other) => other.name === name),
  );
}

function written(
  before: Unstructured | undefined,
  after: Unstructured,
  occasion: Occasion | undefined,
): ChangedContent[] {
  const [hook, marks] = [hookIn(after), writeMarksOn(after)];
  if (!isEverApplied(after)) return [];
  if (hook) return hookChange(before, after, hook, occasion);
  if (!before || !isEverApplied(before)) return [changed('create', undefined, after)];
  if (marks?.apply || (!occasion && staysOnDowngrade(before, after))) return [];
  const [was, is] = [asUpdated(before, after), asUpdated(after, after)];
  if (isDeepStrictEqual(was, is)) return [];
  const isReplaced = marks?.mayReplace && immutableChanges(was, is).length > 0;
  return [{ ...changed('update', was, is, isReplaced ? 'deleted and created again' : undefined), isReplaced }];
}

function whyLeft(object: Unstructured): string | undefined {
  const mark = keepMarkOn(object);
  return mark ? `it is marked ${mark}` : whyGuarded(object);
}

function dropped(object: Unstructured): ChangedContent[] {
  const hook = hookIn(object);
  if (hook?.isDeletedOnSuccess) return [];
  const note = hook ? 'if the hook has run' : sameKind(object, CRD) ? 'unless it still has objects' : undefined;
  return [changed('delete', object, undefined, note)];
}

export interface ObjectChanges {
  objects: ChangedContent[];
  left: (LeftObject & { object: Unstructured })[];
  /** All that each side may apply. */
  before: Placed;
  after: Placed;
  defaults: [before: Unstructured | undefined, after: Unstructured | undefined];
}

/** The default resource is created once for each kind, and deleted only with the module. */
function defaultChanges([was, is]: ObjectChanges['defaults'], isUninstall: boolean): ChangedContent[] {
  if (isUninstall) return was && !keepMarkOn(was) ? [changed('delete', was, undefined, 'the default resource')] : [];
  return is && !(was && sameKind(was, is)) ? [changed('create', undefined, is, 'the default resource')] : [];
}

/** What the deployer does on a runtime that has one side and is to have the other. */
export function objectChanges({ from, to, before, after, plans = [] }: ContentPair): ObjectChanges {
  const place = placer(before, after);
  const [was, is] = [place(before?.objects, before?.namespace), place(after?.objects, after?.namespace)];
  const occasion = !from ? 'install' : to && direction(from, to) === 'upgrade' ? 'upgrade' : undefined;
  const gone = [...was].filter(([id, object]) => !is.has(id) && isEverApplied(object)).map(([, object]) => object);
  const defaultOf = (side: Deployed | undefined): Unstructured | undefined =>
    [...place(side?.defaultResource && [side.defaultResource]).values()][0];
  const defaults: ObjectChanges['defaults'] = [defaultOf(before), defaultOf(after)];
  const ofPlans = plans.flatMap((plan) =>
    Array.from(place(after?.plans?.get(plan), after?.namespace).values(), (object) =>
      changed('create', undefined, object, `plan ${plan}`),
    ),
  );
  const everything = (side: Deployed | undefined, main: Placed): Placed =>
    new Map(
      [...place([...(side?.plans?.values() ?? [])].flat(), side?.namespace), ...main].filter(([, object]) =>
        isEverApplied(object),
      ),
    );
  return {
    objects: [
      ...[...is].flatMap(([id, object]) => written(was.get(id), object, occasion)),
      ...gone.filter((object) => !whyLeft(object)).flatMap(dropped),
      ...defaultChanges(defaults, !after),
      ...ofPlans,
    ],
    left: gone.flatMap((object) => [whyLeft(object) ?? []].flat().map((note) => ({ ...refOf(object), note, object }))),
    before: everything(before, was),
    after: everything(after, is),
    defaults,
  };
}
