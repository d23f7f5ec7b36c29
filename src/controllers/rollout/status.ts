import { type Component, failed, fine, pending } from '../../api/conditions.ts';
import type { Rollout } from '../../api/generated/types.ts';
import { namesOf } from '../../base/collections.ts';
import { count, listSome, number } from '../../base/text.ts';
import { approveCommand, rolloutCommand } from '../../explain/rollout-advice.ts';
import type { StatusReport } from '../../kube/reporter.ts';
import { openWaves } from '../../release/pacing.ts';
import type { Member, Progress, Situation } from '../../release/rollout/model.ts';
import type { Reapplying } from '../../release/rollout/reapplying.ts';

function completion(what: string, { counts }: Progress): string {
  const { total = 0, done = 0, failed: failures = 0, skipped = 0 } = counts ?? {};
  if (total === 0) return `${what}: nobody took part, since no Kyma that follows the channel has a move to make`;
  const others = [failures > 0 && `${number(failures)} failed`, skipped > 0 && `${number(skipped)} skipped`];
  return [`${what} is on ${count(done, 'Kyma')}`, ...others].filter(Boolean).join(', ');
}

function rollback(what: string, { phase, cause, stranded = [], counts }: Progress): string {
  if (phase === 'RollingBack') return `${what} is rolling back: ${cause}`;
  const except = `, except on ${count(counts?.stranded ?? 0, 'Kyma')} not yet healthy on the old version (${listSome(stranded)})`;
  return `${what} is rolled back${stranded.length > 0 ? except : ''}: ${cause}`;
}

/** Names the blocked Kymas of open waves. If only they are left, the rollout stands still, possibly for days. */
function heldUpBy(members: Member[], progress: Progress): string | undefined {
  const blocked = members.filter((member) => member.stage === 'blocked' && member.wave < openWaves(progress));
  const [first] = blocked;
  return first && `held up by ${listSome(blocked.map(({ name }) => name))} (${first.blockedBy})`;
}

function running(what: string, members: Member[], progress: Progress): string {
  const { wave, waveSizes = [], soakUntil, checkAfter, counts, borrowed } = progress;
  const parts = [
    `wave ${wave} of ${waveSizes.length}`,
    wave === 1 && borrowed && `which is empty and borrows ${borrowed}`,
    `${number(counts?.done ?? 0)} of ${number(counts?.total ?? 0)} done`,
    soakUntil && `soaking until ${soakUntil}`,
    checkAfter && 'checking its witnesses',
    heldUpBy(members, progress),
    ...(progress.checks ?? []).map(
      ({ name, state, message }) => (state === 'Bad' || state === 'NoData') && `check ${name}: ${message}`,
    ),
  ];
  return `${what}: ${parts.filter(Boolean).join(', ')}`;
}

function component({ rollout, policy, members }: Situation, progress: Progress): Component {
  const [{ phase, cause, waitsFor }, what] = [progress, `${rollout.spec.module} ${rollout.spec.version}`];
  if (phase === 'Completed') return fine('Rollout', phase, completion(what, progress));
  if (phase === 'Halted') return failed('Rollout', phase, `${what} is halted: ${cause}`);
  if (phase === 'RollingBack' || phase === 'RolledBack') return failed('Rollout', phase, rollback(what, progress));
  const freeze = policy?.spec?.paused ? `, frozen by RolloutPolicy ${policy.metadata.name}` : '';
  const standIn = progress.wave === 1 && progress.borrowed ? `, which is empty and borrows ${progress.borrowed},` : '';
  const approval = `${what}: wave ${progress.wave}${standIn} waits for approval. To open it: ${approveCommand(rollout, progress.wave)}`;
  if (progress.approvalRequest && phase === 'Progressing') return pending('Rollout', 'WaitingForApproval', approval);
  if (!waitsFor) return pending('Rollout', phase, running(what, members, progress) + freeze);
  const wayOut = `The wave goes on once enough of its Kymas can bear witness, so mend them${policy?.spec?.checks?.length ? ' or the check,' : ''} or add one. To go on without evidence: ${rolloutCommand('expedite', rollout)}`;
  return failed('Rollout', 'WaitingForEvidence', `${what} waits for evidence: ${waitsFor}. ${wayOut}`);
}

export function rolloutStatus(
  situation: Situation,
  progress: Progress,
  { places, checks, heldBy }: Reapplying,
): StatusReport<Rollout> {
  const own = component(situation, progress);
  const underWay = places.length > 0 ? `; new values are under way on ${listSome(namesOf(places))}` : '';
  const values = underWay + (heldBy ? `; new values go no further for now (${heldBy})` : '');
  return {
    components: [{ ...own, message: own.message + values }],
    fields: {
      ...progress,
      reapplying: places.length > 0 ? places : undefined,
      reapplyingChecks: checks,
      observedGeneration: situation.rollout.metadata.generation,
    },
  };
}
