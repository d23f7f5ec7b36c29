// The name must end so: `passwordSecretName` and `tokenUrl` say where a password is, and a reviewer needs to see them.
const NAME = '(?:pass(?:word|wd|phrase)|token|(?:api|access|private|secret)[-_.]?key|client[-_.]?secret)';
const WHOLE_NAME = new RegExp(`${NAME}$`, 'i');
const FLAG = new RegExp(`^--?[\\w.-]*${NAME}$`, 'i');
const QUOTE = String.raw`\\?["']?`;
const INTRO = String.raw`${NAME}${QUOTE}[ \t]*[:=][ \t]*|(?:^|[\s"'])--?[\w.-]{0,40}${NAME}[ \t]+|<[\w.:-]{0,40}${NAME}>`;
const SWITCH = String.raw`${QUOTE}(?:true|false)${QUOTE}(?:$|[\s,}])`;
const ASSIGNMENT = new RegExp(String.raw`(${INTRO})(?!${SWITCH})\S.*`, 'i');
/** In YAML: a key whose value is on the lines below, and the name of a variable whose `value` follows. */
const OPENS_BLOCK = new RegExp(String.raw`${NAME}["']?:[ \t]+[|>][-+\d]{0,2}\s*(?:#.*)?$`, 'i');
const NAMES_VARIABLE = new RegExp(String.raw`^[\s-]*["']?name["']?:.*${NAME}["']?,?\s*$`, 'i');
const VALUE = new RegExp(String.raw`^(\s*["']?value["']?:[ \t]*)(?!${SWITCH})(\S).*`);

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

/** The lines of a text, with each password hidden that is not on the line of its name. */
export function withoutPasswordsBelow(lines: string[]): string[] {
  let keyColumn = Number.POSITIVE_INFINITY;
  return lines.map((line, index) => {
    const indent = line.search(/\S/);
    if (indent < 0) return line;
    if (indent > keyColumn) return `${line.slice(0, indent)}(hidden)`;
    const [, key, first] = (NAMES_VARIABLE.test(lines[index - 1] ?? '') && VALUE.exec(line)) || [];
    const opensBlock = first === '|' || first === '>' || OPENS_BLOCK.test(line);
    keyColumn = opensBlock ? line.search(/[^\s-]/) : Number.POSITIVE_INFINITY;
    return key ? `${key}(hidden)` : line;
  });
}
