import type { Receiver } from '../../api/generated/types.ts';
import type { ReadSecret } from '../../kube/secrets.ts';
import { githubStatusUrl, gitlabStatusUrl } from './address.ts';
import { githubBody, gitlabBody, slackBody, webhookBody, withoutSecrets } from './bodies.ts';
import type { Notice } from './notice.ts';

/** One notification, ready to send. Its `url` and `token` are secret. */
export interface Post {
  url: string;
  token?: string;
  headers?: Record<string, string>;
  body: object;
  /** The least time between two posts that count against one rate limit. */
  gapMs: number;
}

export function isCommitStatus({ type }: Receiver): boolean {
  return type === 'github' || type === 'gitlab';
}

function checkAddress(address: string): void {
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address))
    throw new Error('its address is not an https: or http: URL');
}

function statusPost(type: Receiver['type'], news: Notice, commit: string, token = '', address?: string): Post {
  if (!/^[!-~]+$/.test(token)) throw new Error('it needs a secretRef whose key token holds one token');
  const { url } = news.sync.spec;
  if (type === 'gitlab') return { url: gitlabStatusUrl(url, commit, address), token, body: gitlabBody(news), gapMs: 0 };
  const headers = { Accept: 'application/vnd.github+json' };
  return { url: githubStatusUrl(url, commit, address), token, headers, body: githubBody(news), gapMs: 1000 };
}

/** Errors repeat neither the address nor the token. */
export async function postFor(receiver: Receiver, told: Notice, readSecret: ReadSecret): Promise<Post> {
  const { type, secretRef } = receiver;
  const isStatus = isCommitStatus(receiver);
  const { commit } = told.rollout ?? told;
  const secret = secretRef && (await readSecret(secretRef.name));
  const token = secret?.get('token')?.trim();
  const secretAddress = secret?.get('address')?.trim();
  const address = receiver.address?.trim() || secretAddress || undefined;
  if (address) checkAddress(address);
  const news = withoutSecrets(told, told.sync, [token, secretAddress, isStatus ? undefined : address]);

  if (isStatus) return statusPost(type, news, commit?.id ?? '', token, address);
  if (!address) throw new Error('it needs an address, or a secretRef with key address');
  return type === 'slack'
    ? { url: address, body: slackBody(news), gapMs: 1000 }
    : { url: address, body: webhookBody(news), gapMs: 0 };
}
