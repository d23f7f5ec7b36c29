import type { Kyma, ModuleEntry, ModuleReleaseMeta } from '../api/generated/types.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import { isDeleting, type KubeObject } from '../api/object.ts';
import { namesOf } from '../base/collections.ts';
import { sortedBy } from '../base/text.ts';
import type { Catalogue } from './catalogue.ts';
import { consentsOf, consentText, MANDATORY } from './channels.ts';
import { hasNewValues } from './chart.ts';
import { awaitsChoice, entryOf } from './choice.ts';
import type { Decision, Installed } from './decision.ts';
import { holdUnreachable, inDependencyOrder } from './dependencies.ts';
import { channelOf, gate, isSelected, type LookupFailure, lookUp, missingLabel } from './lookup.ts';
import { pace, rollback } from './pace.ts';
import { type Pacing, wait } from './pacing.ts';
import { compareCore, direction } from './version.ts';

export function isRetired(release: ModuleReleaseMeta | undefined): boolean {
  return release?.spec?.mandatory !== undefined && release.metadata.annotations?.[ANNOTATION.retire] === 'true';
}

function heldDowngrade(
  module: string,
  channel: string | undefined,
  installed: Installed,
  to: string,
  release: KubeObject | undefined,
): LookupFailure | undefined {
  const from = installed.isPending ? installed.previous : installed.version;
  // With no channel the entry is pinned, and a pin is consent.
  if (!channel || !from || from === to || to === installed.version) return undefined;
  // Upstream's channels differ by a suffix alone, as 1.1.0 and 1.1.0-experimental do, and a Kyma may switch between them.
  const order = compareCore(to, from);
  const isDown = order < 0 || (order === 0 && installed.channel === channel && direction(from, to) === 'downgrade');
  if (!isDown || consentsOf(release).includes(consentText(channel, from, to))) return undefined;
  return {
    reason: 'DowngradeHeld',
    message: `${module} stays on ${from}: ${channel} has ${to}, and a lower version is not installed without consent`,
  };
}

function decide(kyma: Kyma, entry: ModuleEntry, installed: Installed | undefined, catalogue: Catalogue): Decision {
  const module = entry.name;
  const release = catalogue.release(module);
  const channel = channelOf(kyma, entry, release);
  const isMandatory = !entry.version && release?.spec?.mandatory !== undefined;
  const hold = (obstacle: LookupFailure, wanted?: string): Decision => {
    const isMild = installed && (obstacle.reason === 'ReleaseMissing' || obstacle.reason === 'DowngradeHeld');
    return { module, channel, action: 'hold', state: isMild ? 'Warning' : 'Error', wanted, ...obstacle };
  };
  if (entry.managed === false) return { module, channel, action: 'unmanage' };
  if (isMandatory && isRetired(release)) return { module, channel, action: 'uninstall' };
  const found = lookUp(kyma, entry, catalogue);
  if ('reason' in found) return hold(found);
  const obstacle =
    gate(kyma, found.template, release) ??
    (installed && heldDowngrade(module, channel, installed, found.version, release ?? found.template));
  return obstacle
    ? hold(obstacle, found.version)
    : { module, channel, action: 'set', entry, isMandatory, component: release?.spec?.ocmComponentName, ...found };
}

/** What should happen to one module. Without `pacing`, the result ignores windows and rollouts. */
export function resolveModule(
  kyma: Kyma,
  entry: ModuleEntry,
  installed: Installed | undefined,
  catalogue: Catalogue,
  pacing?: Pacing,
): Decision {
  const decision = decide(kyma, entry, installed, catalogue);
  if (!pacing || (decision.action !== 'set' && decision.action !== 'hold')) return decision;
  // A rollback also applies when the bad version no longer resolves, as when its template was deleted.
  const back = rollback(entry, decision.channel, installed, catalogue, pacing);
  const paced = back ?? (decision.action === 'set' ? pace(kyma, decision, installed, catalogue, pacing) : decision);
  // A Kyma that switched channels keeps the old channel's version for now, so the old Rollout may still roll it back.
  const isBetweenChannels = paced.action !== 'set' && paced.channel && paced.channel !== installed?.channel;
  const final = (isBetweenChannels && rollback(entry, installed?.channel, installed, catalogue, pacing)) || paced;
  // A rollback passes no gate, but a version that this Kyma has not had may read a label that it lacks.
  const obstacle =
    final.action === 'set' &&
    final !== decision &&
    final.version !== installed?.previous &&
    missingLabel(kyma, final.template);
  return obstacle
    ? { module: final.module, channel: final.channel, action: 'hold', state: 'Error', ...obstacle }
    : final;
}

/** A module that is installed, though neither the spec nor a mandatory release asks for it. */
function decideLeftover(module: string, { version, isMandatory }: Installed, catalogue: Catalogue): Decision {
  if (!isMandatory || isRetired(catalogue.release(module))) return { module, action: 'uninstall' };
  const message = `${module} stays on ${version}: it came as a mandatory module, and only annotation ${ANNOTATION.retire} on its release uninstalls it`;
  return { module, channel: MANDATORY, action: 'hold', state: 'Warning', reason: 'ReleaseMissing', message };
}

/** Whether the decision gives the module another version, or its chart other values. */
export function isUpdate(kyma: Kyma, decision: Decision, installed: Installed | undefined): boolean {
  if (decision.action !== 'set') return false;
  return decision.version !== installed?.version || hasNewValues(kyma, decision.template, installed.inputs);
}

/** A frozen Manifest keeps its version, and its module stays. */
function unlessFrozen(kyma: Kyma, decision: Decision, installed: Installed | undefined): Decision {
  if (!installed?.isFrozen || (decision.action !== 'uninstall' && !isUpdate(kyma, decision, installed)))
    return decision;
  const { module, channel } = decision;
  const version = decision.action === 'set' ? decision.version : installed.version;
  const message = `${module} stays on ${installed.version}: label ${LABEL.frozen} freezes its Manifest`;
  return wait({ module, channel, version }, 'Frozen', message);
}

/** Whether a Kyma still asks for a module. Such a module is never uninstalled, whatever becomes of its Manifest. */
export function isListed(
  kyma: Kyma,
  module: string,
  installed: Installed,
  release: ModuleReleaseMeta | undefined,
): boolean {
  if (isDeleting(kyma)) return false;
  if (awaitsChoice(kyma)) return true;
  const entry = entryOf(kyma, module, release);
  if (isRetired(release) && !entry?.version) return false;
  return entry !== undefined || installed.isMandatory === true;
}

/** What would happen to each module of a Kyma if none required another. */
export function resolveEach(
  kyma: Kyma,
  installed: ReadonlyMap<string, Installed>,
  catalogue: Catalogue,
  pacing?: Pacing,
): Decision[] {
  const mandatory = catalogue
    .mandatoryReleases()
    .filter((release) => isSelected(kyma, release) || installed.get(release.metadata.name)?.isMandatory);
  const names = [...mandatory.map(({ metadata }) => metadata.name), ...namesOf(kyma.spec?.modules ?? [])];
  const wanted = new Map(names.map((name) => [name, entryOf(kyma, name, catalogue.release(name)) ?? { name }]));
  const decisions = Array.from(wanted.values(), (entry) =>
    resolveModule(kyma, entry, installed.get(entry.name), catalogue, pacing),
  );
  for (const [module, current] of installed)
    if (!wanted.has(module)) decisions.push(decideLeftover(module, current, catalogue));
  const allowed = pacing
    ? decisions.map((decision) => unlessFrozen(kyma, decision, installed.get(decision.module)))
    : decisions;
  return sortedBy(allowed, ({ module }) => module);
}

/** Whether any of a Kyma's modules requires another, in the version that it has or in one that it may get. */
function hasDependencies(
  decisions: Decision[],
  installed: ReadonlyMap<string, Installed>,
  catalogue: Catalogue,
): boolean {
  return decisions.some(({ module }) => catalogue.linkedTo(module).size > 0 || installed.get(module)?.requirements);
}

/** What should happen to each module of a Kyma. The reconciler and the preview both ask this. */
export function resolveModules(
  kyma: Kyma,
  installed: ReadonlyMap<string, Installed>,
  catalogue: Catalogue,
  pacing?: Pacing,
): Decision[] {
  const decisions = resolveEach(kyma, installed, catalogue, pacing);
  if (!hasDependencies(decisions, installed, catalogue)) return decisions;
  const goals = holdUnreachable(pacing ? resolveEach(kyma, installed, catalogue) : decisions, { installed, catalogue });
  return pacing ? inDependencyOrder(goals, decisions, { installed, catalogue, pacing }) : goals;
}
