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

/** What a command needs to reach the object that it is about, whatever the kubeconfig's current context is. */
export interface Scope {
  namespace?: string;
  /** The viewer's own, such as `--context prod`, quoted for a shell. */
  clusterFlags?: string;
}

export function scopedCommand({ namespace, clusterFlags }: Scope, ...words: (string | number)[]): string {
  return [commandLine(...words, ...(namespace ? ['-n', namespace] : [])), clusterFlags].filter(Boolean).join(' ');
}

export function sluiceCommand(scope: Scope, ...words: (string | number)[]): string {
  return scopedCommand(scope, 'sluice', ...words);
}

export function describeCommand(scope: Scope, kind: string, name: string): string {
  return scopedCommand(scope, 'kubectl', 'describe', kind.toLowerCase(), name);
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
