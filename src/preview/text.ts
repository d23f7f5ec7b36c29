import type { Finding, Report } from '../api/generated/types.ts';
import { describe } from '../api/object.ts';
import { placeOf } from '../checks/findings.ts';
import { type Colors, columns, printable } from './terminal.ts';

function painter(colors: Colors): (word: string) => string {
  const { green, red, yellow, cyan } = colors;
  const byWord = new Map(
    Object.entries({
      upgrade: green,
      added: green,
      create: green,
      downgrade: red,
      removed: red,
      delete: red,
      error: red,
      update: yellow,
      warning: yellow,
      info: cyan,
    }),
  );
  return (word) => byWord.get(word)?.(word) ?? word;
}

export function findingLines(findings: Finding[], colors: Colors): string[] {
  return findings.flatMap((finding) => {
    const heading = [
      painter(colors)(finding.severity),
      colors.bold(printable(placeOf(finding))),
      colors.dim(finding.code),
    ];
    return [
      heading.filter((_, index) => index !== 1 || finding.file).join('  '),
      `${' '.repeat(finding.severity.length)}  ${printable(finding.message)}`,
    ];
  });
}

export function renderText({ changes, objects, findings }: Report, colors: Colors): string {
  const paint = painter(colors);
  const moves = changes.map(({ module, channel, from, to, type }) => [
    module,
    channel,
    `${from ?? 'none'} → ${to ?? 'none'}`,
    type,
  ]);
  const sections = [
    columns(moves, (cell, column) => (column === 3 ? paint(cell) : cell)),
    findingLines(findings, colors),
    columns(
      objects.map((object) => [object.action, describe(object), object.file]),
      (cell, column) => (column === 0 ? paint(cell) : cell),
    ),
  ].filter((lines) => lines.length > 0);
  return sections.length > 0 ? sections.map((lines) => lines.join('\n')).join('\n\n') : 'No changes.';
}
