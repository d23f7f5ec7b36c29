import { number } from '../../base/text.ts';
import type { ModuleView } from '../../explain/modules.ts';
import type { Summary } from '../protocol.ts';
import { type Child, el } from './dom.ts';
import { code, find, lacks, quiet, type Share, section, stack } from './parts.ts';

/** The patterned fills of the style sheet. The plain one, 0, is for the lowest version. */
const FILLS = 6;

function spread({ name, versions }: ModuleView): Child {
  const installed = versions.filter(({ version }) => version !== null).reverse();
  const shares = versions.map(
    (entry): Share => ({
      fill: entry.version === null ? 'waiting' : `fill${installed.indexOf(entry) % FILLS}`,
      size: entry.runtimes,
      label: entry.version === null ? 'not installed' : code(entry.version),
      query: `${name}@${entry.version ?? 'none'}`,
    }),
  );
  const wanted = versions.flatMap((entry) =>
    entry.wanted.map(({ version, runtimes }) => {
      const text = `${number(runtimes)} on ${entry.version ?? 'none'} set to ${version}`;
      return el('li', find(`${name}@${entry.version ?? 'none'} wanted:${version}`, quiet(text)));
    }),
  );
  return shares.length > 0 && [stack(shares), wanted.length > 0 && el('ul.legend', wanted)];
}

function row(module: ModuleView, overview: Summary): HTMLElement {
  const cells = overview.channels.map((channel) => {
    const version = module.channels.find((entry) => entry.channel === channel)?.version;
    return el('td', { 'data-channel': channel }, version ? code(version) : quiet('–'));
  });
  return el(
    'tr',
    { 'data-key': module.name },
    el('th', { scope: 'row' }, find(`module:${module.name}`, module.name)),
    cells,
    el('td.spread', spread(module) || quiet(lacks(overview, 'Kyma') ? 'unknown' : 'on no runtime')),
  );
}

/** What each channel offers, beside what the fleet runs. */
export function modules(overview: Summary): Child {
  const heads = ['Module', ...overview.channels, 'Runtimes by version'].map((name) => el('th', { scope: 'col' }, name));
  const rows = overview.modules.map((module) => row(module, overview));
  const table = el('table', el('thead', el('tr', heads)), el('tbody', rows));
  const content = rows.length > 0 ? [el('div.scroll', table)] : [];
  return section(overview, ['ModuleReleaseMeta', 'ModuleTemplate'], content, 'No modules are released.');
}
