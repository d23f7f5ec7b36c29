import { groupBy } from '../../base/collections.ts';
import { count, number } from '../../base/text.ts';
import type { FleetVersions, VersionCount } from '../model.ts';
import { html, type Markup } from './markup.ts';
import { plain } from './plain.ts';

type Side = 'before' | 'after';

/** The style sheet has this many fills, each with a colour and a pattern of its own. */
const FILLS = 6;
const MOST_MODULES = 100;
const MOST_VERSIONS = 12;

function moves({ before, after }: VersionCount): boolean {
  return before !== after;
}

function total(versions: VersionCount[], side: Side): number {
  return versions.reduce((sum, version) => sum + version[side], 0);
}

/** Past the limit, the versions whose counts change least are merged into one entry. */
function folded(versions: VersionCount[]): VersionCount[] {
  if (versions.length <= MOST_VERSIONS) return versions;
  const shift = ({ before, after }: VersionCount) => Math.abs(after - before);
  const rest = versions.toSorted((a, b) => shift(b) - shift(a) || b.after - a.after).slice(MOST_VERSIONS - 1);
  const others = new Set(rest);
  const version = count(rest.length, 'other version');
  return [
    { module: '', version, before: total(rest, 'before'), after: total(rest, 'after') },
    ...versions.filter((entry) => !others.has(entry)),
  ];
}

function bar(versions: VersionCount[], side: Side, scale: number, kind: string): Markup {
  const segments = versions.map(({ version, [side]: size }, index) => {
    const label = plain(version);
    return (
      size > 0 &&
      html`<span class="segment fill${index % FILLS}" style="flex-grow:${size}" title="${label}: ${count(size, kind)}"><b>${label}</b></span>`
    );
  });
  const without = scale - total(versions, side);
  return html`<span class="side">${side}</span><div class="bar" aria-hidden="true">${segments}${without > 0 && html`<span style="flex-grow:${without}"></span>`}</div>`;
}

function legend(entry: VersionCount, index: number): Markup {
  const amount = moves(entry) ? html`${number(entry.before)} → <b>${number(entry.after)}</b>` : number(entry.after);
  return html`<li><i class="fill${index % FILLS}"></i><code>${plain(entry.version)}</code> <span>on ${amount}</span></li>`;
}

function figure(all: VersionCount[]): Markup {
  const { module = '', kind = 'Kyma' } = all[0] ?? {};
  const versions = folded(all);
  const scale = Math.max(total(all, 'before'), total(all, 'after'));
  const sides: Side[] = all.some(moves) ? ['before', 'after'] : ['after'];
  return html`<figure><figcaption><b>${plain(module)}</b> <span class="quiet">${count(scale, kind)}</span></figcaption>
<div class="bars">${sides.map((side) => bar(versions, side, scale, kind))}</div><ul class="legend">${versions.map(legend)}</ul></figure>\n`;
}

function figures(modules: VersionCount[][]): Markup {
  const rest = modules.length - MOST_MODULES;
  return html`${modules.slice(0, MOST_MODULES).map(figure)}${rest > 0 && html`<p class="quiet">… and ${count(rest, 'more module')}.</p>`}`;
}

/** Stacked bars of each module's versions. Modules that do not change come last, folded. */
export function versionChart({ versions }: FleetVersions): Markup | undefined {
  if (versions.length === 0) return undefined;
  const modules = [...groupBy(versions, ({ kind, module }) => `${kind} ${module}`).values()];
  const changed = modules.filter((all) => all.some(moves));
  const same = modules.filter((all) => !all.some(moves));
  return html`<section class="versions"><h2>Versions before and after</h2><div class="card">${figures(changed)}${
    same.length > 0 &&
    html`<details><summary>${count(same.length, 'module')} with no change</summary>${figures(same)}</details>`
  }</div></section>\n`;
}
