import { posix } from 'node:path';
import { isWithin, joinPath } from '../files/tree.ts';

/** A module, and for what belongs to one version of it, that version. */
export interface Identity {
  module: string;
  version?: string;
}

/** Makes paths for one module or version out of those of another. The landscape's own folder keeps its name. */
export interface Renaming {
  from: Identity;
  to: Identity;
  landscape: string;
}

const EXTENSION = /\.(ya?ml|json|tgz|tar\.gz)$/i;
const ANY_VERSION = /\d+\.\d+\.\d+/;

export function folderOf(path: string): string {
  return posix.dirname(path).replace(/^\.$/, '');
}

function escaped(text: string): string {
  return text.replace(/[^\w-]/g, '\\$&');
}

/** Finds a version in a text, but not as a part of a longer one. */
export function versionPattern(version: string): RegExp {
  return new RegExp(`(?<![\\d.])${escaped(version)}(?!\\d)`, 'g');
}

function modulePattern(module: string): RegExp {
  return new RegExp(`(?<![a-z])${escaped(module)}(?![a-z])`, 'g');
}

function split(path: string, landscape: string): [kept: string, rest: string] {
  const length = isWithin(path, landscape) ? landscape.length : 0;
  return [path.slice(0, length), path.slice(length)];
}

export function renamed(path: string, { from, to, landscape }: Renaming): string {
  const [kept, rest] = split(path, landscape);
  const own = rest.replace(modulePattern(from.module), () => to.module);
  return kept + (from.version && to.version ? own.replace(versionPattern(from.version), to.version) : own);
}

function namesModule(path: string, { to, landscape }: Renaming): boolean {
  return modulePattern(to.module).test(split(path, landscape)[1]);
}

/** The place of a template or a release. If the model's file is not named for what it holds, `stem` is. */
export function objectPath(model: string, renaming: Renaming, stem: string): string {
  const { from, to } = renaming;
  const path = renamed(model, renaming);
  const isOwn = (from.module === to.module || namesModule(path, renaming)) && path.includes(to.version ?? '');
  return isOwn ? path : joinPath(folderOf(path), stem + (EXTENSION.exec(path)?.[0] ?? '.yaml'));
}

/** The place of a payload, with an extension for a file and none for a folder. */
export function payloadPath(model: string, renaming: Renaming, extension: string): string {
  const { module, version = '' } = renaming.to;
  const path = renamed(model, renaming).replace(EXTENSION, '');
  let name = posix.basename(path);
  // Versions can share a payload, which is then named for the first of them.
  if (!path.includes(version))
    name = ANY_VERSION.test(name) ? name.replace(ANY_VERSION, version) : `${name}-${version}`;
  if (renaming.from.module !== module && !namesModule(path, renaming)) name = `${module}-${name}`;
  return joinPath(folderOf(path), name + (extension === '.yaml' && model.endsWith('.yml') ? '.yml' : extension));
}

/** Where a module's files go in a landscape that has no other module to follow. */
export function defaultHome(landscape: string, module: string): string {
  return joinPath(landscape, `modules/${module}`);
}

/** The place of a payload that has no model, such as `values/1.0.0.yaml`, near its template. */
export function besideTemplate(template: string, module: string, path: string): string {
  const home = folderOf(template).replace(/(^|\/)templates$/, '');
  const isOwnHome = modulePattern(module).test(home);
  return joinPath(home, isOwnHome ? path : joinPath(folderOf(path), `${module}-${posix.basename(path)}`));
}
