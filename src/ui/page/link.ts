import type { Link, Summary } from '../protocol.ts';
import type { Loss } from './connection.ts';
import { byId, type Child, el, show } from './dom.ts';
import { isEmptyNamespace, type Tone, tag, unreadableText } from './parts.ts';

interface Notice {
  tone: Tone;
  label: string;
  alert?: Child;
}

function asOf(time: number | undefined): string {
  return time ? `What you see is from ${new Date(time).toLocaleString()} and may be out of date. ` : '';
}

/** One line, since a tenant always has it. It opens to the kinds. */
function partial({ gaps }: Link): Child {
  return gaps.length > 0 && el('details', el('summary', 'Not everything could be read.'), unreadableText(gaps));
}

/** For a page that is current. What it shows may still be old, if no agent keeps the cluster's objects current. */
function liveNotice(link: Link, overview: Summary | undefined): Notice {
  if (overview && isEmptyNamespace(overview))
    return {
      tone: 'caution',
      label: 'Empty',
      alert: [el('b', `There is nothing in namespace ${link.namespace}.`), partial(link)],
    };
  const unchecked = overview?.unchecked;
  if (unchecked) {
    const alert = [el('b', unchecked.text), partial(link)];
    return unchecked.isTotal
      ? { tone: 'bad', label: 'No agent', alert }
      : { tone: 'caution', label: 'Unchecked', alert };
  }
  return link.gaps.length > 0
    ? { tone: 'caution', label: 'Partial', alert: partial(link) }
    : { tone: 'good', label: 'Live' };
}

function noticeOf(link: Link | undefined, overview: Summary | undefined, serverLost: Loss | undefined): Notice {
  if (serverLost?.isRefused) {
    const detail = `${asOf(link?.currentAt ?? serverLost.heardAt)}Its key is new at each start.`;
    return { tone: 'bad', label: 'Locked', alert: [el('b', 'Open the link that sluice ui has printed. '), detail] };
  }
  if (serverLost) {
    const detail = `${asOf(link?.currentAt ?? serverLost.heardAt)}Is it still running? The page keeps trying.`;
    return { tone: 'bad', label: 'Disconnected', alert: [el('b', 'Lost sluice ui. '), detail] };
  }
  if (!link) return { tone: 'idle', label: 'Connecting' };
  if (link.state === 'loading')
    return { tone: 'idle', label: 'Loading', alert: [asOf(link.currentAt), 'Reading the cluster…'] };
  if (link.state === 'lost') {
    const headline = el('b', link.currentAt ? 'Lost the cluster. ' : 'Cannot read the cluster. ');
    const alert = [headline, asOf(link.currentAt), 'Sluice keeps trying.', el('p', el('code', link.cause))];
    return { tone: 'bad', label: 'Not live', alert };
  }
  return liveNotice(link, overview);
}

/** Says whether the page is current, and greys it when it is not. */
export function showLink(link: Link | undefined, overview: Summary | undefined, serverLost?: Loss): void {
  const { tone, label, alert } = noticeOf(link, overview, serverLost);
  show('link', tag(tone, label));
  show('alert', alert && el(`div.${tone}`, alert));
  byId('main').classList.toggle('stale', tone === 'bad' || tone === 'idle');
  if (link) show('place', el('b', link.namespace), el('span.quiet', ` on ${link.server}`));
  document.title = [tone !== 'good' && label, link?.namespace, 'Sluice'].filter(Boolean).join(' · ');
}
