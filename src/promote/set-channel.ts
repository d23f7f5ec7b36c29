import type { Declared } from '../config/declared.ts';
import { channelsOf, describeChange } from '../release/channels.ts';
import { direction } from '../release/version.ts';
import type { Draft } from './draft.ts';
import { editRelease } from './edit.ts';
import { addRelease } from './first-release.ts';
import { findRelease, planPromotion } from './plan.ts';
import type { Version } from './templates.ts';
import { verifyEdit } from './verify.ts';

export interface ChannelRequest extends Version {
  channel: string;
  rollback?: boolean;
  /** The landscape that the version comes from. */
  fromPath?: string;
}

export interface ChannelMove {
  channel: string;
  from?: string;
  to: string;
  /** The release's file. */
  file: string;
  consent?: string;
}

export function describeMove(
  module: string,
  { channel, from, to = '' }: Partial<ChannelMove> & { channel: string },
): string {
  return describeChange({ module, channel, type: from ? direction(from, to) : 'added', from, to });
}

/** Sets a channel in the module's release, which is created if need be. `bases` are as for `planPromotion`. */
export async function setChannel(draft: Draft, request: ChannelRequest, bases: Declared[]): Promise<ChannelMove> {
  const { module, channel, version, rollback = false, fromPath } = request;
  const before = await draft.declared();
  const release = findRelease(before, module, draft.landscape.namespace);
  if (!release) return { channel, to: version, file: await addRelease(draft, request, fromPath) };
  const move = { channel, from: channelsOf(release.object).get(channel), to: version, file: release.file };
  const promotion = planPromotion({ release, channel, version }, bases, rollback);
  if (!promotion) return move;
  await draft.edit(release.file, (bytes) => editRelease(bytes, promotion));
  const after = await draft.declared();
  if (after.errors.length === 0) verifyEdit(before, after, promotion);
  const consents = promotion.consents.filter((entry) => entry.startsWith(`${channel}=`));
  return { ...move, consent: consents.join(',') || undefined };
}
