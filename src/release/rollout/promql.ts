import type { RolloutTarget } from './members.ts';

const VARIABLE = /\$\{(module|channel|version)\}/g;

/** A comment; a string in any of PromQL's three quotes, with the regex matcher before it; or a variable outside both. */
const PART = /#.*|([=!]~\s*)?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)|\$\{(?:module|channel|version)\}/g;

function escaped(value: string, quote: string | undefined, isPattern: boolean): string {
  const literal = isPattern ? value.replace(/[\\.+*?()|[\]{}^$]/g, '\\$&') : value;
  if (quote === '"' || quote === "'")
    return JSON.stringify(literal).slice(1, -1).replaceAll('\\"', '\\x22').replaceAll("'", '\\x27');
  if (quote ? !literal.includes('`') : /^\w+$/.test(literal)) return literal;
  throw new Error(`${JSON.stringify(value)} can stand only between double quotes in a query`);
}

/** Fills in `${module}`, `${channel}` and `${version}`, so that each stays one value wherever it stands. */
export function fillQuery(query: string, target: RolloutTarget): string {
  return query.replace(PART, (part: string, matcher: string | undefined, text: string | undefined) =>
    part.startsWith('#')
      ? part
      : part.replace(VARIABLE, (_, name: keyof RolloutTarget) =>
          escaped(target[name], text?.[0], matcher !== undefined),
        ),
  );
}

/** The first `${name}` that nothing fills in. `label_replace` has its own, which name a group of its regex. */
export function unknownVariableIn(query: string): string | undefined {
  const others = query.replace(VARIABLE, '').matchAll(/\$\{\s*([a-z][\w.]*)\s*\}/gi);
  return [...others].find(([, name]) => !query.includes(`<${name}>`))?.[0];
}
