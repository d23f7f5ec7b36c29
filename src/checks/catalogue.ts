import type { ModuleReleaseMeta, ModuleTemplate } from '../api/generated/types.ts';
import { RELEASE, TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import { isEmptySelector } from '../api/selector.ts';
import { groupBy, lazy } from '../base/collections.ts';
import type { FieldPath } from '../base/fields.ts';
import { type Declared, type DeclaredObject, declaredAt, declaredOfKind } from '../config/declared.ts';
import { channelsOf } from '../release/channels.ts';
import { moduleOf, templateName, versionOf } from '../release/template.ts';
import { isDowngrade } from '../release/version.ts';
import { error, type Raised, raise, warning } from './raised.ts';

type Release = DeclaredObject<ModuleReleaseMeta>;
type Template = DeclaredObject<ModuleTemplate>;

/** The field of a release that holds a channel's version. */
export function versionField({ spec }: ModuleReleaseMeta, channel: string): FieldPath {
  if (spec?.mandatory) return ['spec', 'mandatory', 'version'];
  return ['spec', 'channels', spec?.channels?.findIndex((entry) => entry.channel === channel) ?? 0, 'version'];
}

function releaseName(release: Release): Raised[] {
  const { metadata, spec } = release.object;
  if (!spec?.moduleName || spec.moduleName === metadata.name) return [];
  const message = `the release of ${spec.moduleName} is named ${metadata.name}, where no Kyma looks for it: name it ${spec.moduleName}`;
  return [raise(release, ['metadata', 'name'], error('name-mismatch', message))];
}

function templateIdentity(template: Template, module: string, version: string): Raised[] {
  const actualModule = template.object.spec?.moduleName || module;
  const actualVersion = versionOf(template.object) ?? version;
  if (actualModule === module && actualVersion === version) return [];
  const message = `${template.object.metadata.name} says that it is ${actualModule} ${actualVersion}: its name and its content must agree`;
  return [
    raise(template, ['spec', actualModule === module ? 'version' : 'moduleName'], error('name-mismatch', message)),
  ];
}

function missingTemplate(release: Release, channel: string, version: string, misnamed: Template | undefined): Raised {
  const module = release.object.metadata.name;
  const name = templateName(module, version);
  if (misnamed) {
    const message = `the template of ${module} ${version} is named ${misnamed.object.metadata.name}, where no Kyma looks for it: name it ${name}`;
    return raise(misnamed, ['metadata', 'name'], error('name-mismatch', message));
  }
  const message = version
    ? `${channel} is set to ${module} ${version}, but there is no ModuleTemplate ${name}: add it, or choose a version that has one`
    : `${channel} is set to an empty version of ${module}: set one, or remove the channel`;
  return raise(release, versionField(release.object, channel), error('missing-template', message));
}

function channelOrder(release: Release, channels: Map<string, string>): Raised[] {
  const [regular, fast] = [channels.get('regular'), channels.get('fast')];
  if (!regular || !fast || !isDowngrade(regular, fast)) return [];
  const message = `regular (${regular}) is ahead of fast (${fast})`;
  return [raise(release, versionField(release.object, 'regular'), warning('channel-order', message))];
}

function emptySelector(release: Release): Raised[] {
  const selector = release.object.spec?.kymaSelector;
  const message = 'this kymaSelector is empty, which could mean every Kyma or none: remove it, or name a label';
  return selector && isEmptySelector(selector)
    ? [raise(release, ['spec', 'kymaSelector'], error('empty-selector', message))]
    : [];
}

function ignoredRetirement(release: Release): Raised[] {
  const { metadata, spec } = release.object;
  if (metadata.annotations?.[ANNOTATION.retire] !== 'true' || spec?.mandatory) return [];
  const message = `${ANNOTATION.retire} has no effect, since ${metadata.name} is not mandatory: to uninstall it, take it out of each Kyma`;
  return [raise(release, ['metadata', 'annotations', ANNOTATION.retire], warning('retire-ignored', message))];
}

/** Every version that a release hands out has its template, under the name that Kymas look for. */
export function checkCatalogue(declared: Declared): Raised[] {
  const byContent = lazy(() =>
    groupBy(
      declaredOfKind(declared, TEMPLATE),
      ({ object }) => `${object.metadata.namespace} ${moduleOf(object)} ${versionOf(object)}`,
    ),
  );
  return declaredOfKind(declared, RELEASE).flatMap((release) => {
    const wrongName = releaseName(release);
    if (wrongName.length > 0) return wrongName;
    const { name: module, namespace } = release.object.metadata;
    const channels = channelsOf(release.object);
    const templates = [...channels].flatMap(([channel, version]) => {
      const name = templateName(module, version);
      const template = declaredAt(declared, TEMPLATE, name, namespace);
      if (template) return templateIdentity(template, module, version);
      if (declared.mayBeBroken(name)) return [];
      return [missingTemplate(release, channel, version, byContent().get(`${namespace} ${module} ${version}`)?.[0])];
    });
    return [...templates, ...channelOrder(release, channels), ...emptySelector(release), ...ignoredRetirement(release)];
  });
}
