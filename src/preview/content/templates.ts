import { type Crd, crdsIn, definedKind, sameKind } from '../../api/builtin.ts';
import { describe, groupKind, type Unstructured } from '../../api/object.ts';
import { listSome } from '../../base/text.ts';
import { error, type Raised, raise, warning } from '../../checks/raised.ts';
import { UNKNOWN_FIELD, unknownFieldsOf } from '../../checks/unknown-fields.ts';
import type { CrdValidator } from '../../crd/validator.ts';
import { managerOf } from '../../release/source.ts';
import { wordOf } from './loose-fields.ts';
import type { Variant } from './model.ts';
import { isEverApplied, placer } from './objects.ts';
import { contentField, deployedOf } from './variants.ts';

export const INVALID_TEMPLATE = 'invalid-template';

/** A module is Ready only once its manager is. */
function checkManager(variant: Variant, objects: Unstructured[]): Raised[] {
  const [manager, deployed] = [managerOf(variant.manifest), deployedOf(variant, objects)];
  if (!manager) return [];
  const alike = [...placer(deployed)(objects, deployed.namespace).values()].filter((object) =>
    sameKind(object, manager),
  );
  const isThere = alike.some(
    ({ metadata: { name, namespace = manager.namespace } }) => name === manager.name && namespace === manager.namespace,
  );
  const names = listSome(
    alike.map(({ metadata }) => [metadata.namespace, metadata.name].filter(Boolean).join('/')).sort(),
  );
  const message = `the manager of ${variant.template.object.metadata.name} is ${describe(manager)}, which is not in its content, so the module would never be Ready: the content has ${names || `no ${groupKind(manager)}`}`;
  return isThere ? [] : [raise(variant.template, ['spec', 'manager'], error(INVALID_TEMPLATE, message))];
}

/** The CRD of a template's default resource, if its content has that. */
export function crdOfDefault({ template }: Variant, objects: Unstructured[]): Crd | undefined {
  const { apiVersion, kind } = template.object.spec?.data ?? {};
  const wanted = typeof apiVersion === 'string' && groupKind({ apiVersion, kind: wordOf(kind) });
  return crdsIn(objects).find((crd) => definedKind(crd) === wanted);
}

export function checkDefault({ template }: Variant, validator: CrdValidator): Raised[] {
  const { metadata, spec } = template.object;
  const resource = { metadata: {}, ...spec?.data } as Unstructured;
  const { problems } = validator.check(resource, (path, ...rest) =>
    template.locate(['spec', 'data', ...path], ...rest),
  );
  return problems.map(({ line, message }) => ({
    on: template,
    finding: {
      ...error(INVALID_TEMPLATE, `spec.data of ${metadata.name} fails its CRD: ${message}`),
      file: template.file,
      line,
    },
  }));
}

/** What is wrong with a version's objects, whatever a runtime had before. */
export function checkObjects(variant: Variant, objects: Unstructured[]): Raised[] {
  const { template } = variant;
  const unknown = objects.filter(isEverApplied).flatMap((object) => unknownFieldsOf(object) ?? []);
  return [
    ...checkManager(variant, objects),
    ...unknown.map(({ message }) =>
      raise(template, contentField(template), warning(UNKNOWN_FIELD, `${template.object.metadata.name}: ${message}`)),
    ),
  ];
}
