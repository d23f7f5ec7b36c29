import type { Kyma, ModuleEntry, ModuleReleaseMeta } from '../api/generated/types.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import { namesOf } from '../base/collections.ts';
import { isRecord } from '../base/fields.ts';
import { storedIn } from './annotations.ts';
import { MANDATORY } from './channels.ts';
import { isLabelled, isOurs, managementOf } from './management.ts';

/** What a customer may decide about one module. */
export type ChosenModule = Pick<ModuleEntry, 'name' | 'channel' | 'managed' | 'customResourcePolicy'>;

/** What a customer has chosen in the Kyma on their runtime. */
export interface Choice {
  channel: string;
  modules: ChosenModule[];
  /** Self-service has been off since, so the runtime's Kyma may lack modules that the operator has added. */
  isEnded?: true;
}

export function isSelfService(kyma: Kyma): boolean {
  return isLabelled(kyma, LABEL.selfService);
}

/** The last choice that was seen, from annotation `sluice.dev/choice`. */
export function choiceOf(kyma: Kyma): Choice | undefined {
  const { channel, modules, isEnded } = storedIn(kyma, ANNOTATION.choice) ?? {};
  const isWhole = Array.isArray(modules) && modules.every((entry) => isRecord(entry) && typeof entry.name === 'string');
  return typeof channel === 'string' && isWhole
    ? { channel, modules, ...(isEnded === true && { isEnded }) }
    : undefined;
}

export function choiceInForce(kyma: Kyma): Choice | undefined {
  const choice = choiceOf(kyma);
  return choice?.isEnded ? undefined : choice;
}

/** Nothing is decided for such a Kyma, since its spec may hold modules that the customer has turned off. */
export function awaitsChoice(kyma: Kyma): boolean {
  return isSelfService(kyma) && !choiceInForce(kyma);
}

/**
 * Stands in for a choice that has not been seen: the spec's modules, those that the status shows, and those that are
 * `running`, which a Kyma that has been made anew knows nothing of.
 */
export function presumedChoice(kyma: Kyma, running: ChosenModule[] = []): Choice {
  const { spec, status } = kyma;
  const channel = status?.activeChannel || (spec?.channel ?? '');
  const entries = new Map(
    running.map((entry) => [entry.name, entry.channel === channel ? { ...entry, channel: undefined } : entry]),
  );
  for (const { name, channel, managed, customResourcePolicy } of spec?.modules ?? [])
    entries.set(name, { name, channel, managed, customResourcePolicy });
  for (const { name, channel: followed, state } of status?.modules ?? []) {
    if (followed === MANDATORY || state === 'Deleting') continue;
    // To lifecycle-manager, the spec is only what the customer began with.
    const { customResourcePolicy } = entries.get(name) ?? {};
    entries.set(name, {
      ...(isOurs(kyma) ? entries.get(name) : { customResourcePolicy }),
      name,
      ...(followed && followed !== channel && { channel: followed }),
      ...(state === 'Unmanaged' && { managed: false }),
    });
  }
  return { channel, modules: [...entries.values()] };
}

/** The stored spec's modules, where a customer's have taken their place. It is never written to the cluster. */
type ChosenSpec = NonNullable<Kyma['spec']> & { operatorModules?: ModuleEntry[] };

export function withChoice(kyma: Kyma, { channel, modules }: Choice): Kyma {
  return { ...kyma, spec: { ...kyma.spec, channel, modules } };
}

export function operatorModules({ spec }: Kyma): ModuleEntry[] {
  return (spec as ChosenSpec | undefined)?.operatorModules ?? spec?.modules ?? [];
}

export function pinOf(kyma: Kyma, module: string): string | undefined {
  return operatorModules(kyma).find(({ name }) => name === module)?.version;
}

/** The entry that is in force for a module. Of a mandatory module, only the operator's counts. */
export function entryOf(kyma: Kyma, module: string, release: ModuleReleaseMeta | undefined): ModuleEntry | undefined {
  const own = kyma.spec?.modules?.find(({ name }) => name === module);
  if (!release?.spec?.mandatory) return own;
  return operatorModules(kyma).find(({ name }) => name === module) ?? (own && { name: module });
}

/** The customer says which modules there are, and a pin of the operator's says at which version. */
function pinned(kyma: Kyma, entry: ChosenModule): ModuleEntry {
  const [version, { channel: _, ...rest }] = [pinOf(kyma, entry.name), entry];
  return version ? { ...rest, version } : entry;
}

/**
 * The Kyma with the spec that is in force. When self-service ends, the customer's modules stay beside those of the spec
 * until the annotation goes too, so that removing one label uninstalls nothing.
 */
export function asChosen(kyma: Kyma): Kyma {
  const [stored, choice] = [operatorModules(kyma), choiceOf(kyma)];
  if (!kyma.spec || !(choice || isSelfService(kyma))) return kyma;
  const listed = new Set(namesOf(stored));
  const kept = (choice?.modules ?? [])
    .filter(({ name }) => !listed.has(name))
    .map((entry) => ({ ...entry, channel: entry.channel ?? choice?.channel }));
  const chosen = isSelfService(kyma) && (choiceInForce(kyma) ?? presumedChoice(kyma, kept));
  const inForce = chosen
    ? { channel: chosen.channel, modules: chosen.modules.map((entry) => pinned(kyma, entry)) }
    : { modules: [...stored, ...kept] };
  const spec: ChosenSpec = { ...kyma.spec, ...inForce, operatorModules: stored };
  return { ...kyma, spec };
}

/** lifecycle-manager keeps its customer's choice on the runtime, so only the status shows it. It knows no pins. */
export function asItsManagerSees(kyma: Kyma): Kyma {
  return kyma.spec && managementOf(kyma) === 'Theirs' ? withChoice(kyma, presumedChoice(kyma)) : asChosen(kyma);
}

/** The condition that says whether the runtime's Kyma could be read, and whether all of it was accepted. */
export const CHOICE = 'Choice';

/** The others have lifecycle-manager's names. */
export const SELF_SERVICE_CONDITIONS = [CHOICE, 'CRDsSync', 'ModuleCatalog', 'SKRImagePullSecretSync'];
