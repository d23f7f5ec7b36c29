import { versionToPromote } from '../promote/plan.ts';
import { type ChannelMove, describeMove, setChannel } from '../promote/set-channel.ts';
import { applyChange, type ChangeOptions, type ChangeReport, inWorkspace, refusal, type Workspace } from './change.ts';

export interface PromoteOptions extends ChangeOptions {
  to: string;
  from?: string;
  version?: string;
  fromPath?: string;
  rollback?: boolean;
}

export interface PromoteResult extends ChangeReport, Partial<ChannelMove> {
  outcome: 'promoted' | 'unchanged' | 'refused';
  module: string;
  channel: string;
}

async function promoteIn(workspace: Workspace, options: PromoteOptions, module: string): Promise<PromoteResult> {
  const [{ to: channel, fromPath, namespace, rollback }, { onDisk, bases }] = [options, workspace];
  const [source, current] = [await onDisk.declared(fromPath), await onDisk.declared()];
  const unreadable = [...source.errors, ...current.errors];
  if (unreadable.length > 0) return { ...refusal(unreadable), module, channel };

  const version = options.version ?? versionToPromote(source, module, namespace, options.from ?? channel);
  const { outcome, made, ...report } = await applyChange<ChannelMove>(workspace, {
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
