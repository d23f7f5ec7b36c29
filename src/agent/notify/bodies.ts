import { unescape as percentDecode } from 'node:querystring';
import type { GitSync } from '../../api/generated/types.ts';
import { keyOf } from '../../api/object.ts';
import { redact } from '../../base/redact.ts';
import { cut, number, oneLine, shortCommit } from '../../base/text.ts';
import { describeChange } from '../../release/channels.ts';
import type { News, Notice, NoticeCommit } from './notice.ts';

const MAX_SLACK_TEXT = 4000;
const MAX_SLACK_CHANGES = 30;
/** A shorter user name or password in a URL, such as `git`, would be found inside ordinary words. */
const SHORTEST_TOKEN = 6;

/** The news without the credentials of `spec.url`, and without `secrets`. */
export function withoutSecrets<N extends News>(news: N, { spec }: GitSync, secrets: (string | undefined)[]): N {
  const [, user, password] = /^https?:\/\/([^/:]*)(?::(.*))?@/i.exec(spec.url) ?? [];
  const inUrl = password || user || '';
  // A token may also stand as the user, beside a fixed password.
  const tokens = [inUrl, percentDecode(inUrl), password === 'x-oauth-basic' ? user : ''];
  const hidden = [...secrets, ...tokens.filter((token = '') => token.length >= SHORTEST_TOKEN)];
  const clean = (text: string): string => redact(text, hidden);
  function cleaned<T extends { message: string; commit?: NoticeCommit }>(part: T): T {
    const { commit, message } = part;
    return { ...part, message: clean(message), commit: commit && { ...commit, subject: clean(commit.subject) } };
  }
  return { ...cleaned(news), rollout: news.rollout && cleaned(news.rollout) };
}

/** A rollout has its own commit status, so that it and the sync's status do not overwrite each other. */
function statusName({ sync, rollout }: Notice): string {
  return cut(`sluice/${keyOf(sync)}${rollout ? `/${rollout.name}` : ''}`, 255);
}

const UNDER_WAY = new Set(['Pruning', 'RunningHooks', 'Progressing', 'DependencyNotReady']);

/** What is still under way is no failure, and neither is a wait for evidence or approval. */
function stateOf({ isReady, reason, rollout }: Notice, failure: string): string {
  if (rollout ? rollout.reason === 'Completed' : isReady) return 'success';
  return (rollout ? rollout.reason.startsWith('WaitingFor') : UNDER_WAY.has(reason)) ? 'pending' : failure;
}

function descriptionOf(news: Notice): string {
  const { reason, message } = news.rollout ?? news;
  return `${reason}: ${message}`;
}

export function githubBody(news: Notice): object {
  // GitHub refuses a description with a character of four bytes, such as an emoji.
  const description = descriptionOf(news).replace(/[\u{10000}-\u{10ffff}]/gu, '\ufffd');
  return { state: stateOf(news, 'failure'), context: statusName(news), description: oneLine(description, 140) };
}

/** Without a ref GitLab picks any branch that has the commit, and answers 404 if only a tag has it. */
function gitlabRef(news: Notice): string | undefined {
  const { branch, tag } = news.sync.spec.ref ?? {};
  return branch ?? tag ?? /^refs\/(?:heads|tags)\/(.+)/.exec((news.rollout ?? news).commit?.ref ?? '')?.[1];
}

export function gitlabBody(news: Notice): object {
  const description = oneLine(descriptionOf(news), 255);
  return { state: stateOf(news, 'failed'), name: statusName(news), ref: gitlabRef(news), description };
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

function headline({ sync, isReady, reason, rollout }: Notice): string {
  if (rollout) return `Rollout ${rollout.namespace}/${rollout.name} of ${rollout.version}: ${rollout.reason}`;
  return `GitSync ${keyOf(sync)} is ${isReady ? 'ready' : 'not ready'} (${reason})`;
}

export function slackBody(news: Notice): object {
  const [{ message, commit }, { changes }] = [news.rollout ?? news, news];
  const lines = [
    slackLine(headline(news), 400),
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

export function webhookBody({ sync, isReady, reason, message, commit, changes, rollout }: Notice): object {
  return {
    namespace: sync.metadata.namespace,
    name: sync.metadata.name,
    url: redact(sync.spec.url),
    ready: isReady,
    reason,
    message,
    commit: commit ? { id: commit.id, subject: commit.subject } : null,
    changes: changes.map((change) => ({ ...change, text: describeChange(change) })),
    ...(rollout && { rollout: { ...rollout, commit: rollout.commit ?? null } }),
  };
}
