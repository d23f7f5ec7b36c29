import type { Kyma, ModuleReleaseMeta, ModuleTemplate } from '../api/generated/types.ts';
import { KYMA, RELEASE, TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import type { FieldPath } from '../base/fields.ts';
import type { Declared, DeclaredObject } from '../config/declared.ts';
import { declaredOfKind } from '../config/declared.ts';
import { REPO_LINK } from '../config/payloads.ts';
import { isOurs } from '../release/management.ts';
import { isRetired } from '../release/resolve.ts';
import { moduleOf } from '../release/template.ts';
import type { Raised } from './raised.ts';
import { error, raise } from './raised.ts';

const CODE = 'lifecycle-manager';

function refused(on: DeclaredObject<KubeObject>, path: FieldPath, message: string): Raised {
  return raise(on, path, error(CODE, message));
}

function inTemplate(template: DeclaredObject<ModuleTemplate>, released: Set<string | undefined>): Raised[] {
  const { descriptor, channel, resources = [] } = template.object.spec ?? {};
  const link = resources.findIndex((resource) => resource.link.startsWith(REPO_LINK));
  const isUnreleased = channel && !released.has(moduleOf(template.object));
  return [
    ...(isUnreleased
      ? [
          refused(
            template,
            ['spec', 'channel'],
            'lifecycle-manager reads no channel from a template: add a ModuleReleaseMeta',
          ),
        ]
      : []),
    ...(descriptor
      ? []
      : [
          refused(
            template,
            ['spec'],
            "lifecycle-manager's CRD refuses a template with no descriptor: add one, if only {}",
          ),
        ]),
    ...(link < 0
      ? []
      : [
          refused(
            template,
            ['spec', 'resources', link, 'link'],
            'lifecycle-manager reads no repo: link: publish these objects as an OCM component',
          ),
        ]),
  ];
}

function inRelease(release: DeclaredObject<ModuleReleaseMeta>): Raised[] {
  const { ocmComponentName, kymaSelector, mandatory } = release.object.spec ?? {};
  const selector = mandatory
    ? 'lifecycle-manager ignores the kymaSelector of a mandatory module, and installs it everywhere'
    : `lifecycle-manager uninstalls a module with a kymaSelector, unless its --restricted-default-modules names it: if it does, annotate the release ${ANNOTATION.allow}: ${CODE}`;
  return [
    ...(ocmComponentName
      ? []
      : [refused(release, ['spec'], 'lifecycle-manager reads modules only from OCM: set ocmComponentName')]),
    ...(kymaSelector ? [refused(release, ['spec', 'kymaSelector'], selector)] : []),
    ...(isRetired(release.object)
      ? [
          refused(
            release,
            ['metadata', 'annotations', ANNOTATION.retire],
            'lifecycle-manager goes on installing a retired module: it uninstalls one only when the release is deleted',
          ),
        ]
      : []),
  ];
}

function inKyma(kyma: DeclaredObject<Kyma>): Raised[] {
  return (kyma.object.spec?.modules ?? []).flatMap(({ name, version }, index) =>
    version
      ? [
          refused(
            kyma,
            ['spec', 'modules', index, 'version'],
            `lifecycle-manager's CRD refuses a pin: give ${name} a channel`,
          ),
        ]
      : [],
  );
}

/** What lifecycle-manager would refuse or read otherwise. `isForAll` takes each Kyma for its own, whatever its labels. */
export function checkForLifecycleManager(
  declared: Declared,
  isJudged: (entry: DeclaredObject<KubeObject>) => boolean,
  isForAll = false,
): Raised[] {
  const released = new Set(declaredOfKind(declared, RELEASE).map(({ object }) => object.metadata.name));
  return [
    ...declaredOfKind(declared, TEMPLATE)
      .filter(isJudged)
      .flatMap((template) => inTemplate(template, released)),
    ...declaredOfKind(declared, RELEASE).filter(isJudged).flatMap(inRelease),
    ...declaredOfKind(declared, KYMA)
      .filter((kyma) => isJudged(kyma) && (isForAll || !isOurs(kyma.object)))
      .flatMap(inKyma),
  ];
}

/** The namespaces whose releases lifecycle-manager reads for one of these Kymas. */
export function namespacesItServes(kymas: Kyma[]): Set<string | undefined> {
  return new Set(kymas.filter((kyma) => !isOurs(kyma)).map(({ metadata }) => metadata.namespace));
}
