import type { ModuleReleaseMeta, ModuleTemplate } from '../api/generated/types.ts';
import { groupBy, remember } from '../base/collections.ts';
import { type ChannelOffer, offersInForce } from './channels.ts';
import { requirementsOf } from './requires.ts';
import { identityOf, templateName } from './template.ts';

/** The releases and templates of one namespace: in a cluster's cache, or in a commit. */
export interface Catalogue {
  release(module: string): ModuleReleaseMeta | undefined;
  mandatoryReleases(): ModuleReleaseMeta[];
  template(name: string): ModuleTemplate | undefined;
  offers(module: string): ChannelOffer[];
  /** The modules that any version of this one requires, or that require it in any of theirs. */
  linkedTo(module: string): ReadonlySet<string>;
}

const NONE: ReadonlySet<string> = new Set();

export function linksIn(templates: ModuleTemplate[]): Catalogue['linkedTo'] {
  const links = new Map<string, Set<string>>();
  for (const template of templates)
    for (const other of requirementsOf(template).keys()) {
      const { module } = identityOf(template);
      remember(links, module, () => new Set()).add(other);
      remember(links, other, () => new Set()).add(module);
    }
  return (module) => links.get(module) ?? NONE;
}

export function catalogueOf(releases: ModuleReleaseMeta[], templates: ModuleTemplate[]): Catalogue {
  const releasesByName = new Map(releases.map((release) => [release.metadata.name, release]));
  const templatesByName = new Map(templates.map((template) => [template.metadata.name, template]));
  const mandatory = releases.filter((release) => release.spec?.mandatory);
  const offers = groupBy(offersInForce(releases, templates), ({ module }) => module);
  return {
    release: (module) => releasesByName.get(module),
    mandatoryReleases: () => mandatory,
    template: (name) => templatesByName.get(name),
    offers: (module) => offers.get(module) ?? [],
    linkedTo: linksIn(templates),
  };
}

export function offerFor(catalogue: Catalogue, module: string, channel: string | undefined): ChannelOffer | undefined {
  return catalogue.offers(module).find((offer) => offer.channel === channel);
}

/** By its name or, in the older form, by the version that it has now. */
export function templateOfVersion(catalogue: Catalogue, module: string, version: string): ModuleTemplate | undefined {
  const named = catalogue.template(templateName(module, version));
  return (
    named ?? catalogue.template(catalogue.offers(module).find((offer) => offer.version === version)?.template ?? '')
  );
}
