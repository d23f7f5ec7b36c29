// The name must end so: `passwordSecretName` and `tokenUrl` say where a password is, and a reviewer needs to see them.
const NAME = '(?:pass(?:word|wd|phrase)|token|(?:api|access|private|secret)[-_.]?key|client[-_.]?secret)';
const WHOLE_NAME = new RegExp(`${NAME}$`, 'i');
const FLAG = new RegExp(`^--?[\\w.-]*${NAME}$`, 'i');
const ASSIGNMENT = new RegExp(`(${NAME}\\\\?["']?[ \\t]*[:=][ \\t]*|\\s--?[\\w.-]{0,40}${NAME}[ \\t]+)\\S.*`, 'i');

/** Whether the name of a field or a variable says that its value is a password. */
export function namesPassword(name: unknown): boolean {
  return typeof name === 'string' && WHOLE_NAME.test(name);
}

/** Whether the argument after this one is a password. */
export function isPasswordFlag(argument: unknown): boolean {
  return typeof argument === 'string' && FLAG.test(argument);
}

/** Hides the rest of a line such as `password: x` or `--token=x`, since only its format knows where the value ends. */
export function withoutPassword(line: string): string {
  return line.replace(ASSIGNMENT, '$1(hidden)');
}
