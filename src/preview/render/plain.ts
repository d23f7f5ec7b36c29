import { redact } from '../../base/redact.ts';
import { printable } from '../../base/terminal.ts';
import { cut } from '../../base/text.ts';

/** docs/preview-formats.md states these. */
export const SHOWN = {
  /** Characters of a message or a reason. */
  sentence: 2000,
  /** Characters of a name, a path or a value. */
  value: 200,
  objects: 500,
  linesPerObject: 60,
  /** Of an object that is created or deleted. */
  briefLines: 8,
  payloadObjects: 20,
  /** Groups of runtimes whose diffs are shown, for one move of a module. */
  contentGroups: 20,
  reasonsPerOutcome: 20,
} as const;

const MOST_READ = 4000;

/** `redact` on the start of a text of any size. A URL cut before its `@` loses everything after the scheme. */
export function redactedStart(text: string): string {
  if (text.length <= MOST_READ) return redact(text);
  return `${redact(text.slice(0, MOST_READ).replace(/:\/\/[^/\s]*$/, '://'))}…`;
}

/** Text from a repo as one short line with no credentials, which neither a terminal nor a CI runner acts on. */
export function plain(text: string, length: number = SHOWN.value): string {
  return printable(cut(redactedStart(text), length));
}

export function sentence(text: string): string {
  return plain(text, SHOWN.sentence);
}
