import type { Kyma, Manifest, ModuleTemplate } from '../api/generated/types.ts';
import { groupBy, remember } from '../base/collections.ts';
import { hashOf } from '../base/hash.ts';
import { isSameContent, templateContent, type VersionContent, withComponent } from '../checks/content.ts';
import type { Declared } from '../config/declared.ts';
import { isAllowed } from '../marks/allow.ts';
import { windowsOnly, withoutConsent } from '../release/as-theirs.ts';
import { templateOfVersion } from '../release/catalogue.ts';
import { chartInputs, chartOf, NAMESPACE_CHANGED, whyNamespaceStays } from '../release/chart.ts';
import type { Decision, Installed, SetDecision, WaitDecision } from '../release/decision.ts';
import { isFrozen, isOurs } from '../release/management.ts';
import { installedWithState } from '../release/manifest.ts';
import { type Gate, gateFor, isStopped, type Pacing } from '../release/pacing.ts';
import { requirementsOf } from '../release/requires.ts';
import { isUpdate, resolveEach, resolveModules } from '../release/resolve.ts';
import { templateName, versionOf } from '../release/template.ts';
import { direction } from '../release/version.ts';
import { ControlPlane, type Follower, type LiveState } from './control-plane.ts';
import type { FleetMember } from './fleet.ts';
import { type ModuleState, manifestFrom, reportedStates } from './manifests.ts';

/** Where one module of a Kyma goes, and what stands in its way. */
export interface Prediction extends Gate {
  /** The decision once the Kyma's wave is open and every wait is over. */
  decision: Decision;
  /** The channel's version, where the Kyma gets the last good one instead. */
  unproven?: string;
  /** Why the upgrade waits now: a window or a pause. */
  waitsFor?: string;
  isPaused?: boolean;
  /** Why the Kyma keeps its version: the channel's rollout has stopped. */
  stoppedBy?: string;
  /** The wait for another module, which may end by itself. */
  after?: WaitDecision;
}

function pauseOf({ module, version }: SetDecision, { policy, rollout }: Gate): string | undefined {
  const paused = policy?.spec?.paused ? policy : rollout?.spec.paused && rollout;
  return paused ? `${module} ${version} waits: ${paused.kind} ${paused.metadata.name} is paused` : undefined;
}

/** Joins the resolver's two answers: `wanted` with no pacing, and `paced` as the agent would decide now. */
function predictionOf(wanted: Decision, paced: Decision, pacing: Pacing): Prediction {
  const after = paced.action === 'wait' && paced.on ? paced : undefined;
  if (wanted.action !== 'set') return { decision: after ? wanted : paced, after };
  const { version } = wanted;
  const { policy, rollout } = gateFor(pacing, wanted);
  if (paced.action !== 'wait') {
    const unproven = paced.action === 'set' && paced.version !== version ? version : undefined;
    return { decision: paced, unproven, policy, rollout };
  }
  if (rollout && isStopped(rollout)) return { decision: wanted, stoppedBy: paced.message, policy, rollout };
  const pause = pauseOf(wanted, { policy, rollout });
  const waitsFor = paced.reason === 'Window' ? paced.message : pause;
  return { decision: wanted, waitsFor, isPaused: pause !== undefined, policy, rollout, after };
}

/** One module of one Kyma: what it has, and what the controllers decide at the base and at the head. */
export interface ModulePrediction {
  kyma: Kyma;
  /** The Kyma before the change. Absent where the change creates it. */
  earlier?: Kyma;
  module: string;
  /** Absent while the module has no Manifest. */
  has?: ModuleState;
  /** The template that its Manifest names. */
  template?: string;
  atBase?: Prediction;
  atHead?: Prediction;
  /** The module keeps its version, but gets different content. */
  isReapplied?: boolean;
  /** The content is the same, and the Kyma's labels select other values for it. */
  hasNewValues?: boolean;
  /** Why the runtime will refuse the version. */
  refusal?: string;
  /** lifecycle-manager uninstalls a module whose template the Kyma may not have. */
  isGatedOut?: boolean;
}

/** A member of the fleet and what it has, by module. */
interface Subject extends FleetMember {
  states: Map<string, ModuleState>;
  manifests: Map<string, Manifest>;
  installed: Map<string, Installed>;
}

/** Where each module ends up once nothing makes it wait. */
function wantedBy(kyma: Kyma, installed: Map<string, Installed>, { catalogue }: ControlPlane): Decision[] {
  if (isFrozen(kyma)) return [];
  if (isOurs(kyma)) return resolveModules(kyma, installed, catalogue);
  return resolveEach(kyma, installed, catalogue).map((decision) => withoutConsent(decision, installed));
}

function predict(kyma: Kyma, installed: Map<string, Installed>, wanted: Decision[], plane: ControlPlane): Prediction[] {
  const isTheirs = !isOurs(kyma);
  const pacing = isTheirs ? windowsOnly(plane.pacing) : plane.pacing;
  // Both lists have the same modules, in the same order.
  const paced = (isTheirs ? resolveEach : resolveModules)(kyma, installed, plane.catalogue, pacing);
  return wanted.map((decision, index) =>
    isTheirs && decision.action !== 'set' ? { decision } : predictionOf(decision, paced[index] ?? decision, pacing),
  );
}

/** A module missing from the Kyma's status is assumed to be installed as the base says. */
function statesOf(kyma: Kyma, base: ControlPlane): Map<string, ModuleState> {
  const states = reportedStates(kyma);
  const mentioned = new Set(kyma.status?.modules?.map(({ name }) => name));
  const nothing = new Map<string, Installed>();
  const wanted = wantedBy(kyma, nothing, base);
  if (wanted.every(({ module }) => mentioned.has(module))) return states;
  for (const { decision, stoppedBy } of predict(kyma, nothing, wanted, base)) {
    if (decision.action !== 'set' || stoppedBy || mentioned.has(decision.module)) continue;
    const { module, version, channel } = decision;
    states.set(module, { version, installed: version, channel, isHealthy: true });
  }
  return states;
}

function subjectOf(member: FleetMember, base: ControlPlane): Subject {
  const { before } = member;
  const subject: Subject = { ...member, states: new Map(), manifests: new Map(), installed: new Map() };
  if (!before) return subject;
  subject.states = statesOf(before, base);
  for (const [module, state] of subject.states) {
    const isTheirs = !isOurs(before);
    const rollout = state.channel && !isTheirs ? base.pacing.rollout(module, state.channel) : undefined;
    const manifest = manifestFrom(before, module, state, rollout);
    subject.manifests.set(module, manifest);
    // lifecycle-manager compares by major.minor.patch, also within a channel.
    const template = templateOfVersion(base.catalogue, module, state.version);
    const inputs = template && chartInputs(before.metadata, template);
    subject.installed.set(module, {
      ...installedWithState(manifest),
      requirements:
        template && requirementsOf(template).size > 0
          ? new Map([[state.version, requirementsOf(template)]])
          : undefined,
      inputs: inputs && hashOf(inputs),
      ...(isTheirs && { channel: undefined }),
    });
  }
  return subject;
}

/** Each subject's predictions by module, once the Rollouts have taken their first step. */
function predictAll(subjects: Subject[], side: 'before' | 'after', plane: ControlPlane): Map<string, Prediction>[] {
  const followers = new Map<string, Follower[]>();
  const wanted = subjects.map(({ [side]: kyma, installed, manifests }) => {
    if (!kyma) return Array.from(installed.keys(), (module): Decision => ({ module, action: 'uninstall' }));
    const decisions = wantedBy(kyma, installed, plane);
    for (const { module, channel } of decisions)
      remember(followers, `${module} ${channel}`, () => []).push({ kyma, manifests });
    return decisions;
  });
  plane.advanceRollouts((module, channel) => followers.get(`${module} ${channel}`) ?? []);
  return subjects.map(({ [side]: kyma, installed }, index) => {
    const decisions = wanted[index] ?? [];
    const all = kyma ? predict(kyma, installed, decisions, plane) : decisions.map((decision) => ({ decision }));
    return new Map(all.map((prediction) => [prediction.decision.module, prediction]));
  });
}

/** Tells whether a decision gives a Manifest other content than it has. */
function contentChanges(base: ControlPlane): (from: string, to: SetDecision) => boolean {
  const digests = new Map<ModuleTemplate, VersionContent>();
  const contentOf = (template: ModuleTemplate, component: string | undefined): VersionContent =>
    withComponent(
      remember(digests, template, () => templateContent(template)),
      component,
    );
  return (from, { module, version, template, component }) => {
    const earlier = base.catalogue.template(from);
    if (earlier === template && component === base.catalogue.release(module)?.spec?.ocmComponentName) return false;
    const before = earlier
      ? contentOf(earlier, base.catalogue.release(module)?.spec?.ocmComponentName ?? component)
      : base.running.find((one) => one.template === from && one.version === version)?.content;
    return before !== undefined && !isSameContent(before, contentOf(template, component));
  };
}

function whyRefused(
  from: string | undefined,
  to: Decision | undefined,
  { catalogue }: ControlPlane,
): string | undefined {
  const earlier = from === undefined ? undefined : catalogue.template(from);
  if (!earlier || to?.action !== 'set' || earlier === to.template) return undefined;
  const why = whyNamespaceStays(chartOf(earlier)?.namespace, chartOf(to.template)?.namespace);
  const consenting =
    why && direction(versionOf(earlier) ?? '', to.version) === 'downgrade' ? [earlier, to.template] : [to.template];
  return why && !consenting.some((template) => isAllowed(template, NAMESPACE_CHANGED))
    ? `${to.module} ${to.version} is refused: ${why}`
    : undefined;
}

function predictionsIn(subjects: Subject[], base: ControlPlane, head: ControlPlane): ModulePrediction[] {
  const [before, after] = [predictAll(subjects, 'before', base), predictAll(subjects, 'after', head)];
  const changesContent = contentChanges(base);
  function predict(kyma: Kyma, subject: Subject, module: string, index: number): ModulePrediction {
    const [has, atBase, atHead] = [subject.states.get(module), before[index]?.get(module), after[index]?.get(module)];
    const [was, is] = [atBase?.decision, atHead?.decision];
    const isKept = (decision: Decision | undefined): decision is SetDecision =>
      decision?.action === 'set' && decision.version === has?.version;
    const isGatedOut = has && !isOurs(kyma) && is?.action === 'hold' && is.reason === 'NotAllowed';
    const template = isKept(was) ? was.template.metadata.name : has && templateName(module, has.version);
    const isEdited = template !== undefined && isKept(is) && changesContent(template, is);
    const hasNewValues = !isEdited && isKept(is) && isUpdate(kyma, is, subject.installed.get(module));
    const isReapplied = isEdited || hasNewValues;
    return {
      kyma,
      earlier: subject.before,
      module,
      has,
      template,
      atBase,
      atHead,
      isReapplied,
      hasNewValues,
      isGatedOut,
      refusal: whyRefused(template, is, base),
    };
  }
  return subjects.flatMap((subject, index) => {
    const kyma = subject.after ?? subject.before;
    const modules = new Set([subject.states, before[index], after[index]].flatMap((map) => [...(map?.keys() ?? [])]));
    return kyma ? Array.from(modules, (module) => predict(kyma, subject, module, index)) : [];
  });
}

/** Runs the reconcilers' own resolver and rollout step over the whole fleet, at the base and at the head. */
export function simulate(members: FleetMember[], base: Declared, head: Declared, live: LiveState): ModulePrediction[] {
  const byNamespace = groupBy(members, ({ before, after }) => (after ?? before)?.metadata.namespace);
  return [...byNamespace].flatMap(([namespace, group]) => {
    const [before, after] = [new ControlPlane(base, namespace, live), new ControlPlane(head, namespace, live)];
    const subjects = group.map((member) => subjectOf(member, before));
    return predictionsIn(subjects, before, after);
  });
}
