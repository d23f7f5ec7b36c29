import { currentReady } from '../api/conditions.ts';
import type { Condition, GitSync } from '../api/generated/types.ts';
import { GIT_SYNC } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import { refOf } from '../api/object.ts';
import { sleep, systemClock } from '../base/clock.ts';
import { durationMs } from '../base/duration.ts';
import { printable } from '../base/terminal.ts';
import { listSome, number } from '../base/text.ts';
import { countHeld } from '../checks/holds.ts';
import type { Cluster } from '../kube/cluster.ts';
import { withCluster } from '../kube/with-cluster.ts';
import { print, printJson, progress } from '../process/output.ts';
import type { GlobalFlags } from './flags.ts';
import { readChoice } from './reconcile-kyma.ts';

export interface OperateFlags extends GlobalFlags {
  timeout: string;
  wait: boolean;
}

export interface Operation {
  /** The change to make, given the GitSync as it is. */
  patch(sync: GitSync): { spec?: object; annotations?: Record<string, string> };
  /** What to say once it is made, where there is no waiting. */
  done: string;
}

async function find(cluster: Cluster, namespace: string, name: string): Promise<GitSync> {
  const sync = await cluster.get({ ...GIT_SYNC, namespace, name });
  if (sync) return sync;
  const others = (await cluster.list(GIT_SYNC, { namespace })).map(({ metadata }) => metadata.name);
  throw new Error(
    `there is no GitSync ${name} in ${namespace}${others.length > 0 ? `: name one of ${listSome(others)}` : ': check --namespace'}`,
  );
}

function requestOn({ metadata }: GitSync): string | undefined {
  return metadata.annotations?.[ANNOTATION.requestedAt];
}

/** `requested` is the GitSync as the request left it. Requests are never compared as times, since clocks differ. */
async function awaitPass(
  cluster: Cluster,
  { namespace, timeout }: OperateFlags,
  requested: GitSync,
): Promise<Condition> {
  const deadline = Date.now() + durationMs(timeout);
  const requests = new Set([requestOn(requested)]);
  let latest: Condition | undefined;
  while (Date.now() < deadline) {
    const sync = await find(cluster, namespace, requested.metadata.name);
    const [ready, handled] = [currentReady(sync), sync.status?.lastHandledRequest];
    // A request that has replaced this one is a later one, so its pass covers both.
    requests.add(requestOn(sync));
    const isNewlyHandled = requests.has(handled) && handled !== requested.status?.lastHandledRequest;
    latest = handled === requestOn(requested) || isNewlyHandled ? ready : undefined;
    if (latest && !['Progressing', 'DependencyNotReady'].includes(latest.reason)) return latest;
    await sleep(systemClock, 100);
  }
  if (latest) return latest;
  throw new Error(`the request is made, but no pass finished within ${timeout}: is the agent running?`);
}

/** Changes a GitSync, asks for a pass, and reports how that ends. */
async function operate(flags: OperateFlags, target: string, { patch, done }: Operation): Promise<number> {
  const name = target.replace(/^gitsyncs?\//i, '');
  return withCluster(flags, async (cluster) => {
    const sync = await find(cluster, flags.namespace, name);
    const { spec, annotations } = patch(sync);
    const request = new Date().toISOString();
    const requested = await cluster.patch<GitSync>(refOf(sync), {
      spec,
      metadata: { annotations: { ...annotations, [ANNOTATION.requestedAt]: request } },
    });
    const ready = flags.wait ? await awaitPass(cluster, flags, requested) : undefined;
    if (flags.output === 'json') printJson({ name, namespace: flags.namespace, ready });
    if (ready && ready.status !== 'True')
      throw new Error(`GitSync ${name} is not Ready (${ready.reason}): ${ready.message}`);
    if (flags.output !== 'json') print(printable(`GitSync ${name}: ${ready?.message ?? done}`));
    return 0;
  });
}

export function reconcile(flags: OperateFlags, name: string): Promise<number> {
  const kyma = /^kymas?\/(.+)/i.exec(name)?.[1];
  if (kyma) return withCluster(flags, (cluster) => readChoice(cluster, flags, kyma));
  return operate(flags, name, {
    done: 'a pass is requested',
    patch({ spec }) {
      if (spec.suspend)
        throw new Error(
          `GitSync ${name} is suspended (${spec.suspendReason || 'no reason was given'}): run sluice resume`,
        );
      return {};
    },
  });
}

export function resume(flags: OperateFlags, name: string): Promise<number> {
  // Git may still be down, and that is no failure of resuming.
  return operate({ ...flags, wait: false }, name, {
    done: 'resumed',
    patch: () => ({ spec: { suspend: null, suspendReason: null } }),
  });
}

export function suspend(flags: OperateFlags & { reason?: string }, name: string): Promise<number> {
  // It must work with no agent too, so it does not wait for one.
  return operate({ ...flags, wait: false }, name, {
    done: 'suspended',
    patch: () => ({ spec: { suspend: true, suspendReason: flags.reason ?? null } }),
  });
}

export function approve(flags: OperateFlags & { id?: string }, name: string): Promise<number> {
  return operate(flags, name, {
    done: 'approved',
    patch({ status }) {
      const held = status?.held;
      if (!held) throw new Error(`GitSync ${name} holds no deletes or adoptions`);
      if (flags.id && flags.id !== held.id)
        throw new Error(`what is held now is ${held.id}, not ${flags.id}: look at status.held again`);
      const unlisted = (status.counts?.held ?? 0) - held.objects.length;
      progress(
        [
          `Approving ${held.id}, ${countHeld(held.objects.length + Math.max(0, unlisted), held.adoptions)}:`,
          ...held.objects.map(printable),
          ...(unlisted > 0 ? [`and ${number(unlisted)} more`] : []),
        ].join('\n  '),
      );
      return { annotations: { [ANNOTATION.approved]: held.id } };
    },
  });
}
