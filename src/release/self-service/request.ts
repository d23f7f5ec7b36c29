import { ConditionError } from '../../api/conditions.ts';
import type { KubeObject } from '../../api/object.ts';
import { isDeleting } from '../../api/object.ts';
import { namesOf, occurrences, sortedByName } from '../../base/collections.ts';
import { isRecord, valueAt } from '../../base/fields.ts';
import { count, listSome } from '../../base/text.ts';
import type { Choice, ChosenModule } from '../choice.ts';

// The customer can write anything into the runtime's Kyma, and can even replace its CRD, so nothing here is trusted.

const MAX_MODULES = 200;
const MODULE_NAME = /^[a-z0-9]([-a-z0-9.]{0,62}[a-z0-9])?$/;
const CHANNEL_NAME = /^[a-z]{3,32}$/;

export interface CustomerRequest {
  channel: string;
  modules: (ChosenModule & { isPinned: boolean })[];
}

/** A part of a request that has no effect. `module` is absent for the Kyma's own channel. */
export interface Refusal {
  module?: string;
  message: string;
}

function unreadable(why: string): never {
  throw new ConditionError('Unreadable', `the runtime's Kyma cannot be followed: ${why}`);
}

function channelIn(value: unknown, where: string): string {
  return typeof value === 'string' && CHANNEL_NAME.test(value)
    ? value
    : unreadable(`${where} is not the name of a channel`);
}

function entryIn(value: unknown, index: number): CustomerRequest['modules'][number] {
  const where = `spec.modules[${index}]`;
  const {
    name,
    channel,
    version,
    managed = true,
    customResourcePolicy = 'CreateAndDelete',
  } = isRecord(value) ? value : {};
  // A mistyped name must not pass for the removal of the module that was meant.
  if (typeof name !== 'string' || !MODULE_NAME.test(name)) unreadable(`${where}.name is not the name of a module`);
  if (typeof managed !== 'boolean') unreadable(`${where}.managed is neither true nor false`);
  if (customResourcePolicy !== 'CreateAndDelete' && customResourcePolicy !== 'Ignore')
    unreadable(`${where}.customResourcePolicy is neither CreateAndDelete nor Ignore`);
  return {
    name,
    channel: channel ? channelIn(channel, `${where}.channel`) : undefined,
    // Defaults are left out, so that a choice has one spelling.
    managed: managed ? undefined : false,
    customResourcePolicy: customResourcePolicy === 'Ignore' ? customResourcePolicy : undefined,
    isPinned: Boolean(version),
  };
}

/** What the Kyma on a runtime asks for. Throws if that cannot be told for certain. */
export function requestIn(live: KubeObject): CustomerRequest {
  if (isDeleting(live)) unreadable('it is being deleted, and is restored once its finalizers are gone');
  const [channel, listed] = [valueAt(live, ['spec', 'channel']), valueAt(live, ['spec', 'modules']) ?? []];
  if (!Array.isArray(listed)) unreadable('spec.modules is not a list');
  if (listed.length > MAX_MODULES)
    unreadable(`it lists ${count(listed.length, 'module')}, and the limit is ${MAX_MODULES}`);
  const modules = listed.map(entryIn);
  const twice = occurrences(namesOf(modules)).find(([, amount]) => amount > 1);
  if (twice) unreadable(`it lists ${twice[0]} twice`);
  return { channel: channelIn(channel, 'spec.channel'), modules };
}

/** What a customer may choose from. */
export interface Menu {
  /** Empty for a module that is unknown or gated, which a customer cannot tell apart. */
  channelsOf(module: string): string[];
  hasChannel(channel: string): boolean;
  isMandatory(module: string): boolean;
}

function whyRefused(
  entry: CustomerRequest['modules'][number],
  channel: string,
  followed: string | undefined,
  menu: Menu,
): string | undefined {
  const { name } = entry;
  if (menu.isMandatory(name)) return `${name} is mandatory, so its entry has no effect`;
  if (entry.isPinned) return `${name} cannot be pinned to a version here: name a channel`;
  if (followed === (entry.channel ?? channel)) return undefined;
  const offered = menu.channelsOf(name);
  if (offered.includes(entry.channel ?? channel)) return undefined;
  return offered.length > 0
    ? `${name} has no channel ${entry.channel ?? channel} here: its channels are ${listSome(offered.toSorted(), 10)}`
    : `${name} is not offered to this runtime`;
}

/** The choice that follows from a request. A module whose entry is refused stays on its last channel, or stays off. */
export function judgeRequest(
  request: CustomerRequest,
  last: Choice,
  menu: Menu,
): { choice: Choice; refusals: Refusal[] } {
  const refusals: Refusal[] = [];
  const isKnown = request.channel === last.channel || menu.hasChannel(request.channel);
  const channel = isKnown ? request.channel : last.channel;
  if (!isKnown)
    refusals.push({ message: `no module has a channel ${request.channel} here, so ${channel} stays in force` });
  const modules = request.modules.flatMap((entry): ChosenModule[] => {
    const [{ isPinned, ...chosen }, before] = [entry, last.modules.find(({ name }) => name === entry.name)];
    const followed = before && (before.channel ?? last.channel);
    const message = whyRefused(entry, channel, followed, menu);
    if (!message) return [chosen];
    refusals.push({ module: entry.name, message });
    // The rest of the entry counts, since `Ignore` and `managed: false` protect the customer's data.
    return before ? [{ ...chosen, channel: followed === channel ? before.channel : followed }] : [];
  });
  return { choice: { channel, modules: sortedByName(modules) }, refusals };
}
