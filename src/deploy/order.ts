import { groupBy } from '../api/collections.ts';
import type { TypeMeta } from '../api/object.ts';
import { groupKind } from '../api/object.ts';

const RBAC = 'rbac.authorization.k8s.io';
const ADMISSION = 'admissionregistration.k8s.io';
const EVERYTHING_ELSE = '*';

const STAGES = [
  // First, because the server may call for a conversion as soon as it has the CRD.
  ['Conversion.sluice.dev'],
  ['CustomResourceDefinition.apiextensions.k8s.io', 'Namespace'],
  ['ServiceAccount', `Role.${RBAC}`, `ClusterRole.${RBAC}`],
  [`RoleBinding.${RBAC}`, `ClusterRoleBinding.${RBAC}`],
  ['Secret', 'ConfigMap', 'RolloutPolicy.sluice.dev'],
  ['ModuleTemplate.operator.kyma-project.io', 'Catalog.sluice.dev'],
  ['ModuleReleaseMeta.operator.kyma-project.io'],
  [EVERYTHING_ELSE],
  // Last, because a webhook whose server is not up yet would block the objects after it.
  [`MutatingWebhookConfiguration.${ADMISSION}`, `ValidatingWebhookConfiguration.${ADMISSION}`],
];

const STAGE_OF = new Map(STAGES.flatMap((kinds, stage) => kinds.map((kind) => [kind, stage])));

/** Groups items in the order of applying. Those in one group can go at the same time. Deletes run in reverse. */
export function inStages<T>(items: Iterable<T>, typeOf: (item: T) => TypeMeta): T[][] {
  const groups = groupBy(items, (item) => STAGE_OF.get(groupKind(typeOf(item))) ?? STAGE_OF.get(EVERYTHING_ELSE) ?? 0);
  return [...groups].sort(([a], [b]) => a - b).map(([, group]) => group);
}
