import type { LabelSelector } from '../../api/generated/types.ts';
import { groupOf, idIn, type ObjectRef, refOf, type Unstructured } from '../../api/object.ts';
import { matchesSelector } from '../../api/selector.ts';
import { groupBy, remember } from '../../base/collections.ts';
import { type Fields, valueAt } from '../../base/fields.ts';
import { canonicalJson } from '../../base/hash.ts';
import type { Hazard } from './model.ts';
import type { Placed } from './objects.ts';
import { recordsAt, textsAt } from './pods.ts';
import { ownGroupsIn } from './privileges.ts';

const GROUP = 'rbac.authorization.k8s.io';

/** One rule that one holder has. Rights are compared by holder, so that renaming or splitting a role is no change. */
interface Grant {
  /** A subject or, for a role that nothing in the module binds, the role. */
  holder: string;
  /** Absent for the whole cluster. */
  namespace?: string;
  rule: Fields;
  /** The module's role, or the binding of a built-in one. */
  source: ObjectRef;
  binding?: ObjectRef;
  builtIn?: string;
}

const EVERYTHING = { apiGroups: ['*'], resources: ['*'], verbs: ['*'] };
const SECRETS = { apiGroups: [''], resources: ['secrets'], verbs: ['get', 'update'] };
/** What matters here of the built-in roles. */
const BUILT_IN = new Map<unknown, Fields[]>([
  ['cluster-admin', [EVERYTHING, { nonResourceURLs: ['*'], verbs: ['*'] }]],
  ['admin', [SECRETS]],
  ['edit', [SECRETS]],
]);

function ofKinds(objects: Placed, ...kinds: string[]): Unstructured[] {
  return [...objects.values()].filter(({ apiVersion, kind }) => groupOf(apiVersion) === GROUP && kinds.includes(kind));
}

/** The role itself, and those that it aggregates. */
function partsOf(role: Unstructured, roles: Unstructured[]): Unstructured[] {
  const selectors = recordsAt(role, 'aggregationRule', 'clusterRoleSelectors') as LabelSelector[];
  return [
    role,
    ...roles.filter(
      ({ kind, metadata }) => kind === 'ClusterRole' && selectors.some((one) => matchesSelector(one, metadata.labels)),
    ),
  ];
}

function subjectsOf(binding: Unstructured): string[] {
  const subjects = recordsAt(binding, 'subjects').map(({ kind, name, namespace = binding.metadata.namespace }) =>
    kind === 'ServiceAccount' ? `${kind} ${namespace}/${name}` : `${kind} ${name}`,
  );
  return subjects.length > 0 ? subjects : ['whoever is added to its subjects'];
}

function grantsIn(objects: Placed): Grant[] {
  const [roles, bound] = [ofKinds(objects, 'Role', 'ClusterRole'), new Set<Unstructured>()];
  const given = ofKinds(objects, 'RoleBinding', 'ClusterRoleBinding').flatMap((binding) => {
    const [{ namespace }, kind, name] = [
      binding.metadata,
      valueAt(binding, ['roleRef', 'kind']),
      String(valueAt(binding, ['roleRef', 'name'])),
    ];
    const role = objects.get(
      idIn({ apiVersion: `${GROUP}/v1`, kind: String(kind) }, name, kind === 'Role' ? namespace : undefined),
    );
    const parts = role ? partsOf(role, roles) : [];
    for (const part of parts) bound.add(part);
    const rules = [
      ...parts.flatMap((part) => recordsAt(part, 'rules').map((rule) => ({ rule, source: refOf(part) }))),
      ...((kind === 'ClusterRole' && BUILT_IN.get(name)) || []).map((rule) => ({
        rule,
        source: refOf(binding),
        builtIn: name,
      })),
    ];
    return subjectsOf(binding).flatMap((holder) =>
      rules.map((one) => ({ ...one, holder, namespace, binding: refOf(binding) })),
    );
  });
  const unbound = roles.filter((role) => !bound.has(role) || aggregatesOutwards(role));
  return [
    ...given,
    ...unbound.flatMap((role) =>
      recordsAt(role, 'rules').map((rule) => ({
        holder: `role ${role.metadata.name}`,
        namespace: role.metadata.namespace,
        rule,
        source: refOf(role),
      })),
    ),
  ];
}

/** Such a role adds its rules to a built-in role, and so gives them to that role's users. */
function aggregatesOutwards({ metadata }: Unstructured): boolean {
  return Object.keys(metadata.labels ?? {}).some((label) => label.startsWith(`${GROUP}/aggregate-to-`));
}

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

function rightsText(rights: Right[]): string {
  const targets = groupBy(
    rights,
    ({ group, resource, name }) => `${resource}${group ? `.${group}` : ''}${name ? ` named ${name}` : ''}`,
  );
  const verbsOf = ([, own]: [string, Right[]]): string => [...new Set(own.map(({ verb }) => verb))].join(', ');
  return Array.from(
    groupBy(targets, verbsOf),
    ([verbs, own]) => `${verbs} on ${own.map(([target]) => target).join(', ')}`,
  ).join('; ');
}

function hazardOf(group: { grant: Grant; rights: Right[] }[], before: Placed): Hazard {
  const { source, binding, builtIn, namespace } = (group[0] as (typeof group)[0]).grant;
  const holders = binding ? ` to ${[...new Set(group.map(({ grant }) => grant.holder))].join(', ')}` : '';
  const what = builtIn ?? rightsText(group.flatMap(({ rights }) => rights));
  const where = namespace ? `in namespace ${namespace}` : 'in the whole cluster';
  const isNewBinding = binding && !builtIn && !before.has(idIn(binding, binding.name, binding.namespace));
  const via = isNewBinding ? `, through ${binding.kind} ${binding.name}` : '';
  return { severity: 'warning', code: 'rbac-widened', ref: source, text: `now gives ${what}${holders} ${where}${via}` };
}

/** New bindings to cluster-admin, and new rights with a wildcard, on Secrets, or that give further rights. */
export function rbacHazards(before: Placed, after: Placed): Hazard[] {
  const [was, is, ownGroups] = [grantsIn(before), grantsIn(after), ownGroupsIn(after)];
  const [earlier, holders] = [groupBy(was, ({ holder }) => holder), new Set(is.map(({ holder }) => holder))];
  // A holder that has gone may have been renamed. A user or a group cannot be.
  const sortOf = ({ holder, binding }: Grant): string =>
    !binding ? 'role' : holder.startsWith('ServiceAccount ') ? 'account' : holder;
  const vanished = groupBy(
    was.filter(({ holder }) => !holders.has(holder)),
    sortOf,
  );
  const dangerous = new Map<Fields, Right[]>();
  const widened = is.flatMap((grant) => {
    const ofRole = grant.binding
      ? []
      : was.filter(({ source }) => canonicalJson(source) === canonicalJson(grant.source));
    const known = [...(earlier.get(grant.holder) ?? vanished.get(sortOf(grant)) ?? []), ...ofRole];
    const reaching = known.filter(({ namespace }) => !namespace || namespace === grant.namespace);
    const all = remember(dangerous, grant.rule, () =>
      rightsIn(grant.rule).filter((right) => isDangerous(right, ownGroups)),
    );
    const rights = all.filter((right) => !reaching.some(({ rule }) => allows(rule, right)));
    const isOld = (): boolean => reaching.some(({ rule }) => canonicalJson(rule) === canonicalJson(grant.rule));
    return rights.length > 0 && !isOld() ? [{ grant, rights }] : [];
  });
  const bySource = groupBy(widened, ({ grant }) => canonicalJson([grant.source, grant.binding]));
  return Array.from(bySource.values(), (group) => hazardOf(group, before));
}
