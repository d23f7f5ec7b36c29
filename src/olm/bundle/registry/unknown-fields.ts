import { type Crd, crdsIn, SECRET } from '../../../api/builtin.ts';
import { describe, groupOf, refOf, type Unstructured } from '../../../api/object.ts';
import { formatPath, isRecord } from '../../../base/fields.ts';
import { cut, listSome } from '../../../base/text.ts';
import { decodeBuiltin } from '../../../files/schema/builtin-fields.ts';

/** What OLM decodes into Go types. */
const KINDS = new Set(
  'ClusterRole ClusterRoleBinding ConfigMap CustomResourceDefinition Deployment Role RoleBinding Service ServiceAccount'.split(
    ' ',
  ),
);
const GROUPS = ['', 'apps', 'apiextensions.k8s.io', 'rbac.authorization.k8s.io'];
/** Go's decoder takes any case of letters. Nothing is dropped from a rule, which without a misspelt resourceNames would grant its verbs on every object. */
const AS_OLM = { isAnyCase: true, opaque: 'V1PolicyRule' };

/**
 * OLM takes such an object for the built-in kind of that name, and never creates the custom resource. Only a sample that
 * the API server would refuse is left out. Any other may exist already, and leaving it out would delete it.
 */
function isEmptySample(object: Unstructured, crds: Crd[]): boolean {
  if (!KINDS.has(object.kind) && object.kind !== SECRET.kind) return false;
  const { spec: given } = object;
  const versions = crds
    .filter(({ spec }) => spec.group === groupOf(object.apiVersion) && spec.names?.kind === object.kind)
    .flatMap(({ spec }) => spec.versions?.filter(({ name }) => object.apiVersion.endsWith(`/${name}`)) ?? []);
  const { required = [], properties } = versions[0]?.schema?.openAPIV3Schema?.properties?.spec ?? {};
  return isRecord(given) && required.some((name) => !(name in given) && properties?.[name]?.default === undefined);
}

/** OLM decodes objects into Go types, which drops every unknown field. Applied as they are, they would be refused. */
export function withoutUnknownFields(objects: Unstructured[]): { objects: Unstructured[]; warnings: string[] } {
  const warnings: string[] = [];
  const crds = crdsIn(objects).filter(({ spec }) => isRecord(spec));
  const known = objects.flatMap((object) => {
    const what = describe(refOf(object));
    if (isEmptySample(object, crds)) {
      warnings.push(
        `${what} is left out: it is a custom resource of ${object.apiVersion}, which lacks required fields`,
      );
      return [];
    }
    if (!GROUPS.includes(groupOf(object.apiVersion)) || !KINDS.has(object.kind)) return [object];
    const { known: result, unknown } = decodeBuiltin(object, `V1${object.kind}`, AS_OLM);
    const names = unknown.map((path) => cut(formatPath(path), 200));
    if (names.length > 0) warnings.push(`${what} has unknown fields, which are dropped: ${listSome(names)}`);
    return [result];
  });
  return { objects: known, warnings };
}
