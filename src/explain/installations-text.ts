import { columns } from '../base/terminal.ts';
import { count, listSome } from '../base/text.ts';
import type { Installation, Listing } from './installations.ts';

function cellsOf({ kyma, module, channel = '-', state, installed, running }: Installation): string[] {
  const others = running.map(({ version }) => version).filter((version) => version !== installed);
  return [kyma, module, channel, state, installed ?? '-', others.join(', ') || '-'];
}

const HEAD = ['KYMA', 'MODULE', 'CHANNEL', 'STATE', 'INSTALLED', 'MAY ALSO RUN'];

function kymasIn(installations: Installation[]): number {
  return new Set(installations.map(({ kyma }) => kyma)).size;
}

/** What `sluice fleet list` prints. */
export function listingLines({ kymas, modules, matches, unknown }: Listing, module?: string): string[] {
  const isAbsent = module !== undefined && !modules.includes(module);
  const doubts = unknown.map((one) => [...cellsOf(one), one.doubt ?? '']);
  const unsure = unknown.length > 0 ? ` For ${count(kymasIn(unknown), 'Kyma')}, Sluice cannot tell.` : '';
  return [
    ...(matches.length > 0 ? [...columns([HEAD, ...matches.map(cellsOf)]), ''] : []),
    ...(unknown.length > 0 ? ['These may match too:', ...columns([[...HEAD, 'WHY'], ...doubts]), ''] : []),
    `Found ${count(matches.length, 'module')} on ${count(kymasIn(matches), 'Kyma')}, of ${count(kymas, 'Kyma')} searched.${unsure}`,
    ...(isAbsent ? [`None of them has a module ${module}. They have ${listSome(modules, 20) || 'none'}.`] : []),
  ];
}
