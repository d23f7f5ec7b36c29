import { statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { count } from '../api/text.ts';
import { findingsOf, isError } from '../checks/findings.ts';
import { ConfigReader } from '../config/reader.ts';
import { type Folder, joinPath } from '../config/tree.ts';
import { firstInstallFindings } from '../preview/extensions/forecast.ts';
import { findingLines } from '../preview/render/text.ts';
import { findingsOnly } from '../preview/report.ts';
import { diskFolder } from '../sources/disk.ts';
import { checkoutAround, workingTree } from '../sources/git/checkout.ts';
import { runKustomize } from '../sources/kustomize.ts';
import type { GlobalFlags } from './flags.ts';
import { colors, print, printJson } from './output.ts';
import { alwaysReporting } from './reporting.ts';

interface Flags extends GlobalFlags {
  path?: string;
}

/** Finds the root that `repo:` links and overlays start from: that of the checkout, unless DIR and --path say otherwise. */
async function locate(dir: string | undefined, path: string | undefined): Promise<{ root: Folder; path: string }> {
  const folder = dir ?? '.';
  const stats = statSync(folder, { throwIfNoEntry: false });
  if (!stats) throw new Error(`${folder} does not exist`);
  if (!stats.isDirectory()) {
    const parent = await locate(dirname(folder), undefined);
    return { ...parent, path: joinPath(parent.path, basename(folder)) };
  }
  const checkout = await checkoutAround(folder);
  const isOwnRoot = checkout?.prefix && dir && path !== undefined;
  if (!checkout || isOwnRoot) return { root: diskFolder(folder), path: path ?? '' };
  return { root: await workingTree(checkout.repo), path: path ?? checkout.prefix };
}

export function run(flags: Flags, dir?: string): Promise<number> {
  return alwaysReporting(flags, async () => {
    const { root, path } = await locate(dir, flags.path);
    const declared = await new ConfigReader(runKustomize).read(root, { path, namespace: flags.namespace });
    const findings = findingsOf(declared, undefined, firstInstallFindings(declared));
    const errors = findings.filter(isError).length;
    const verdict = errors > 0 ? `${count(errors, 'error')}.` : `${count(declared.objects.size, 'object')}, no errors.`;
    if (flags.output === 'json') printJson(findingsOnly(findings));
    else print([...findingLines(findings, colors), ...(findings.length > 0 ? [''] : []), verdict].join('\n'));
    return errors > 0 ? 2 : 0;
  });
}
