import type { Finding } from '../../api/generated/types.ts';
import { type Colors, columns } from '../../base/terminal.ts';
import { number } from '../../base/text.ts';
import { placeOf } from '../../checks/findings.ts';
import type { Preview } from '../model.ts';
import type { ContentGroup, ContentSection } from './content.ts';
import { contentSections, groupsLeftOut, otherFindings } from './content.ts';
import { fleetHint, fleetSummary, namesText } from './impact.ts';
import { type ObjectDiff, objectDiffs, objectsLeftOut } from './objects.ts';
import { plain, SHOWN, sentence } from './plain.ts';
import { PLAN_HEADING, planRows } from './plan.ts';
import { errorsFirst, moveCells, NO_CHANGES, toneOf } from './summary.ts';

const WIDTH = 120;
const COLOURS = { good: 'green', bad: 'red', caution: 'yellow', note: 'cyan' } as const;

function paint(colors: Colors, word: string, text = word): string {
  const tone = toneOf(word);
  return tone ? colors[COLOURS[tone]](text) : colors.dim(text);
}

export function findingLines(findings: Finding[], colors: Colors): string[] {
  return findings.flatMap((finding) => {
    const place = finding.file ? [colors.bold(sentence(placeOf(finding)))] : [];
    return [
      [paint(colors, finding.severity), ...place, colors.dim(plain(finding.code))].join('  '),
      `${' '.repeat(finding.severity.length)}  ${sentence(finding.message)}`,
    ];
  });
}

function moveLines({ report }: Preview, colors: Colors): string[] {
  return columns(
    report.changes.map((move) => [...moveCells(move), move.type]),
    (cell, column) => (column === 3 ? paint(colors, cell) : cell),
  );
}

/** As many names as fit in `room`. */
function examples(group: { names: string[] }, room: number): string | undefined {
  const amounts = group.names.length > 0 ? [3, 2, 1] : [];
  return amounts.map((most) => `  (${namesText(group, most)})`).find((text) => text.length <= room);
}

function fleetLines(preview: Preview, colors: Colors): string[] {
  const summary = fleetSummary(preview);
  const hint = fleetHint(preview);
  if (!summary) return hint ? [colors.dim(hint)] : [];
  const digits = Math.max(...summary.groups.map(({ size }) => number(size).length));
  const letters = Math.max(...summary.groups.map(({ outcome }) => outcome.length));
  const rows = summary.groups.map((group) => {
    const { size, outcome, reason } = group;
    const start = `  ${number(size).padStart(digits)}  ${paint(colors, outcome, outcome.padEnd(letters))}  ${reason}`;
    const names = examples(group, WIDTH - digits - letters - reason.length - 6);
    return names ? start + colors.dim(names) : start;
  });
  return [colors.bold(`Fleet: ${summary.headline}`), ...rows];
}

function planLines({ report: { plan } }: Preview, colors: Colors): string[] {
  const { rows, total, leftOut } = planRows(plan);
  if (total === 0) return [];
  const letters = Math.max(...rows.map(({ verb }) => verb.length));
  return [
    colors.bold(`${PLAN_HEADING}:`),
    ...rows.flatMap(({ verb, title, details }) => [
      `  ${paint(colors, verb, verb.padEnd(letters))}  ${title}`,
      ...details.map((detail) => `${' '.repeat(letters + 6)}${detail}`),
    ]),
    ...(leftOut ? [`  ${leftOut}`] : []),
  ];
}

function objectLines({ action, title, file, lines }: ObjectDiff, colors: Colors): string[] {
  return [
    [paint(colors, action), colors.bold(title), ...(file ? [colors.dim(file)] : [])].join('  '),
    ...lines.map(({ sign, text }) => `  ${paint(colors, sign, `${sign} ${text}`)}`),
  ];
}

function headline(title: string, group: Pick<ContentGroup, 'audience' | 'names'>, colors: Colors): string {
  const start = group.audience ? `${title} on ${group.audience}` : title;
  return colors.bold(start) + colors.dim(examples(group, WIDTH - start.length) ?? '');
}

function summaryLines(section: ContentSection, colors: Colors): string[] {
  const { title, refusal, images, dangers } = section;
  const rows = [
    ...(refusal ? [['broken', refusal]] : []),
    ...images.map((text) => ['image', text]),
    ...dangers.map(({ word, finding, text }) => [word, finding ? `${colors.dim(plain(finding.code))}  ${text}` : text]),
  ];
  const letters = Math.max(...rows.map(([word = '']) => word.length));
  return rows.length > 0
    ? [
        headline(title, section, colors),
        ...rows.map(([word = '', text]) => `  ${paint(colors, word, word.padEnd(letters))}  ${text}`),
      ]
    : [];
}

function groupLines(section: ContentSection, group: ContentGroup, colors: Colors): string[] {
  const lines = [
    ...Array.from(group.diffs(), (diff) => objectLines(diff, colors)).flat(),
    objectsLeftOut(group.size, SHOWN.objects) ?? [],
  ].flat();
  const who = section.groups.length > 1 ? group : { audience: '', names: [] };
  return [headline(`${section.title}: ${group.tally}`, who, colors), ...lines.map((line) => `  ${line}`)];
}

export function renderText(preview: Preview, colors: Colors): string {
  const [leftOut, content] = [objectsLeftOut(preview.objects.length, SHOWN.objects), contentSections(preview)];
  const sections = [
    moveLines(preview, colors),
    fleetLines(preview, colors),
    ...content.map((section) => summaryLines(section, colors)),
    findingLines(errorsFirst(otherFindings(preview)), colors),
    planLines(preview, colors),
    ...content.flatMap((section) => [
      ...section.groups.slice(0, SHOWN.contentGroups).map((group) => groupLines(section, group, colors)),
      [groupsLeftOut(section.groups.length - SHOWN.contentGroups) ?? []].flat(),
    ]),
    ...Array.from(objectDiffs(preview), (diff) => objectLines(diff, colors)),
    leftOut ? [leftOut] : [],
  ].filter((lines) => lines.length > 0);
  return sections.map((lines) => lines.join('\n')).join('\n\n') || NO_CHANGES;
}
