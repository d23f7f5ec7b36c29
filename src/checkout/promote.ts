import type { Finding } from '../api/generated/types.ts';
import { error } from '../checks/raised.ts';
import { whyUnchecked } from '../explain/freshness.ts';
import { findRelease, versionToPromote } from '../promote/plan.ts';
import { followersAmong, whyNotProven } from '../promote/proof.ts';
import { type ChannelMove, describeMove, setChannel } from '../promote/set-channel.ts';
import type { Assignment } from '../release/channels.ts';
import { applyChange, type ChangeOptions, type ChangeReport, inWorkspace, refusal, type Workspace } from './change.ts';

export interface PromoteOptions extends ChangeOptions {
  to: string;
  from?: string;
  version?: string;
  fromPath?: string;
  rollback?: boolean;
  /** How long ago the source channel's Rollout must have completed. */
  ifProven?: string;
}

export interface PromoteResult extends ChangeReport, Partial<ChannelMove> {
  outcome: 'promoted' | 'unchanged' | 'refused';
  module: string;
  channel: string;
}

async function lackOfProof(
  { outside }: Workspace,
  { ifProven }: PromoteOptions,
  source: Assignment,
): Promise<Finding | undefined> {
  if (!ifProven) return undefined;
  const fleet = (await outside()) ?? {};
  const why =
    whyNotProven(source, ifProven, fleet, Date.now()) ??
    whyUnchecked(followersAmong(fleet.kymas ?? [], source), fleet.leases, Date.parse(fleet.readAt ?? ''));
  return why
    ? error('not-proven', `${source.module} ${source.version} is not proven in ${source.channel}: ${why}`)
    : undefined;
}

async function promoteIn(workspace: Workspace, options: PromoteOptions, module: string): Promise<PromoteResult> {
  const [{ to: channel, fromPath, namespace, rollback }, { onDisk, bases }] = [options, workspace];
  const [source, current] = [await onDisk.declared(fromPath), await onDisk.declared()];
  const unreadable = [...source.errors, ...current.errors];
  if (unreadable.length > 0) return { ...refusal(unreadable), module, channel };

  const from = options.from ?? channel;
  const version = options.version ?? versionToPromote(source, module, namespace, from);
  const home = options.ifProven && findRelease(source, module, namespace)?.object.metadata.namespace;
  const unproven = await lackOfProof(workspace, options, {
    namespace: home || namespace,
    module,
    channel: from,
    version,
  });
  if (unproven) return { ...refusal([unproven]), module, channel };

  // The fleet that gave the evidence is the source landscape's, and says nothing about another landscape.
  const isOtherFleet = options.ifProven !== undefined && source.path !== current.path;
  const target = isOtherFleet ? { ...workspace, outside: async () => undefined } : workspace;
  const { outcome, made, ...report } = await applyChange<ChannelMove>(target, {
    make: (draft) => setChannel(draft, { module, channel, version, rollback, fromPath }, bases),
    subject: (move) => describeMove(module, move),
  });
  const consent = outcome === 'changed' ? made.consent : undefined;
  return { outcome: outcome === 'changed' ? 'promoted' : outcome, module, ...made, consent, ...report };
}

/** Sets one channel of a module's release, unless the preview of that change has errors. */
export async function promote(options: PromoteOptions, module: string): Promise<PromoteResult> {
  if (options.version === '' || (options.version ?? options.from ?? options.fromPath) === undefined)
    throw new Error('say what to promote, with --from CHANNEL, --from-path PATH or --version VERSION');
  return inWorkspace(options, (workspace) => promoteIn(workspace, options, module));
}
