import type { Report } from '../api/generated/types.ts';
import { ConfigReader } from '../config/reader.ts';
import { compare, exitCodeOf } from '../preview/report.ts';
import { renderText } from '../preview/text.ts';
import { defaultBase, mergeBase, openCheckout, requireCommit, workingTree } from '../sources/git/checkout.ts';
import type { GlobalFlags } from './flags.ts';
import { colors, print, printJson } from './output.ts';
import { alwaysReporting } from './reporting.ts';

interface Flags extends GlobalFlags {
  repo: string;
  path?: string;
  exitZero?: boolean;
}

export async function preview(
  { repo: folder, path = '', namespace }: Flags,
  base?: string,
  head?: string,
): Promise<Report> {
  const { repo } = await openCheckout(folder);
  try {
    const headId = await requireCommit(repo, head ?? 'HEAD');
    const baseId = await mergeBase(repo, base ?? (await defaultBase(repo)), head ?? 'HEAD');
    const reader = new ConfigReader();
    // The head goes first: of the base, only the files that differ from it are then read.
    const after = await reader.read(head ? (await repo.objects.commit(headId)).root : await workingTree(repo), {
      path,
      namespace,
    });
    const before = await reader.read((await repo.objects.commit(baseId)).root, { path, namespace });
    return compare({ commit: baseId, declared: before }, { commit: head ? headId : null, declared: after });
  } finally {
    await repo.close();
  }
}

export function run(flags: Flags, base?: string, head?: string): Promise<number> {
  return alwaysReporting(flags, async () => {
    const report = await preview(flags, base, head);
    if (flags.output === 'json') printJson(report);
    else print(renderText(report, colors));
    const code = exitCodeOf(report);
    return code === 1 && flags.exitZero ? 0 : code;
  });
}
