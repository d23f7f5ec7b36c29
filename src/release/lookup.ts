import type { Kyma, ModuleEntry, ModuleReleaseMeta, ModuleTemplate } from '../api/generated/types.ts';
import { LABEL } from '../api/names.ts';
import { isEmptySelector, matchesSelector } from '../api/selector.ts';
import { listSome } from '../base/text.ts';
import type { Catalogue } from './catalogue.ts';
import { type ChannelOffer, MANDATORY } from './channels.ts';
import { whyLabelsLack } from './chart.ts';
import { isLabelled } from './management.ts';
import { templateName } from './template.ts';

export interface ResolvedTemplate {
  version: string;
  template: ModuleTemplate;
}

export interface LookupFailure {
  reason:
    | 'ReleaseMissing'
    | 'ChannelMissing'
    | 'TemplateMissing'
    | 'TemplateAmbiguous'
    | 'NotAllowed'
    | 'LabelMissing'
    | 'DowngradeHeld'
    | 'DependencyMissing'
    | 'DependencyOutOfRange'
    | 'DependencyDeadlock'
    | 'Required';
  message: string;
}

/** The channel that an entry follows. A pinned entry follows none. */
export function channelOf(kyma: Kyma, entry: ModuleEntry, release?: ModuleReleaseMeta): string | undefined {
  if (entry.version) return undefined;
  return release?.spec?.mandatory ? MANDATORY : entry.channel || kyma.spec?.channel;
}

function byName(catalogue: Catalogue, name: string, version: string): ResolvedTemplate | LookupFailure {
  const template = catalogue.template(name);
  return template
    ? { version, template }
    : { reason: 'TemplateMissing', message: `there is no ModuleTemplate ${name}` };
}

function channelMissing(module: string, channel: string, offers: ChannelOffer[]): LookupFailure {
  const offered = listSome(offers.map((offer) => offer.channel).sort(), 10);
  const others = offers.length > 0 ? `its channels are ${offered}` : 'it has no channels';
  return { reason: 'ChannelMissing', message: `${module} has no channel ${channel}: ${others}` };
}

/** The version and template that an entry asks for. */
export function lookUp(kyma: Kyma, entry: ModuleEntry, catalogue: Catalogue): ResolvedTemplate | LookupFailure {
  const { name: module, version: pin } = entry;
  if (pin) return byName(catalogue, templateName(module, pin), pin);
  const [release, offers] = [catalogue.release(module), catalogue.offers(module)];
  if (!release && offers.length === 0)
    return { reason: 'ReleaseMissing', message: `there is no ModuleReleaseMeta ${module}` };
  const channel = channelOf(kyma, entry, release) ?? '';
  const matching = offers.filter((offer) => offer.channel === channel);
  const [offer, second] = matching;
  if (!offer) return channelMissing(module, channel, offers);
  if (second) {
    const names = listSome(matching.map(({ template }) => template).sort());
    return { reason: 'TemplateAmbiguous', message: `ModuleTemplates ${names} all claim channel ${channel}` };
  }
  return offer.version
    ? byName(catalogue, offer.template, offer.version)
    : { reason: 'TemplateMissing', message: `ModuleTemplate ${offer.template} names no version` };
}

/** An empty selector selects nobody, as with lifecycle-manager. */
export function isSelected(kyma: Kyma, release: ModuleReleaseMeta | undefined): boolean {
  const selector = release?.spec?.kymaSelector;
  return !selector || (!isEmptySelector(selector) && matchesSelector(selector, kyma.metadata.labels));
}

export function missingLabel(kyma: Kyma, template: ModuleTemplate): LookupFailure | undefined {
  const message = whyLabelsLack(kyma.metadata, template);
  return message ? { reason: 'LabelMissing', message } : undefined;
}

/** Why this Kyma may not have the template, if it may not. */
export function gate(
  kyma: Kyma,
  template: ModuleTemplate,
  release: ModuleReleaseMeta | undefined,
): LookupFailure | undefined {
  const lacking = [LABEL.beta, LABEL.internal].find((label) => isLabelled(template, label) && !isLabelled(kyma, label));
  if (lacking)
    return { reason: 'NotAllowed', message: `${template.metadata.name} is only for Kymas labelled ${lacking}=true` };
  if (isSelected(kyma, release)) return missingLabel(kyma, template);
  return { reason: 'NotAllowed', message: `this Kyma does not match the kymaSelector of ${release?.metadata.name}` };
}
