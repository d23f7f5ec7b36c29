import type { ConfigMap } from '../api/builtin.ts';
import { statusText } from '../api/conditions.ts';
import type { Kyma, Manifest, ModuleStatus } from '../api/generated/types.ts';
import { LABEL } from '../api/names.ts';
import { isDeleting } from '../api/object.ts';
import { namesOf } from '../base/collections.ts';
import { listSome } from '../base/text.ts';
import { type Catalogue, catalogueOf } from '../release/catalogue.ts';
import type { Decision } from '../release/decision.ts';
import { installationOf } from '../release/installed.ts';
import { freezeOn, isChangingHands, isOurs } from '../release/management.ts';
import { installedIn, isManagedBySluice, moduleNameOf } from '../release/manifest.ts';
import { type Pacing, pacingFrom } from '../release/pacing.ts';
import { resolveModules } from '../release/resolve.ts';
import { adviceText, describeCommand } from './advice.ts';
import { agentStep, staleSteps } from './agent-steps.ts';
import { shardOf } from './agents.ts';
import { dependencySteps } from './dependency-steps.ts';
import { healthOf } from './health.ts';
import { managementProblems } from './management.ts';
import { reportedModules } from './modules.ts';
import { checkSteps, rolloutSteps, windowStep } from './pacing-steps.ts';
import { commitStep, lookupSteps, requestStep, sourceOf } from './release-steps.ts';
import type { Snapshot } from './snapshot.ts';
import { isHidden } from './snapshot.ts';
import { type Chain, type Explanation, explanationOf, mostTelling, STEP_STATES, type Step, step } from './steps.ts';
import { syncSteps } from './sync-steps.ts';

export interface KymaFacts {
  snapshot: Snapshot;
  kyma: Kyma;
  /** All Manifests labelled with the Kyma's name, whoever made them. */
  manifests: Manifest[];
  windows?: ConfigMap;
}

interface KymaContext extends KymaFacts {
  catalogue: Catalogue;
  pacing: Pacing;
  /** What stops every module of this Kyma. */
  standstill?: Step;
}

/** Without any of these, a decision would be a guess. */
const NEEDED = ['ModuleReleaseMeta', 'ModuleTemplate', 'Manifest', 'Rollout', 'RolloutPolicy'];
const ACCESS_FAILURES = ['RuntimeUnreachable', 'NoKubeconfig', 'BadKubeconfig'];

function ownSteps(kyma: Kyma): Step[] {
  if (isDeleting(kyma)) return [step('kyma', 'waiting', 'the Kyma is being deleted, and its modules with it')];
  if (isChangingHands(kyma))
    return [step('kyma', 'waiting', 'the Kyma is changing hands between lifecycle-manager and Sluice')];
  if (!isOurs(kyma))
    return [step('kyma', 'unknown', 'lifecycle-manager manages this Kyma, and Sluice only feeds it releases')];
  const label = freezeOn(kyma);
  if (!label) return staleSteps(kyma, shardOf(kyma));
  return [
    step('kyma', 'blocked', `label ${label} freezes the Kyma`, `take label ${label} off Kyma ${kyma.metadata.name}`),
  ];
}

function runtimeStep({ kyma, snapshot }: KymaFacts, manifest: Manifest): Step {
  const health = healthOf(manifest);
  const detail = `${health.state === 'Stale' ? 'Processing' : manifest.status?.state || 'Processing'}: ${health.message}`;
  if (health.state !== 'Failing') return step('runtime', STEP_STATES[health.state], detail);
  const next = ACCESS_FAILURES.includes(health.reason)
    ? `check the runtime, and the Secret labelled ${LABEL.kymaName}=${kyma.metadata.name}`
    : describeCommand(snapshot, 'Manifest', manifest.metadata.name);
  return step('runtime', 'blocked', detail, next);
}

function manifestStep(decision: Decision, manifest: Manifest | undefined, reported: ModuleStatus | undefined): Step {
  const has = manifest ? `Manifest ${manifest.metadata.name} has ${manifest.spec?.version}` : 'there is no Manifest';
  if (decision.action === 'hold' || decision.action === 'wait') return step('manifest', 'ok', has);
  if (decision.action !== 'set')
    return step('manifest', manifest ? 'waiting' : 'ok', manifest ? `${has}, and is to go` : has);
  const isWritten = manifest?.spec?.version === decision.version;
  const isRuntimeFailure = manifest && healthOf(manifest).state === 'Failing';
  // The agent's own write failed, as when another controller's Manifest is in the way.
  if (reported?.state === 'Error' && reported.message && !isRuntimeFailure)
    return step('manifest', 'blocked', `${has}; the agent last reported: ${statusText(reported.message)}`);
  return isWritten
    ? step('manifest', 'ok', has)
    : step('manifest', 'waiting', `${has}; the agent has yet to write ${decision.version}`);
}

function decisionSteps(deps: KymaContext, goal: Decision, decision: Decision, version: string | undefined): Step[] {
  const { snapshot, kyma, catalogue, pacing } = deps;
  const dependencies = dependencySteps(kyma, goal, decision, snapshot);
  if (goal.action !== 'set' && goal.action !== 'hold') return [requestStep(kyma, goal), ...dependencies];
  if (goal.action === 'hold' && goal.reason === 'Required' && !goal.wanted) return dependencies;
  const source = sourceOf(kyma, goal, catalogue);
  const isMoving = goal.action === 'set' && version !== undefined && version !== goal.version;
  return [
    ...(source ? [commitStep(snapshot, source, goal, pacing.now)] : []),
    requestStep(kyma, goal),
    ...lookupSteps(kyma, goal, catalogue),
    ...dependencies,
    ...(isMoving ? [windowStep(kyma, goal, pacing, isHidden(snapshot, 'ConfigMap'))] : []),
    ...(decision.action === 'wait' && decision.on
      ? []
      : rolloutSteps({ kyma, clusterFlags: snapshot.clusterFlags }, goal, decision, isMoving, pacing)),
    ...checkSteps(goal, pacing),
    ...(decision.action === 'hold' && goal.action === 'set' ? [step('template', 'blocked', decision.message)] : []),
  ];
}

function standing(module: string, manifest: Manifest | undefined): string {
  if (!manifest) return `${module} has no Manifest`;
  const [{ installed }, version] = [installationOf(manifest), manifest.spec?.version];
  if (installed === version) return `${module} is on ${version}`;
  return `${module} is ${installed ? `on ${installed}` : 'not installed'}, and is set to ${version}`;
}

function chainOf(deps: KymaContext, goal: Decision, decision: Decision): Chain {
  const { kyma, manifests, standstill } = deps;
  const { module, channel } = goal;
  const manifest = manifests.find((one) => isManagedBySluice(one) && moduleNameOf(one) === module);
  const [version, reported] = [manifest?.spec?.version, kyma.status?.modules?.find(({ name }) => name === module)];
  const steps = [
    ...decisionSteps(deps, goal, decision, version),
    manifestStep(decision, manifest, reported),
    ...(manifest ? [runtimeStep(deps, manifest)] : []),
  ];
  const wantedVersion = goal.action === 'set' ? goal.version : goal.action === 'hold' ? goal.wanted : undefined;
  const obstacle = mostTelling(steps.filter(({ name }) => name !== 'commit'));
  const isDue = decision.action === 'set' && decision.version !== version;
  const settled = channel && goal.action === 'set' ? `that is what ${channel} has` : requestStep(kyma, goal).detail;
  const why = ((isDue && standstill) || obstacle)?.detail ?? settled;
  const installedVersion = manifest && installationOf(manifest).installed;
  const summary = `${standing(module, manifest)}: ${why}`;
  return { name: module, version, installedVersion, wantedVersion, summary, steps };
}

/** For a Kyma that Sluice does not resolve, or whose inputs cannot all be read: what its status says. */
function reportedChains(facts: KymaFacts): Chain[] {
  const { kyma, manifests } = facts;
  return reportedModules(kyma).map(({ name, installedVersion, wantedVersion, state, message }) => {
    const versions = `${installedVersion ?? 'no version'}${wantedVersion ? `, set to ${wantedVersion}` : ''}`;
    const manifest = manifests.find((one) => moduleNameOf(one) === name);
    const detail = `the Kyma's status says ${versions}, ${state}${message ? `: ${statusText(message)}` : ''}`;
    const steps = [
      step('status', state === 'Error' ? 'blocked' : 'unknown', detail),
      ...(manifest && isManagedBySluice(manifest) ? [runtimeStep(facts, manifest)] : []),
    ];
    const version = wantedVersion ?? installedVersion;
    return { name, version, installedVersion, wantedVersion, summary: `${name}: ${detail}`, steps };
  });
}

function only(chains: Chain[], { metadata }: Kyma, module: string | undefined): Chain[] {
  if (module === undefined) return chains;
  const found = chains.filter(({ name }) => name === module);
  if (found.length > 0) return found;
  const hint = chains.length > 0 ? `: name one of ${listSome(namesOf(chains), 10)}` : '';
  throw new Error(`no module ${module} is known on Kyma ${metadata.name}${hint}`);
}

export function explainKyma(facts: KymaFacts, now: number, module?: string): Explanation {
  const { snapshot, kyma, manifests } = facts;
  const subject = { kind: 'Kyma', name: kyma.metadata.name } as const;
  const catalogue = catalogueOf(snapshot.releases, snapshot.templates);
  const steps = [
    ...(!isOurs(kyma) ? [] : [agentStep(snapshot, shardOf(kyma), now)]),
    ...ownSteps(kyma),
    ...managementProblems(kyma, now, snapshot).map(({ message, next }) =>
      step('management', 'waiting', message, next && adviceText(next)),
    ),
  ];
  const standstill = steps.find(({ state }) => state === 'blocked');
  // Sync and rollouts are the main agent's work, whatever the shard.
  const main = agentStep(snapshot, null, now);
  if (shardOf(kyma) !== null && main.state === 'blocked')
    steps.push({ ...main, name: 'main agent', detail: `no sync or rollout goes on, since ${main.detail}` });

  const hidden = NEEDED.filter((kind) => isHidden(snapshot, kind));
  if (hidden.length > 0)
    steps.push(step('rights', 'unknown', 'only the status is shown', `get the right to list ${hidden.join(', ')}`));
  if (hidden.length > 0 || isDeleting(kyma) || !isOurs(kyma)) {
    const chains = only(reportedChains(facts), kyma, module);
    const releases = chains.flatMap(({ name }) => catalogue.release(name) ?? []);
    return explanationOf(subject, snapshot, [...steps, ...syncSteps(snapshot, [kyma, ...releases])], chains);
  }

  const rollouts = new Map(snapshot.rollouts.map((rollout) => [rollout.metadata.name, rollout]));
  const deps = { ...facts, catalogue, pacing: pacingFrom(snapshot.policies, rollouts, facts.windows, now), standstill };
  const installed = installedIn(manifests);
  const goals = resolveModules(kyma, installed, catalogue);
  const decisions = resolveModules(kyma, installed, catalogue, deps.pacing);
  const chains = goals.map((goal, index) => chainOf(deps, goal, decisions[index] ?? goal));
  const sources = goals.flatMap((goal) => sourceOf(kyma, goal, catalogue) ?? []);
  // A missing release may be in a commit that any of the GitSyncs has refused.
  const syncs = syncSteps(snapshot, [kyma, ...(sources.length < goals.length ? snapshot.releases : []), ...sources]);
  return explanationOf(subject, snapshot, [...steps, ...syncs], only(chains, kyma, module));
}
