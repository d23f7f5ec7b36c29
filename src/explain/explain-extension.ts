import { conditionOf, statusText } from '../api/conditions.ts';
import type { App, Catalog, Extension, PlanExecution } from '../api/generated/types.ts';
import { isDeleting } from '../api/object.ts';
import { cut, shortCommit } from '../base/text.ts';
import { REPO_LINK } from '../config/payloads.ts';
import { appProgress } from '../olm/app-progress.ts';
import { inOrder } from '../olm/plans.ts';
import { describeCommand, sluiceCommand } from './advice.ts';
import { agentStep, staleSteps } from './agent-steps.ts';
import { byName, catalogView, type ExtensionView, extensionView } from './overview.ts';
import type { Snapshot } from './snapshot.ts';
import { isHidden } from './snapshot.ts';
import { type Explanation, explanationOf, mostTelling, STEP_STATES, type Step, step } from './steps.ts';
import { originStep, syncOf, syncSteps } from './sync-steps.ts';

export interface ExtensionFacts {
  snapshot: Snapshot;
  extension: Extension;
  executions: PlanExecution[];
  app?: App;
}

const RUNS_SHOWN = 3;
const BY_STATUS = { True: 'ok', Unknown: 'waiting', False: 'blocked' } as const;
const BY_PHASE = { Succeeded: 'ok', Superseded: 'ok', Running: 'waiting', Failed: 'blocked' } as const;

function catalogStep(snapshot: Snapshot, catalog: Catalog): Step {
  const view = catalogView(catalog);
  const revision = view.source.startsWith(REPO_LINK) && syncOf(snapshot, catalog)?.revision;
  const facts = [
    view.source,
    revision && `commit ${shortCommit(revision)}`,
    view.digest && `digest ${cut(view.digest, 20)}`,
  ];
  const detail = `Catalog ${view.name}: ${facts.filter(Boolean).join(', ')}`;
  // Only a warning: the resolution step says whether this Catalog matters to the package.
  return view.state === 'Ready'
    ? step('catalog', 'ok', detail)
    : step(
        'catalog',
        'warning',
        `${detail}; ${view.message}`,
        describeCommand({ clusterFlags: snapshot.clusterFlags }, 'Catalog', view.name),
      );
}

function catalogSteps(snapshot: Snapshot): Step[] {
  if (isHidden(snapshot, 'Catalog')) return [step('catalog', 'unknown', 'the Catalogs could not be read')];
  if (snapshot.catalogs.length === 0) return [step('catalog', 'blocked', 'there is no Catalog', 'commit a Catalog')];
  return byName(snapshot.catalogs).map((catalog) => catalogStep(snapshot, catalog));
}

function requestStep({ name, package: wanted, channel, range, paused }: ExtensionView): Step {
  const detail = `package ${wanted}, ${channel ? `channel ${channel}` : 'any channel'}, ${range ? `version ${range}` : 'any version'}`;
  return paused
    ? step('wish', 'blocked', `the Extension is paused; ${detail}`, `set paused: false on Extension ${name}`)
    : step('wish', 'ok', detail);
}

/** Only the agent has the Catalogs' content, so this step repeats the `Resolved` condition. */
function resolutionStep(extension: Extension): Step {
  const resolved = conditionOf(extension, 'Resolved');
  if (!resolved) return step('resolution', 'waiting', 'the agent has not resolved it');
  const next = `change the channel or version of Extension ${extension.metadata.name}, or what the Catalogs offer`;
  const { status, message } = resolved;
  return step('resolution', BY_STATUS[status], statusText(message), status === 'False' ? next : undefined);
}

function planSteps({ snapshot, extension, executions }: ExtensionFacts): Step[] {
  if (isHidden(snapshot, 'PlanExecution')) return [step('plan', 'unknown', 'the PlanExecutions could not be read')];
  const history = sluiceCommand(snapshot, 'history', extension.metadata.name);
  const latest = inOrder(executions).slice(-RUNS_SHOWN);
  return latest.map((execution) => {
    const { spec, status: { phase = 'Running', message } = {} } = execution;
    const remark = phase !== 'Succeeded' && message ? `: ${statusText(message)}` : '';
    const state = execution === latest.at(-1) ? BY_PHASE[phase] : 'ok';
    const detail = `run ${spec.sequence}, ${spec.plan} ${spec.bundle.version}, ${phase}${remark}`;
    return step('plan', state, detail, state === 'blocked' ? history : undefined);
  });
}

function appStep({ snapshot, app }: ExtensionFacts, now: number): Step {
  if (isHidden(snapshot, 'App')) return step('app', 'unknown', 'the App could not be read');
  if (!app) return step('app', 'waiting', 'there is no App yet');
  const [{ status, message }] = appProgress(app, undefined, now);
  const next = status === 'False' ? describeCommand(snapshot, 'App', app.metadata.name) : undefined;
  return step('app', BY_STATUS[status], `App ${app.metadata.name}: ${statusText(message)}`, next);
}

export function explainExtension(facts: ExtensionFacts, now: number): Explanation {
  const { snapshot, extension } = facts;
  const view = extensionView(extension);
  const { name, installedVersion: version, resolvedVersion: wantedVersion } = view;
  const bundle = extension.status?.installedBundle?.name;
  const work = [requestStep(view), resolutionStep(extension), ...planSteps(facts), appStep(facts, now)];
  const installed = step(
    'installed',
    STEP_STATES[view.state],
    view.state === 'Ready' ? `bundle ${bundle}` : `${bundle ? `bundle ${bundle}; ` : ''}${view.message}`,
    view.state === 'Failing' && !work.some(({ next }) => next)
      ? describeCommand(snapshot, 'Extension', name)
      : undefined,
  );
  const why =
    mostTelling([...work, installed, ...catalogSteps(snapshot).filter(({ state }) => state === 'warning')])?.detail ??
    'the Catalogs offer no further step within its channel and version range';
  const common = [
    agentStep(snapshot, null, now),
    ...staleSteps(extension, null),
    ...(isDeleting(extension) ? [step('extension', 'waiting', 'the Extension is being deleted')] : []),
    ...syncSteps(snapshot, [extension, ...snapshot.catalogs]),
  ];
  const steps = [originStep(snapshot, extension), ...catalogSteps(snapshot), ...work, installed];
  const summary = `${view.package} is ${version ? `on ${version}` : 'not installed'}: ${why}`;
  return explanationOf({ kind: 'Extension', name }, snapshot, common, [
    { name: view.package, version, installedVersion: version, wantedVersion, summary, steps },
  ]);
}
