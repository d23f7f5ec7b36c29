import { isKind } from '../api/builtin.ts';
import type { Kyma, ModuleReleaseMeta, ModuleTemplate } from '../api/generated/types.ts';
import { RELEASE } from '../api/kinds.ts';
import { LABEL } from '../api/names.ts';
import { canonicalJson } from '../base/hash.ts';
import { channelsOf, consentsOf, offersOf } from './channels.ts';
import { chartOf } from './chart.ts';
import { operatorModules } from './choice.ts';
import { channelOf } from './lookup.ts';
import { requirementsOf } from './requires.ts';
import { isRetired } from './resolve.ts';
import { allowedOn, contentSource, moduleOf, templateName, versionOf } from './template.ts';

/** Kymas to wake: those with an index term, or all that have not pinned a module. */
export type FollowerQuery = { term: string } | { allFollowing: string };

export function ofChannel(module: string, channel: string): FollowerQuery {
  return { term: `channel ${module} ${channel}` };
}

/** The index term of the Kymas that pin the template of this name. */
export function pinTerm(template: string): string {
  return `pin ${template}`;
}

/** A Kyma's index terms. They come from the spec alone, so a Kyma in Error or with no status is found too. */
export function followTerms(kyma: Kyma): string[] {
  const [listed, pins] = [kyma.spec?.modules ?? [], operatorModules(kyma).filter(({ version }) => version)];
  return [...listed.filter(({ version }) => !version), ...pins].flatMap((entry) =>
    entry.version
      ? [pinTerm(templateName(entry.name, entry.version))]
      : [`module ${entry.name}`, `channel ${entry.name} ${channelOf(kyma, entry)}`],
  );
}

export function hasPinned(kyma: Kyma, module: string): boolean {
  return kyma.spec?.modules?.some((entry) => entry.name === module && entry.version) ?? false;
}

export function releasedTemplates(release: ModuleReleaseMeta): string[] {
  return offersOf(release).map(({ template }) => template);
}

/** The fields of a release that affect one channel's followers, as text to compare. */
function channelView(release: ModuleReleaseMeta, channel: string): string {
  const consents = consentsOf(release).filter((consent) => consent.startsWith(`${channel}=`));
  return canonicalJson([
    channelsOf(release).get(channel),
    consents.sort(),
    release.spec?.kymaSelector,
    release.spec?.ocmComponentName,
    isRetired(release),
  ]);
}

export function affectedByRelease(
  before: ModuleReleaseMeta | undefined,
  after: ModuleReleaseMeta | undefined,
): FollowerQuery[] {
  const module = (before ?? after)?.metadata.name ?? '';
  const channels = new Set([...channelsOf(before).keys(), ...channelsOf(after).keys()]);
  const changed = [...channels].filter(
    (channel) => !before || !after || channelView(before, channel) !== channelView(after, channel),
  );
  if (before?.spec?.mandatory || after?.spec?.mandatory) return changed.length > 0 ? [{ allFollowing: module }] : [];
  return before && after ? changed.map((channel) => ofChannel(module, channel)) : [{ term: `module ${module}` }];
}

/** The fields of a template that affect resolution or a Manifest, as text to compare. */
function templateView(template: ModuleTemplate | undefined): string {
  if (!template) return '';
  const labels = template.metadata.labels;
  return canonicalJson([
    template.spec,
    moduleOf(template),
    versionOf(template),
    contentSource(template),
    chartOf(template),
    consentsOf(template),
    allowedOn(template),
    labels?.[LABEL.beta],
    labels?.[LABEL.internal],
  ]);
}

function requirementsView(template: ModuleTemplate | undefined): string {
  return canonicalJson(template ? [...requirementsOf(template)] : []);
}

/** `releases` are those that point at the template's name. */
export function affectedByTemplate(
  before: ModuleTemplate | undefined,
  after: ModuleTemplate | undefined,
  releases: ModuleReleaseMeta[],
): FollowerQuery[] {
  // A version that no channel offers any more can still run anywhere, and hold up another module there.
  if (before && requirementsView(before) !== requirementsView(after)) return [{ allFollowing: '' }];
  if (templateView(before) === templateView(after)) return [];
  const name = (before ?? after)?.metadata.name;
  const followers = [before, after, ...releases]
    .flatMap(offersOf)
    .filter(({ template }) => template === name)
    .map(({ module, channel, source }) =>
      isKind(source, RELEASE) && source.spec?.mandatory ? { allFollowing: module } : ofChannel(module, channel),
    );
  return [{ term: pinTerm(name ?? '') }, ...followers];
}
