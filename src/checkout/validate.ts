import { statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import type { Finding } from '../api/generated/types.ts';
import { KYMA } from '../api/kinds.ts';
import { KLM } from '../api/lifecycle-manager.ts';
import { findingsOf } from '../checks/findings.ts';
import { checkForLifecycleManager, namespacesItServes } from '../checks/lifecycle-manager.ts';
import { checkDeclaredFields } from '../checks/unknown-fields.ts';
import type { Declared } from '../config/declared.ts';
import { declaredOfKind } from '../config/declared.ts';
import { type Folder, joinPath } from '../files/tree.ts';
import { variantsIn } from '../preview/content/variants.ts';
import { firstInstallFindings } from '../preview/extensions/forecast.ts';
import { configReader } from '../render/config.ts';
import { diskFolder } from '../sources/disk.ts';
import { checkoutAround, workingTree } from '../sources/git/checkout.ts';
import type { LocalRepo } from '../sources/git/local.ts';
import { RepoContents } from './contents.ts';

interface Location {
  root: Folder;
  path: string;
  /** Gives the files that a sparse checkout leaves off the disk. */
  repo?: LocalRepo;
}

/** Finds the root that `repo:` links and overlays start from: that of the checkout, unless DIR and --path say otherwise. */
async function locate(dir: string | undefined, path: string | undefined): Promise<Location> {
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
  return { root: await workingTree(checkout.repo), path: path ?? checkout.prefix, repo: checkout.repo };
}

/** Reads and checks a folder or a file on disk, with nothing to compare it with. */
export async function validate(
  dir: string | undefined,
  options: { path?: string; namespace: string; targetNamespace?: string; for?: string },
): Promise<{ declared: Declared; findings: Finding[] }> {
  const { root, path, repo } = await locate(dir, options.path);
  const declared = await configReader()
    .read(root, { path, namespace: options.namespace, targetNamespace: options.targetNamespace })
    .finally(() => repo?.close());
  const kymas = declaredOfKind(declared, KYMA).map(({ object }) => object);
  const contents = await new RepoContents([declared]).read(declared.errors.length > 0 ? [] : variantsIn(declared));
  const served = namespacesItServes(kymas);
  const isForAll = options.for === KLM.name;
  const theirs = checkForLifecycleManager(
    declared,
    ({ object }) => isForAll || served.has(object.metadata.namespace),
    isForAll,
  );
  return {
    declared,
    findings: findingsOf(declared, undefined, [
      ...firstInstallFindings(declared),
      ...theirs,
      ...contents.findings,
      ...checkDeclaredFields(declared.objects.values()),
    ]),
  };
}
