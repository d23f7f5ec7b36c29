import { randomUUID } from 'node:crypto';
import type { Rollout, RolloutAction, RolloutFailure } from '../api/generated/types.ts';
import { refOf } from '../api/object.ts';
import { systemClock } from '../base/clock.ts';
import { printable } from '../base/terminal.ts';
import { count, cut, listSome, oneLine } from '../base/text.ts';
import { isWaitingForEvidence } from '../explain/rollout-advice.ts';
import { isBaseline } from '../explain/rollouts.ts';
import type { Cluster, JsonPatch } from '../kube/cluster.ts';
import { hasCode } from '../kube/errors.ts';
import { withCluster } from '../kube/with-cluster.ts';
import { print, printJson, progress } from '../process/output.ts';
import { isRollingBack, isStopped, progressOf } from '../release/pacing.ts';
import { MOST, timestamp } from '../release/rollout/model.ts';

import { findRollouts, type RolloutFlags } from './rollout.ts';

const VERBS = {
  approve: {
    done: 'may open wave',
    change: (rollout: Rollout) => ({ approved: progressOf(rollout)?.approvalRequest }),
  },
  pause: { done: 'is paused', change: () => ({ paused: true }) },
  abort: { done: 'is being rolled back', change: () => ({ aborted: true }) },
  expedite: { done: 'skips its waves and soak', change: () => ({ expedited: true }) },
  resume: {
    done: 'goes on',
    change: (rollout: Rollout) => ({
      paused: false,
      aborted: false,
      ...(isStopped(rollout) && { resumes: (rollout.spec.resumes ?? 0) + 1 }),
    }),
  },
};

export type Verb = keyof typeof VERBS;

/** What a resume does besides going on. */
interface Resumption {
  accepted?: RolloutFailure[];
  startsOver?: true;
}

function theOneMeant(found: Rollout[], name: string): Rollout {
  const [only, other] = found.length > 1 ? found.filter((rollout) => !isBaseline(rollout)) : found;
  if (only && !other) return only;
  throw new Error(`${name} has several rollouts: name one of ${listSome(found.map(({ metadata }) => metadata.name))}`);
}

function resumptionOf(rollout: Rollout): Resumption {
  if (isRollingBack(rollout)) return { startsOver: true };
  return isStopped(rollout) ? { accepted: progressOf(rollout)?.failures ?? [] } : {};
}

/** The fields that must be unchanged, so that the command hits no newer version and accepts no unseen failure. */
function preconditionsOf({ metadata, spec, status }: Rollout, { accepted }: Resumption): Record<string, unknown> {
  const version = { '/spec/version': spec.version };
  if (!accepted) return version;
  // A JSON patch cannot test that a field is absent.
  if (!status?.failures) return { '/metadata/resourceVersion': metadata.resourceVersion };
  return { ...version, '/status/phase': status.phase, '/status/failures': status.failures };
}

/** The history gets each action from the spec, so the record is written by the same request as the change. */
function noting(action: RolloutAction, { spec }: Rollout): JsonPatch {
  if (!spec.actions)
    return [
      { op: 'test', path: '/spec', value: spec },
      { op: 'add', path: '/spec/actions', value: [action] },
    ];
  const room: JsonPatch = spec.actions.length >= MOST.actions ? [{ op: 'remove', path: '/spec/actions/0' }] : [];
  return [...room, { op: 'add', path: '/spec/actions/-', value: action }];
}

async function send(
  cluster: Cluster,
  verb: Verb,
  rollout: Rollout,
  resumption: Resumption,
  reason?: string,
): Promise<void> {
  const { approvalRequest, wave } = verb === 'approve' ? (progressOf(rollout) ?? {}) : {};
  const by = (await cluster.whoAmI())?.username;
  const action = {
    id: randomUUID(),
    action: verb,
    at: timestamp(systemClock.now()),
    by: by && cut(by, 300),
    reason,
    wave,
  };
  const patch = noting(action, rollout);
  if (approvalRequest) patch.push({ op: 'test', path: '/status/approvalRequest', value: approvalRequest });
  for (const [path, value] of Object.entries(preconditionsOf(rollout, resumption)))
    patch.push({ op: 'test', path, value });
  for (const [field, value] of Object.entries(VERBS[verb].change(rollout)))
    patch.push({ op: 'add', path: `/spec/${field}`, value });
  await cluster.patch(refOf(rollout), patch).catch((error: unknown) => {
    if (!hasCode(error, 422)) throw error;
    throw new Error(
      `${rollout.metadata.name} has just changed, so nothing was done: see sluice rollout status, and try again`,
    );
  });
}

function consequences(rollout: Rollout, { accepted, startsOver }: Resumption): string[] {
  if (startsOver) return ['It starts over at wave 1, with no failure accepted.'];
  if (!accepted) return [];
  const noWitness = 'An accepted Kyma is no witness: its wave still needs healthy members to pass.';
  if (accepted.length === 0) return [`It accepts what halted it: ${progressOf(rollout)?.cause}`, noWitness];
  return [
    `It accepts ${count(accepted.length, 'failure')}:`,
    ...accepted.map(({ name, wave, message = 'it failed' }) => `  ${name}, wave ${wave}: ${oneLine(message, 300)}`),
    noWitness,
  ];
}

function cautionOn(verb: Verb, rollout: Rollout): string | undefined {
  if (verb === 'resume' && isWaitingForEvidence(rollout))
    return 'It still waits for evidence, which resume does not give: see sluice rollout status.';
  if (verb === 'resume' && !isStopped(rollout) && progressOf(rollout)?.approvalRequest)
    return 'It still waits for approval: see sluice rollout approve.';
  const isLate = verb !== 'abort' && !isStopped(rollout) && progressOf(rollout)?.phase === 'Completed';
  return isLate ? 'It has completed, so this matters only to Kymas that join the channel later.' : undefined;
}

function doneText(verb: Verb, rollout: Rollout): string {
  return verb === 'approve' ? `${VERBS[verb].done} ${progressOf(rollout)?.wave}` : VERBS[verb].done;
}

interface SteeringFlags extends RolloutFlags {
  reason?: string;
  /** What the approver believes to be approving. */
  version?: string;
  wave?: number;
}

function refuseIfMoot(verb: Verb, rollout: Rollout, flags: SteeringFlags): void {
  if (verb === 'expedite' && isStopped(rollout))
    throw new Error(`${rollout.metadata.name} has stopped: release a fix, or resume it first`);
  if (verb !== 'approve') return;
  const [{ metadata, spec }, { approvalRequest, wave, phase } = {}] = [rollout, progressOf(rollout)];
  if (!approvalRequest || isStopped(rollout) || approvalRequest === spec.approved)
    throw new Error(
      `no wave of ${metadata.name} waits for approval: its rollout of ${spec.version} is ${phase ?? 'Pending'}`,
    );
  if ((flags.version ?? spec.version) !== spec.version || (flags.wave ?? wave) !== wave)
    throw new Error(
      `what waits for approval is wave ${wave} of ${spec.module} ${spec.version}, so nothing was approved`,
    );
}

export function steer(verb: Verb): (flags: SteeringFlags, name: string) => Promise<number> {
  return (flags, name) =>
    withCluster(flags, async (cluster) => {
      const rollout = theOneMeant(await findRollouts(cluster, flags, name), name);
      refuseIfMoot(verb, rollout, flags);
      const resumption = verb === 'resume' ? resumptionOf(rollout) : {};
      await send(cluster, verb, rollout, resumption, flags.reason);
      const caution = cautionOn(verb, rollout);
      if (caution) progress(caution);
      const { module, version, channel } = rollout.spec;
      const done = `The rollout of ${module} ${version} to ${channel} ${doneText(verb, rollout)}.`;
      if (flags.output === 'json') printJson({ name: rollout.metadata.name, version, action: verb, ...resumption });
      else print([done, ...consequences(rollout, resumption)].map((line) => printable(line)).join('\n'));
      return 0;
    });
}
