import type { Finding } from '../api/generated/types.ts';
import { canonicalJson } from '../api/hash.ts';
import { sortedBy } from '../api/text.ts';
import type { Declared } from '../config/declared.ts';
import { checkCatalogue } from './catalogue.ts';

const RANK = { error: 0, warning: 1, info: 2 };

export function isError({ severity }: Finding): boolean {
  return severity === 'error';
}

/** `file:line`, as far as it is known. */
export function placeOf({ file, line }: Finding): string {
  return [file, line].filter((part) => part !== undefined).join(':');
}

export function sortFindings(findings: Finding[]): Finding[] {
  const distinct = new Map(findings.map((finding) => [canonicalJson(finding), finding])).values();
  return sortedBy(
    distinct,
    ({ severity, file = '', line = 0, code, message }) =>
      `${RANK[severity]}${file}\0${String(line).padStart(9)}${code}\0${message}`,
  );
}

/** Everything that is wrong with a declared state. The preview and sync both ask this. */
export function findingsOf(declared: Declared): Finding[] {
  return sortFindings([...declared.errors, ...checkCatalogue(declared).map(({ finding }) => finding)]);
}
