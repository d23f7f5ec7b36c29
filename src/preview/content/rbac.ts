import { isDeepStrictEqual } from 'node:util';
import { describe, groupKind, idOf, refOf } from '../../api/object.ts';
import { groupBy, remember } from '../../base/collections.ts';
import type { Fields } from '../../base/fields.ts';
import { canonicalJson } from '../../base/hash.ts';
import { type Grant, grantsIn, UNBOUND } from './grants.ts';
import { textsAt } from './loose-fields.ts';
import type { Hazard } from './model.ts';
import type { Placed } from './objects.ts';
import { ownGroupsIn } from './privileges.ts';

/** One verb on one resource, or on one of its objects. */
interface Right {
  group?: string;
  /** Without a group, a URL. */
  resource: string;
  verb: string;
  name?: string;
}

const ESCALATING = ['escalate', 'bind', 'impersonate'];
const [READING, WRITING] = [
  ['get', 'list', 'watch'],
  ['create', 'update', 'patch', 'delete', 'deletecollection'],
];

function isSecrets({ group, resource }: Right): boolean {
  return resource === 'secrets' && (group === '' || group === '*');
}

/** An operator has every right on its own kinds. */
function isDangerous(right: Right, ownGroups: ReadonlySet<string>): boolean {
  const { group, resource, verb } = right;
  if (group !== undefined && ownGroups.has(group)) return false;
  return isSecrets(right) || ESCALATING.includes(verb) || group === '*' || verb === '*' || resource.startsWith('*');
}

/** Far above any real role. A rule with more combinations counts as new, unless it is exactly as it was. */
const MOST_RIGHTS = 20_000;

function rightsIn(rule: Fields): Right[] {
  const [verbs, names] = [textsAt(rule, 'verbs'), textsAt(rule, 'resourceNames')];
  const [groups, resources] = [textsAt(rule, 'apiGroups'), textsAt(rule, 'resources')];
  const urls = textsAt(rule, 'nonResourceURLs');
  if (verbs.length * (groups.length * resources.length * (names.length || 1) + urls.length) > MOST_RIGHTS)
    return [{ group: '*', resource: 'more resources than can be listed', verb: 'rights' }];
  const targets = groups.flatMap((group) =>
    resources.flatMap((resource) =>
      (names.length > 0 ? names : [undefined]).map((name) => ({ group, resource, name })),
    ),
  );
  return verbs.flatMap((verb) =>
    [...targets, ...urls.map((resource) => ({ resource }))].map((target) => ({ ...target, verb })),
  );
}

/** Whoever could read Secrets, or write them, gains little by one more verb of the same sort. */
function allows(rule: Fields, right: Right): boolean {
  const has = (field: string, ...values: string[]): boolean =>
    textsAt(rule, field).some((one) => one === '*' || values.includes(one));
  const verbs = (isSecrets(right) && [READING, WRITING].find((sort) => sort.includes(right.verb))) || [right.verb];
  if (!has('verbs', ...verbs)) return false;
  if (right.group === undefined) return has('nonResourceURLs', right.resource);
  const names = textsAt(rule, 'resourceNames');
  return (
    has('apiGroups', right.group) &&
    has('resources', right.resource) &&
    (names.length === 0 || names.includes(right.name ?? '\0'))
  );
}

function targetOf({ group, resource, name }: Right): string {
  return `${resource}${group ? `.${group}` : ''}${name ? ` named ${name}` : ''}`;
}

/** So that no format has to cut a message. */
const TARGETS_PER_FINDING = 15;

/** One text for each few targets, the worst first. */
function rightsTexts(rights: Right[]): string[] {
  const rank = (right: Right): number => (ESCALATING.includes(right.verb) ? 0 : isSecrets(right) ? 1 : 2);
  const targets = [
    ...groupBy(
      rights.toSorted((a, b) => rank(a) - rank(b)),
      targetOf,
    ),
  ];
  const verbsOf = ([, own]: [string, Right[]]): string => [...new Set(own.map(({ verb }) => verb))].join(', ');
  return Array.from(groupBy(targets.entries(), ([index]) => Math.floor(index / TARGETS_PER_FINDING)).values(), (some) =>
    Array.from(
      groupBy(
        some.map(([, target]) => target),
        verbsOf,
      ),
      ([verbs, own]) => `${verbs} on ${own.map(([target]) => target).join(', ')}`,
    ).join('; '),
  );
}

function hazardsOf(group: { grant: Grant; rights: Right[] }[], before: Placed): Hazard[] {
  const { source, binding, builtIn, namespace } = (group[0] as (typeof group)[0]).grant;
  // Groups sort first, and matter most.
  const holders = [...new Set(group.map(({ grant }) => grant.holder))].sort().join(', ');
  const where = namespace ? `in namespace ${namespace}` : 'in the whole cluster';
  const isNewBinding = binding && !builtIn && !before.has(idOf(binding));
  const via = isNewBinding ? `, through ${binding.kind} ${binding.name}` : '';
  return (builtIn ? [builtIn] : rightsTexts(group.flatMap(({ rights }) => rights))).map((what) => ({
    ...{ severity: 'warning', code: 'rbac-widened', ref: source },
    text: `now gives ${what}${holders && ` to ${holders}`} ${where}${via}`,
  }));
}

/** The accounts that only one version ships. One that is new may be one that has gone, under another name. */
function accountsOnlyIn(objects: Placed, others: Placed): Set<string> {
  const own = [...objects].filter(([id, object]) => groupKind(object) === 'ServiceAccount' && !others.has(id));
  return new Set(own.map(([, object]) => describe(refOf(object))));
}

/** Finds what each grant's holder had before. */
function earlierGrants(before: Placed, after: Placed): (grant: Grant) => Grant[] {
  const was = grantsIn(before);
  const [byHolder, byRole] = [groupBy(was, ({ holder }) => holder), groupBy(was, ({ source }) => idOf(source))];
  const [gone, added] = [accountsOnlyIn(before, after), accountsOnlyIn(after, before)];
  const ofGoneAccounts = was.filter(({ holder }) => gone.has(holder));
  const ofGoneRoles = was.filter(({ holder, source }) => holder === UNBOUND && !after.has(idOf(source)));
  return ({ holder, source }) => {
    if (holder === UNBOUND) return byRole.get(idOf(source)) ?? ofGoneRoles;
    return byHolder.get(holder) ?? (added.has(holder) ? ofGoneAccounts : []);
  };
}

/** New bindings to cluster-admin, and new rights with a wildcard, on Secrets, or that give further rights. */
export function rbacHazards(before: Placed, after: Placed): Hazard[] {
  const [earlierOf, ownGroups, dangerous] = [
    earlierGrants(before, after),
    ownGroupsIn(after),
    new Map<Fields, Right[]>(),
  ];
  const widened = grantsIn(after).flatMap((grant) => {
    const all = remember(dangerous, grant.rule, () =>
      rightsIn(grant.rule).filter((right) => isDangerous(right, ownGroups)),
    );
    const reaching =
      all.length > 0 ? earlierOf(grant).filter(({ namespace }) => !namespace || namespace === grant.namespace) : [];
    const rights = all.filter((right) => !reaching.some(({ rule }) => allows(rule, right)));
    return rights.length > 0 && !reaching.some(({ rule }) => isDeepStrictEqual(rule, grant.rule))
      ? [{ grant, rights }]
      : [];
  });
  const bySource = groupBy(widened, ({ grant }) => canonicalJson([grant.source, grant.binding]));
  return [...bySource.values()].flatMap((group) => hazardsOf(group, before));
}
