import type { GitSync, Receiver } from '../../api/generated/types.ts';
import { hashOf } from '../../base/hash.ts';
import { withoutSecrets } from './bodies.ts';
import type { News } from './notice.ts';
import { isCommitStatus } from './post.ts';

/** The last state of each subject that was looked at. A subject that still has this state is no news. */
export type Seen = Record<string, string>;

export interface Owed {
  news: News;
  at: number;
  /** The `receiverId` of each receiver that has yet to get it. */
  to: string[];
}

/** What a GitSync's receivers have been told of one topic, and are still owed, oldest first. */
export interface Outbox {
  seen: Seen;
  owed: Owed[];
}

/** What a look at a topic has found. */
export interface Look {
  seen: Seen;
  found: { news: News; isOnlyStatus?: boolean }[];
}

/** Half of what a ConfigMap holds. */
const MAX_BYTES = 512 * 1024;
const MAX_CHANGES = 1000;

/** A hash, since an address may be secret. */
export function receiverId({ type, address, secretRef }: Receiver): string {
  return hashOf([type, address ?? '', secretRef?.name ?? '']).slice(0, 12);
}

/** News of one thread must arrive in order, and the later outdates the earlier. Each commit has a status of its own. */
export function threadOf({ news }: Owed, receiver?: Receiver): string {
  const commit = receiver && isCommitStatus(receiver) ? (news.rollout ?? news).commit?.id : '';
  return `${news.rollout?.name ?? ''} ${commit}`;
}

/** Drops the oldest that do not fit, and the latest news of a subject only after all others. */
function fitted(owed: Owed[]): Owed[] {
  const latest = new Set(new Map(owed.map((one) => [threadOf(one), one])).values());
  const byWorth = [...owed.filter((one) => !latest.has(one)), ...owed.filter((one) => latest.has(one))];
  let bytes = 0;
  const kept = new Set(
    byWorth.reverse().filter((one) => {
      bytes += Buffer.byteLength(JSON.stringify(one)) + 1;
      return bytes < MAX_BYTES;
    }),
  );
  return owed.filter((one) => kept.has(one));
}

/** What is owed after a look, to the receivers that the GitSync lists now, and how many notifications did not fit. */
export function owedAfter(before: Owed[], sync: GitSync, { found }: Look, at: number): [owed: Owed[], dropped: number] {
  const receivers = sync.spec.notify ?? [];
  const addresses = receivers.filter((one) => !isCommitStatus(one)).map(({ address }) => address?.trim());
  const added = found.map(({ news, isOnlyStatus }): Owed => {
    const hasCommit = (news.rollout ?? news).commit !== undefined;
    const to = receivers.filter((one) => (isCommitStatus(one) ? hasCommit : !isOnlyStatus)).map(receiverId);
    const stored = withoutSecrets({ ...news, changes: news.changes.slice(0, MAX_CHANGES) }, sync, addresses);
    return { news: stored, at, to: [...new Set(to)] };
  });
  const ids = receivers.map(receiverId);
  const owed = [...before, ...added]
    .map((one) => ({ ...one, to: one.to.filter((id) => ids.includes(id)) }))
    .filter(({ to }) => to.length > 0);
  const kept = fitted(owed);
  return [kept, owed.length - kept.length];
}
