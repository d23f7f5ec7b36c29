import { unescape as percentDecode } from 'node:querystring';
import { cut, number, oneLine, redact, shortCommit } from '../../api/text.ts';
import type { SyncNews } from '../../controllers/sync/news.ts';
import { keyOf } from '../../kube/store.ts';
import { describeChange } from '../../release/channels.ts';

const MAX_SLACK_TEXT = 4000;
const MAX_SLACK_CHANGES = 30;
/** Anything shorter would be found inside ordinary words. */
const SHORTEST_SECRET = 6;

/** The news without the credentials of `spec.url`, and without `secrets`. */
export function withoutSecrets(news: SyncNews, secrets: (string | undefined)[]): SyncNews {
  const [, user, password] = /^https?:\/\/([^/:]*)(?::(.*))?@/i.exec(news.sync.spec.url) ?? [];
  const inUrl = password || user || '';
  // A token may also stand as the user, beside a fixed password.
  const hidden = [...secrets, inUrl, percentDecode(inUrl), password === 'x-oauth-basic' ? user : ''];
  function clean(text: string): string {
    let rest = text;
    for (const secret of hidden) if (secret && secret.length >= SHORTEST_SECRET) rest = rest.replaceAll(secret, '***');
    return redact(rest);
  }
  const { commit, message } = news;
  return { ...news, message: clean(message), commit: commit && { ...commit, subject: clean(commit.subject) } };
}

function statusName({ sync }: SyncNews): string {
  return cut(`sluice/${keyOf(sync)}`, 255);
}

/** Deletes that are still under way are no failure. */
function stateOf({ isReady, reason }: SyncNews, failure: string): string {
  if (isReady) return 'success';
  return reason === 'Pruning' ? 'pending' : failure;
}

export function githubBody(news: SyncNews): object {
  // GitHub refuses a description with a character of four bytes, such as an emoji.
  const description = `${news.reason}: ${news.message}`.replace(/[\u{10000}-\u{10ffff}]/gu, '\ufffd');
  return { state: stateOf(news, 'failure'), context: statusName(news), description: oneLine(description, 140) };
}

export function gitlabBody(news: SyncNews): object {
  const description = oneLine(`${news.reason}: ${news.message}`, 255);
  return { state: stateOf(news, 'failed'), name: statusName(news), description };
}

/** Slack needs only the three entities. Services that copy its format also act on a bare `@name`. */
function slackLine(text: string, length: number): string {
  const escaped = text
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('@', '@\u200b');
  return oneLine(escaped, length).replace(/&[a-z]*…$/, '…');
}

export function slackBody({ sync, isReady, reason, message, commit, changes }: SyncNews): object {
  const lines = [
    slackLine(`GitSync ${keyOf(sync)} is ${isReady ? 'ready' : 'not ready'} (${reason})`, 400),
    ...(commit ? [slackLine(`Commit ${shortCommit(commit.id)}: ${commit.subject}`, 300)] : []),
    slackLine(message, 1000),
  ];
  const listed = changes.slice(0, MAX_SLACK_CHANGES).map((change) => slackLine(`• ${describeChange(change)}`, 200));
  function text(): string {
    const more = changes.length - listed.length;
    return [...lines, ...listed, ...(more > 0 ? [`and ${number(more)} more`] : [])].join('\n');
  }
  while (text().length > MAX_SLACK_TEXT) listed.pop();
  return { text: text(), mrkdwn: false, unfurl_links: false, unfurl_media: false };
}

export function webhookBody({ sync, isReady, reason, message, commit, changes }: SyncNews): object {
  return {
    namespace: sync.metadata.namespace,
    name: sync.metadata.name,
    url: redact(sync.spec.url),
    ready: isReady,
    reason,
    message,
    commit: commit ? { id: commit.id, subject: commit.subject } : null,
    changes: changes.map((change) => ({ ...change, text: describeChange(change) })),
  };
}
