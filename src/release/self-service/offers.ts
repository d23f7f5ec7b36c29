import type { Kyma } from '../../api/generated/types.ts';
import type { Catalogue } from '../catalogue.ts';
import type { ChannelOffer } from '../channels.ts';
import { pinOf } from '../choice.ts';
import type { Installed } from '../decision.ts';
import type { ResolvedTemplate } from '../lookup.ts';
import { gate } from '../lookup.ts';
import type { Pacing } from '../pacing.ts';
import { isProven } from '../pacing.ts';
import { resolveModule } from '../resolve.ts';
import { templateName } from '../template.ts';
import type { Menu } from './request.ts';

/** One channel of a module, with the version that a runtime would get from it. */
export interface ShownOffer extends ResolvedTemplate {
  module: string;
  channel: string;
  /** The release, or a template of the older form. */
  source: ChannelOffer['source'];
}

/** The catalogue, and all of its offers. */
export interface Shop {
  catalogue: Catalogue;
  offers: ChannelOffer[];
  pacing: Pacing;
}

/** While a version waits for its turn, the runtime has what is installed, or would get the last that was good. */
function versionMeanwhile(
  { module, channel }: ChannelOffer,
  installed: Installed | undefined,
  pacing: Pacing,
): string | undefined {
  const rollout = pacing.rollout(module, channel);
  return installed?.version ?? (rollout && isProven(rollout) ? rollout.spec.version : rollout?.spec.lastGoodVersion);
}

function shownOf(
  kyma: Kyma,
  offer: ChannelOffer,
  current: Installed | undefined,
  { catalogue, pacing }: Shop,
): ShownOffer[] {
  const { module, channel, source } = offer;
  const installed = current?.channel === channel ? current : undefined;
  const decision = resolveModule(kyma, { name: module, channel }, installed, catalogue, pacing);
  const isOpen = decision.action === 'set' || decision.action === 'wait' || installed !== undefined;
  const pin = pinOf(kyma, module);
  if (decision.action === 'set' && !pin)
    return [{ module, channel, source, version: decision.version, template: decision.template }];
  const version = isOpen && (pin ?? versionMeanwhile(offer, installed, pacing));
  const template = version && catalogue.template(templateName(module, version));
  return template && !gate(kyma, template, catalogue.release(module))
    ? [{ module, channel, source, version, template }]
    : [];
}

/** What a runtime's customer sees: no mandatory or gated module, and no version that the runtime would not get now. */
export function offersFor(kyma: Kyma, installed: ReadonlyMap<string, Installed>, shop: Shop): ShownOffer[] {
  return shop.offers
    .filter(({ module }) => !shop.catalogue.release(module)?.spec?.mandatory)
    .flatMap((offer) => shownOf(kyma, offer, installed.get(offer.module), shop));
}

/** What a customer may choose. That includes a channel whose Rollout has yet to be made, though no version of it is shown. */
export function menuFor(kyma: Kyma, installed: ReadonlyMap<string, Installed>, shop: Shop): Menu {
  const { catalogue, pacing } = shop;
  const policy: Pacing['policy'] = (module, channel) =>
    pacing.rollout(module, channel) && pacing.policy(module, channel);
  const shown = offersFor(kyma, installed, { ...shop, pacing: { ...pacing, policy } });
  return {
    channelsOf: (name) => shown.filter(({ module }) => module === name).map(({ channel }) => channel),
    hasChannel: (name) => shown.some(({ channel }) => channel === name),
    isMandatory: (module) => catalogue.release(module)?.spec?.mandatory !== undefined,
  };
}
