import type { Rollout } from '../../api/generated/types.ts';
import { refOf } from '../../api/object.ts';
import { listSome } from '../../api/text.ts';
import { printable } from '../../preview/terminal.ts';
import { isStopped, progressOf } from '../../release/pacing.ts';
import { print, printJson, progress } from '../output.ts';
import { withCluster } from '../with-cluster.ts';
import { findRollouts, type RolloutFlags } from './find.ts';

const VERBS = {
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

function isLate(verb: Verb, rollout: Rollout): boolean {
  return verb !== 'abort' && !isStopped(rollout) && progressOf(rollout)?.phase === 'Completed';
}

export function steer(verb: Verb): (flags: RolloutFlags, name: string) => Promise<number> {
  return (flags, name) =>
    withCluster(flags, async (cluster) => {
      const found = await findRollouts(cluster, flags, name);
      const [rollout] = found;
      if (!rollout || found.length > 1)
        throw new Error(
          `${name} has several rollouts: name one of ${listSome(found.map(({ metadata }) => metadata.name))}`,
        );
      if (verb === 'expedite' && isStopped(rollout))
        throw new Error(`${rollout.metadata.name} has stopped: resume it first, or release a fix`);
      const { version } = rollout.spec;
      const changes = Object.entries(VERBS[verb].change(rollout)).map(([field, value]) => ({
        op: 'add' as const,
        path: `/spec/${field}`,
        value,
      }));
      // A newer version may have replaced it since, and that one was not meant.
      await cluster.patch(refOf(rollout), [{ op: 'test', path: '/spec/version', value: version }, ...changes]);
      if (isLate(verb, rollout))
        progress('It has completed, so this matters only to Kymas that join the channel later.');
      if (flags.output === 'json') printJson({ name: rollout.metadata.name, version, action: verb });
      else
        print(
          printable(`The rollout of ${rollout.spec.module} ${version} to ${rollout.spec.channel} ${VERBS[verb].done}.`),
        );
      return 0;
    });
}
