import type { LabelSelector } from '../../api/generated/types.ts';
import { groupOf, idIn, type ObjectRef, refOf, type Unstructured } from '../../api/object.ts';
import { matchesSelector } from '../../api/selector.ts';
import { type Fields, isRecord, valueAt } from '../../base/fields.ts';
import { recordsAt, textsAt, wordOf } from './loose-fields.ts';
import type { Placed } from './objects.ts';

const GROUP = 'rbac.authorization.k8s.io';

/** One rule that one holder has. Rights are compared by holder, so that renaming or splitting a role is no change. */
export interface Grant {
  /** A subject, the users of a built-in role, or `UNBOUND`. */
  holder: string;
  /** Absent for the whole cluster. */
  namespace?: string;
  rule: Fields;
  /** The module's role, or the binding of a built-in one. */
  source: ObjectRef;
  binding?: ObjectRef;
  builtIn?: string;
}

/** Stands for whoever will be given a role that nothing in the module binds. */
export const UNBOUND = '';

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

/** The built-in roles of the control plane's own components can do about as much as cluster-admin. */
function builtInRules(name: string): Fields[] {
  const isMighty =
    /^system:(controller:|kube-controller-manager$|kube-scheduler$|node$|kubelet-api-admin$|aggregate-to-(admin|edit)$)/.test(
      name,
    );
  return BUILT_IN.get(name) ?? (isMighty ? [{ apiGroups: ['*'], resources: [name], verbs: ['use'] }] : []);
}

/** The role itself, and those that it aggregates. */
function partsOf(role: Unstructured, roles: Unstructured[]): Unstructured[] {
  const selectors = recordsAt(role, 'aggregationRule', 'clusterRoleSelectors').map((selector) => ({
    matchLabels: isRecord(selector.matchLabels) ? selector.matchLabels : {},
    matchExpressions: recordsAt(selector, 'matchExpressions').map((one) => ({
      ...one,
      key: wordOf(one.key),
      values: textsAt(one, 'values'),
    })),
  })) as LabelSelector[];
  const isPart = ({ kind, metadata }: Unstructured): boolean =>
    kind === 'ClusterRole' && selectors.some((one) => matchesSelector(one, metadata.labels));
  return [role, ...(selectors.length > 0 ? roles.filter(isPart) : [])];
}

function subjectsOf(binding: Unstructured): string[] {
  const subjects = recordsAt(binding, 'subjects').map(({ kind, name, namespace = binding.metadata.namespace }) =>
    kind === 'ServiceAccount' ? `${kind} ${wordOf(namespace)}/${wordOf(name)}` : `${wordOf(kind)} ${wordOf(name)}`,
  );
  return subjects.length > 0 ? subjects : ['whoever is added to its subjects'];
}

const AGGREGATE_TO = `${GROUP}/aggregate-to-`;

/** Such a label adds a role's rules to a built-in role, and so gives them to that role's users. */
function audiencesOf({ metadata }: Unstructured): string[] {
  const labels = Object.keys(metadata.labels ?? {}).filter((label) => label.startsWith(AGGREGATE_TO));
  return labels.map((label) => `everyone with the role ${label.slice(AGGREGATE_TO.length)}`);
}

/** Who gets which rule from a module's roles and bindings. */
export function grantsIn(objects: Placed): Grant[] {
  const [roles, bound] = [ofKinds(objects, 'Role', 'ClusterRole'), new Set<Unstructured>()];
  const given = ofKinds(objects, 'RoleBinding', 'ClusterRoleBinding').flatMap((binding) => {
    const [{ namespace }, kind, name] = [
      binding.metadata,
      valueAt(binding, ['roleRef', 'kind']),
      wordOf(valueAt(binding, ['roleRef', 'name'])),
    ];
    const role = objects.get(
      idIn({ apiVersion: `${GROUP}/v1`, kind: wordOf(kind) }, name, kind === 'Role' ? namespace : undefined),
    );
    const parts = role ? partsOf(role, roles) : [];
    for (const part of parts) bound.add(part);
    const rules = [
      ...parts.flatMap((part) => recordsAt(part, 'rules').map((rule) => ({ rule, source: refOf(part) }))),
      ...((kind === 'ClusterRole' && builtInRules(name)) || []).map((rule) => ({
        rule,
        source: refOf(binding),
        builtIn: name,
      })),
    ];
    return subjectsOf(binding).flatMap((holder) =>
      rules.map((one) => ({ ...one, holder, namespace, binding: refOf(binding) })),
    );
  });
  const ofRoles = roles.flatMap((role) => {
    const [source, audiences] = [refOf(role), audiencesOf(role)];
    const holders = audiences.length > 0 || bound.has(role) ? audiences : [UNBOUND];
    return holders.flatMap((holder) =>
      recordsAt(role, 'rules').map((rule) => ({ holder, namespace: source.namespace, rule, source })),
    );
  });
  return [...given, ...ofRoles];
}
