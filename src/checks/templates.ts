import { sameKind } from '../api/builtin.ts';
import type { ModuleReleaseMeta, ModuleTemplate } from '../api/generated/types.ts';
import { RELEASE, TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import { idIn } from '../api/object.ts';
import { lazy } from '../base/collections.ts';
import { count } from '../base/text.ts';
import { type Declared, type DeclaredObject, declaredAt, declaredOfKind } from '../config/declared.ts';
import { isAllowed } from '../marks/allow.ts';
import { offersOf } from '../release/channels.ts';
import { identityOf } from '../release/template.ts';
import type { Baseline, Previous } from './baseline.ts';
import { isSameContent, templateContent, type VersionContent, withComponent } from './content.ts';
import type { FleetState } from './fleet-state.ts';
import { error, type Raised, raise } from './raised.ts';

const CODE = 'template-changed';

/** A declared template whose content is new, or is not what it was. */
export interface TemplateEdit {
  template: DeclaredObject<ModuleTemplate>;
  namespace?: string;
  module: string;
  version?: string;
  content: VersionContent;
  /** The baseline has this version with different content. False if no earlier content is known. */
  isChanged: boolean;
  /** A channel has offered the earlier content. */
  isReleased: boolean;
  /** The release, if only its OCM component changed. */
  release?: DeclaredObject<ModuleReleaseMeta>;
}

type Earlier = Previous<ModuleTemplate>;

/** The baseline's templates of the older form, by namespace, module and channel. */
function olderTemplates(baseline: Baseline): Map<string, Earlier> {
  const found = new Map<string, Earlier>();
  for (const previous of baseline.values()) {
    for (const { namespace, module, channel } of sameKind(previous.object, TEMPLATE) ? offersOf(previous.object) : [])
      found.set(`${namespace} ${module} ${channel}`, previous as Earlier);
  }
  return found;
}

function channelsGiven(template: ModuleTemplate, release: ModuleReleaseMeta | undefined): string[] {
  return offersOf(release ?? template)
    .filter((offer) => offer.template === template.metadata.name)
    .map(({ channel }) => channel);
}

function editOf(
  template: DeclaredObject<ModuleTemplate>,
  declared: Declared,
  baseline: Baseline,
  older: () => Map<string, Earlier>,
): TemplateEdit | undefined {
  const { id, object, hash } = template;
  const [{ namespace }, { module, version }] = [object.metadata, identityOf(object)];
  const release = declaredAt(declared, RELEASE, module, namespace);
  const earlierRelease = baseline.get(idIn(RELEASE, module, namespace))?.object as ModuleReleaseMeta | undefined;
  const earlierComponent = earlierRelease?.spec?.ocmComponentName;
  const component = release ? release.object.spec?.ocmComponentName : earlierComponent;
  const namesake = baseline.get(id) as Earlier | undefined;
  const isFormKept = Boolean(earlierRelease) || !release;
  if (namesake?.hash === hash && component === earlierComponent && isFormKept) return undefined;

  // In the older form a channel can get the same version from a template of another name.
  const replaced = (earlierRelease ? [] : channelsGiven(object, release?.object)).flatMap(
    (channel) => older().get(`${namespace} ${module} ${channel}`) ?? [],
  );
  const own = templateContent(object);
  const content = withComponent(own, component);
  const earlier = [...(namesake ? [namesake] : []), ...replaced]
    .filter((previous) => identityOf(previous.object).version === version)
    .map((previous) => ({ object: previous.object, own: previous.content ?? templateContent(previous.object) }));
  // Naming a component where none is recorded is not a change, unless the Manifests show otherwise.
  const differing = earlier.filter(
    (previous) => !isSameContent(withComponent(previous.own, earlierComponent ?? component), content),
  );
  const isComponentOnly = !own.source && component !== earlierComponent;
  if (differing.length === 0 && earlier.length > 0 && !isComponentOnly) return undefined;
  const isOwnKept = earlier.length > 0 && earlier.every((previous) => isSameContent(previous.own, own));
  return {
    template,
    namespace,
    module,
    version,
    content,
    isChanged: differing.length > 0,
    isReleased: differing.some((previous) => channelsGiven(previous.object, earlierRelease).length > 0),
    release: isOwnKept ? release : undefined,
  };
}

/** The templates that could change what a runtime has, though its version stays. */
export function templateEdits(declared: Declared, baseline: Baseline): TemplateEdit[] {
  const older = lazy(() => olderTemplates(baseline));
  return declaredOfKind(declared, TEMPLATE).flatMap((template) => editOf(template, declared, baseline, older) ?? []);
}

function kymasReached({ template, namespace, version, content, isChanged }: TemplateEdit, fleet: FleetState): number {
  return fleet.running
    .filter((one) => one.template === template.object.metadata.name && one.namespace === namespace)
    .filter((one) => one.version === (version ?? one.version))
    .filter((one) => (one.content ? !isSameContent(one.content, content) : isChanged))
    .reduce((sum, { kymas }) => sum + kymas, 0);
}

/** A released version must not change, since policies pace only changes of version. */
export function checkTemplates(declared: Declared, baseline: Baseline, fleet: FleetState): Raised[] {
  if (baseline.size + fleet.running.length === 0) return [];
  return templateEdits(declared, baseline).flatMap((edit) => {
    const kymas = kymasReached(edit, fleet);
    if (kymas === 0 && !edit.isReleased) return [];
    const { template, release } = edit;
    const on = release ?? template;
    const reach = `this edit reaches ${kymas > 0 ? count(kymas, 'Kyma') : 'whoever runs it'} at once`;
    const fix = isAllowed(on.object, CODE)
      ? ''
      : `: release a new version instead, or annotate the ${on.object.kind} ${ANNOTATION.allow}: ${CODE}`;
    const message = `${template.object.metadata.name} is already released, so ${reach}${fix}`;
    return [raise(on, release ? ['spec', 'ocmComponentName'] : ['spec'], error(CODE, message))];
  });
}
