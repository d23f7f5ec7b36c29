import type { Kyma, ModuleEntry } from '../api/generated/types.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import { namesOf } from '../base/collections.ts';
import { isRecord } from '../base/fields.ts';
import { storedIn } from './annotations.ts';
import { MANDATORY } from './channels.ts';
import { isLabelled, managementOf } from './management.ts';

/** What a customer may decide about one module. */
export type ChosenModule = Pick<ModuleEntry, 'name' | 'channel' | 'managed' | 'customResourcePolicy'>;

/** What a customer has chosen in the Kyma on their runtime. */
export interface Choice {
  channel: string;
  modules: ChosenModule[];
}

export function isSelfService(kyma: Kyma): boolean {
  return isLabelled(kyma, LABEL.selfService);
}

/** The last choice that was seen, from annotation `sluice.dev/choice`. */
export function choiceOf(kyma: Kyma): Choice | undefined {
  const { channel, modules } = storedIn(kyma, ANNOTATION.choice) ?? {};
  const isWhole = Array.isArray(modules) && modules.every((entry) => isRecord(entry) && typeof entry.name === 'string');
  return typeof channel === 'string' && isWhole ? { channel, modules } : undefined;
}

/** Nothing is decided for such a Kyma, since its spec may hold modules that the customer has turned off. */
export function awaitsChoice(kyma: Kyma): boolean {
  return isSelfService(kyma) && !choiceOf(kyma);
}

/** The spec's modules, and those that the status shows. It stands in for a choice that has not been seen. */
export function presumedChoice({ spec, status }: Kyma): Choice {
  const channel = status?.activeChannel || (spec?.channel ?? '');
  const entries = new Map<string, ChosenModule>();
  for (const { name, channel, managed, customResourcePolicy } of spec?.modules ?? [])
    entries.set(name, { name, channel, managed, customResourcePolicy });
  for (const { name, channel: followed, state } of status?.modules ?? []) {
    if (followed === MANDATORY || state === 'Deleting') continue;
    entries.set(name, {
      ...entries.get(name),
      name,
      ...(followed && followed !== channel && { channel: followed }),
      ...(state === 'Unmanaged' && { managed: false }),
    });
  }
  return { channel, modules: [...entries.values()] };
}

export function withChoice(kyma: Kyma, choice: Choice): Kyma {
  return { ...kyma, spec: { ...kyma.spec, ...choice } };
}

/** The customer says which modules there are, and a pin of the operator's says at which version. */
function withPins({ spec }: Kyma, { channel, modules }: Choice): Choice {
  const pinned = modules.map((entry): ModuleEntry => {
    const version = spec?.modules?.find(({ name }) => name === entry.name)?.version;
    const { channel: _, ...rest } = entry;
    return version ? { ...rest, version } : entry;
  });
  return { channel, modules: pinned };
}

/**
 * The Kyma with the spec that is in force. When self-service ends, the customer's modules stay beside those of the spec
 * until the annotation goes too, so that removing one label uninstalls nothing.
 */
export function asChosen(kyma: Kyma): Kyma {
  const [{ spec }, choice] = [kyma, choiceOf(kyma)];
  if (isSelfService(kyma)) return withChoice(kyma, withPins(kyma, choice ?? presumedChoice(kyma)));
  if (!choice || !spec) return kyma;
  const listed = new Set(namesOf(spec.modules ?? []));
  const kept = choice.modules.filter(({ name }) => !listed.has(name));
  const modules = [
    ...(spec.modules ?? []),
    ...kept.map((entry) => ({ ...entry, channel: entry.channel ?? choice.channel })),
  ];
  return withChoice(kyma, { channel: spec.channel, modules });
}

/** lifecycle-manager keeps its customer's choice on the runtime, so only the status shows it. It knows no pins. */
export function asItsManagerSees(kyma: Kyma): Kyma {
  return kyma.spec && managementOf(kyma) === 'Theirs' ? withChoice(kyma, presumedChoice(kyma)) : asChosen(kyma);
}

/** The condition that says whether the runtime's Kyma could be read, and whether all of it was accepted. */
export const CHOICE = 'Choice';

/** The others have lifecycle-manager's names. */
export const SELF_SERVICE_CONDITIONS = [CHOICE, 'CRDsSync', 'ModuleCatalog', 'SKRImagePullSecretSync'];
