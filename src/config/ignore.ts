import ignore, { type Ignore } from 'ignore';
import { LIMITS } from './limits.ts';
import { ReadError } from './problem.ts';
import { joinPath, type Tree } from './tree.ts';
import { toText } from './yaml/text.ts';

export const IGNORE_FILE = '.sluiceignore';

interface IgnoreFile {
  text: string;
  patterns: Ignore;
  /** The folder that it speaks of here, and what it calls that folder: nothing, unless a symlink led there. */
  folder: string;
  alias: string;
}

/** The ignore files in force in a folder, the outermost first. */
export type IgnoreRules = readonly IgnoreFile[];

function compiled(text: string): Pick<IgnoreFile, 'text' | 'patterns'> {
  return { text, patterns: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) };
}

function seenBy({ folder, alias }: IgnoreFile, path: string): string {
  return joinPath(alias, folder ? path.slice(folder.length + 1) : path);
}

export async function readIgnoreFile(tree: Tree, path: string): Promise<string | undefined> {
  const found = await tree.find(path);
  if (found?.entry.kind !== 'file') return undefined;
  const bytes = await found.entry.read(LIMITS.fileBytes);
  if (!bytes) throw new ReadError('limit-exceeded', 'is past the limit of file size');
  return toText(bytes);
}

export async function withIgnoreFile(rules: IgnoreRules, tree: Tree, folder: string): Promise<IgnoreRules> {
  const text = await readIgnoreFile(tree, joinPath(folder, IGNORE_FILE));
  if (text === undefined) return rules;
  return [...rules, { ...compiled(text), folder, alias: '' }];
}

/** The rules of a symlink's folder, for the folder that it leads to. */
export function throughLink(rules: IgnoreRules, link: string, folder: string): IgnoreRules {
  return rules.map((rule) => ({ ...rule, folder, alias: seenBy(rule, link) }));
}

/** The rules, but for what they say of this folder itself and of those above it. */
export function sparing(rules: IgnoreRules, folder: string): IgnoreRules {
  return rules.map((rule) => {
    const names = seenBy(rule, folder)
      .replace(/[\\*?[]/g, '\\$&')
      .split('/');
    const exceptions = names.map((_, depth) => `!/${names.slice(0, depth + 1).join('/')}/`);
    return { ...rule, ...compiled([rule.text, ...exceptions].join('\n')) };
  });
}

export function sameRules(a: IgnoreRules, b: IgnoreRules): boolean {
  return (
    a.length === b.length &&
    a.every(({ text, folder, alias }, at) => text === b[at]?.text && folder === b[at].folder && alias === b[at].alias)
  );
}

/** As in Git, the innermost file that speaks of a path decides. */
export function isIgnored(rules: IgnoreRules, path: string, isFolder: boolean): boolean {
  for (const rule of rules.toReversed()) {
    const { ignored, unignored } = rule.patterns.test(`${seenBy(rule, path)}${isFolder ? '/' : ''}`);
    if (ignored || unignored) return ignored;
  }
  return false;
}
