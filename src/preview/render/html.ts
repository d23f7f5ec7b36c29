import type { ChannelChange, Finding } from '../../api/generated/types.ts';
import { number, shortCommit } from '../../base/text.ts';
import { isError, placeOf } from '../../checks/findings.ts';
import type { Preview } from '../model.ts';
import { versionChart } from './chart.ts';
import type { ContentSection, Danger } from './content.ts';
import { CONTENT_HEADING, contentSections, groupsLeftOut, otherFindings } from './content.ts';
import { fleetHint, fleetSummary, type ImpactGroup, namesText } from './impact.ts';
import { html, type Markup } from './markup.ts';
import { type ObjectDiff, objectDiffs, objectsLeftOut } from './objects.ts';
import { plain, SHOWN, sentence } from './plain.ts';
import { PLAN_HEADING, planRows } from './plan.ts';
import { SEARCH_HASH, SEARCH_SCRIPT } from './search.ts';
import { STYLE } from './style.ts';
import { dangerousFirst, errorsFirst, moveCells, NO_CHANGES, toneOf, totalsOf } from './summary.ts';

const UNFOLDED_OBJECTS = 20;

function tag(word: string): Markup {
  return html`<span class="tag ${toneOf(word)}">${word}</span>`;
}

function moveRow(move: ChannelChange): Markup {
  const [module, channel, versions] = moveCells(move);
  return html`<li><b>${module}</b> <span>${channel}</span> <code>${versions}</code> ${tag(move.type)}</li>\n`;
}

/** Every runtime, folded behind the first few. */
function names(group: { names: string[] }): Markup | false {
  const items = group.names.map((name) => html`<li>${name}</li>`);
  return (
    items.length > 0 && html`<details class="names"><summary>${namesText(group)}</summary><ul>${items}</ul></details>`
  );
}

function groupRow(group: ImpactGroup): Markup {
  return html`<li class="hit"><b>${number(group.size)}</b> ${tag(group.outcome)} <div><p>${group.reason}</p>${names(group)}</div></li>\n`;
}

function findingRow(finding: Finding): Markup {
  const { severity, code, message } = finding;
  const place = html`<code class="quiet">${sentence(placeOf(finding))}</code>`;
  return html`<li class="${toneOf(severity)}">${tag(severity)} <b>${plain(code)}</b> ${place}<p>${sentence(message)}</p></li>\n`;
}

function objectRow({ action, title, file, lines }: ObjectDiff, index: number): Markup {
  const diff = lines.map(({ sign, text }) => html`<div class="${toneOf(sign)}">${sign} ${text}</div>\n`);
  return html`<details${index < UNFOLDED_OBJECTS && html` open`}><summary>${tag(action)} <b>${title}</b> <code class="quiet">${file}</code></summary>
${diff.length > 0 && html`<div class="diff">${diff}</div>`}</details>\n`;
}

function section(name: string, heading: string, rows: Markup[]): Markup {
  return html`<section class="${name}"><h2>${heading}</h2>${rows.length > 0 && html`<ul class="card">${rows}</ul>`}</section>\n`;
}

function planSection({ report }: Preview): Markup | false {
  const { rows, total, leftOut } = planRows(report.plan);
  const items = rows.map(
    ({ verb, title, details }) =>
      html`<li class="${toneOf(verb)}">${tag(verb)} <b>${title}</b>${details.map((detail) => html`<p>${detail}</p>`)}</li>\n`,
  );
  if (leftOut) items.push(html`<li class="quiet">${leftOut}</li>`);
  return total > 0 && section('plan', PLAN_HEADING, items);
}

function objectList(diffs: Iterable<ObjectDiff>, total: number): Markup {
  const leftOut = objectsLeftOut(total, SHOWN.objects);
  return html`${Array.from(diffs, objectRow)}${leftOut && html`<p class="quiet">${leftOut}</p>`}`;
}

function dangerRow({ word, finding, text }: Danger): Markup {
  const place = finding && html`<b>${plain(finding.code)}</b> <code class="quiet">${sentence(placeOf(finding))}</code>`;
  return html`<li class="${toneOf(word)}">${tag(word)} ${place ? html`${place}<p>${text}</p>` : html`<b>${text}</b>`}</li>\n`;
}

function contentSummary(move: ContentSection): Markup {
  const { title, audience, refusal, images, dangers, groups } = move;
  const tally = groups.length > 1 ? `${number(groups.length)} different changes` : groups[0]?.tally;
  return html`<ul class="card move hit"><li><h3>${title}</h3> <span class="quiet">${[audience, tally].filter(Boolean).join(' · ')}</span>${names(move)}</li>
${refusal && html`<li class="bad">${tag('broken')}<p>${refusal}</p></li>`}${images.map((text) => html`<li class="image"><span class="quiet">image</span> <code>${text}</code></li>\n`)}${dangers.map(dangerRow)}</ul>\n`;
}

function contentDiffs({ title, groups }: ContentSection): Markup {
  const leftOut = groupsLeftOut(groups.length - SHOWN.contentGroups);
  const cards = groups
    .slice(0, SHOWN.contentGroups)
    .map(
      (group) =>
        html`<div class="card move hit"><div><h3>${title}</h3> <span class="quiet">${[group.audience, group.tally].filter(Boolean).join(' · ')}</span>${names(group)}</div>${objectList(group.diffs(), group.size)}</div>\n`,
    );
  return html`${cards}${leftOut && html`<p class="quiet hint">${leftOut}</p>`}`;
}

function header({ report, path }: Preview): Markup {
  const { base, head, findings } = report;
  const commits = base && `${shortCommit(base)} → ${head ? shortCommit(head) : 'working tree'}`;
  const counts = totalsOf(report).map(
    (text, index) => html`<li class="${index === 0 && findings.some(isError) && 'bad'}">${text}</li>`,
  );
  return html`<header><h1>Sluice preview</h1><p class="quiet"><code>${plain([path, commits].filter(Boolean).join(' · '))}</code></p>
<ul class="counts">${counts.length > 0 ? counts : html`<li>${NO_CHANGES}</li>`}</ul></header>\n`;
}

function article(preview: Preview): Markup {
  const [{ report, objects }, fleet, hint] = [preview, fleetSummary(preview), fleetHint(preview)];
  const [content, findings] = [contentSections(preview), otherFindings(preview)];
  return html`<article>${[
    header(preview),
    report.changes.length > 0 && section('moves', 'Channels', dangerousFirst(report.changes).map(moveRow)),
    fleet && section('groups', `Fleet: ${fleet.headline}`, fleet.groups.map(groupRow)),
    hint && html`<p class="quiet hint">${hint}</p>`,
    content.length > 0 &&
      html`<section class="content"><h2>${CONTENT_HEADING}</h2>${content.map(contentSummary)}</section>\n`,
    findings.length > 0 && section('findings', 'Findings', errorsFirst(findings).map(findingRow)),
    planSection(preview),
    content.length > 0 &&
      html`<section class="diffs"><h2>Objects on runtimes</h2>${content.map(contentDiffs)}</section>\n`,
    versionChart(preview.fleet),
    objects.length > 0 &&
      html`<section class="objects"><h2>Objects in the repo</h2><div class="card">${objectList(objectDiffs(preview), objects.length)}</div></section>\n`,
  ]}</article>`;
}

/** One page that needs nothing else, and loads nothing. */
export function renderHtml(...previews: Preview[]): string {
  const hasRuntimes = previews.some(({ report }) => report.impact.length > 0);
  const search = html`<p class="search" hidden><input type="search" placeholder="Find a runtime" aria-label="Find a runtime"> <output class="quiet"></output></p>`;
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src ${SEARCH_HASH}; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sluice preview</title><style>${STYLE}</style></head>
<body>${hasRuntimes && search}<main>${previews.map(article)}</main>${hasRuntimes && SEARCH_SCRIPT}</body></html>`
    .source;
}
