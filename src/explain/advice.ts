/** One thing that a person can do. */
export interface Advice {
  text: string;
  /** Ready to paste into a POSIX shell. */
  command?: string;
}

/** Joins words into a command. A word is quoted if a shell would read more than text in it. */
export function commandLine(...words: (string | number)[]): string {
  return words
    .map(String)
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`))
    .join(' ');
}

export function sluiceCommand(namespace: string | undefined, ...words: (string | number)[]): string {
  return commandLine('sluice', ...words, ...(namespace ? ['-n', namespace] : []));
}

/** Alternatives, a line for each. */
export function adviceLines(advice: Advice[]): string[] {
  return advice.map(
    ({ text, command }, index) => (index > 0 ? 'or ' : '') + [text, command].filter(Boolean).join(': '),
  );
}

export function adviceText(advice: Advice[]): string {
  return adviceLines(advice).join('; ');
}
