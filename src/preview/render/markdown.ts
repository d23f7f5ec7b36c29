import type { ChannelChange, Finding } from '../../api/generated/types.ts';
import { count, number } from '../../base/text.ts';
import { placeOf } from '../../checks/findings.ts';
import type { Preview } from '../model.ts';
import { contentSections, otherFindings } from './content.ts';
import { fleetHint, fleetSummary, type ImpactGroup, namesText } from './impact.ts';
import { contentDiffs, contentSummary } from './markdown-content.ts';
import { cell, code, foldedDiffs, sizeOf, stressed } from './markdown-parts.ts';
import { objectDiffs } from './objects.ts';
import { plain, sentence } from './plain.ts';
import { PLAN_HEADING, type PlanRow, planRows } from './plan.ts';
import { dangerousFirst, errorsFirst, moveCells, NO_CHANGES, totalsOf } from './summary.ts';

/** GitHub takes 65,536 characters. The rest is for a CI job's own marker. */
const ROOM = 64_500;
/** For one report's headings, and its notes of what was cut. */
const HEADINGS = 1500;
/** Enough to say how many objects are not shown. */
const LEAST_FOR_DIFFS = 200;
const UNFOLDED_OBJECTS = 3;

function moveRow(move: ChannelChange): string {
  return `| ${moveCells(move).map(cell).join(' | ')} | ${stressed(move.type)} |`;
}

function groupRow(group: ImpactGroup): string {
  const names = namesText(group, undefined, cell);
  return `| ${number(group.size)} | ${stressed(group.outcome)} | ${cell(group.reason)} | ${names} |`;
}

function findingRow(finding: Finding): string {
  const place = finding.file ? ` in ${code(sentence(placeOf(finding)))}` : '';
  return `- ${stressed(finding.severity)} ${code(plain(finding.code))}${place}\\\n  ${code(sentence(finding.message))}`;
}

function stepRow({ verb, title, details }: PlanRow): string {
  return [`- ${stressed(verb)} ${code(title)}`, ...details.map((detail) => `  ${code(detail)}`)].join('\\\n');
}

/** The first rows of each list that fit together. What a short list does not need goes to the longer ones. */
function fitted(lists: string[][], space: number): string[][] {
  const kept = new Map<string[], string[]>();
  let room = space;
  for (const rows of lists.toSorted((a, b) => sizeOf(a) - sizeOf(b))) {
    let share = room / (lists.length - kept.size);
    const fitting = rows.filter((row) => {
      share -= row.length + 1;
      return share >= 0;
    });
    kept.set(rows, fitting);
    room -= sizeOf(fitting);
  }
  return lists.map((rows) => kept.get(rows) ?? []);
}

function list(head: string[], rows: string[], total: number, noun: string): string[] {
  const rest = total > rows.length ? `… and ${count(total - rows.length, `more ${noun}`)}.` : '';
  return [rows.length > 0 ? [...head, ...rows].join('\n') : '', rest];
}

function commentOn(preview: Preview, space: number): string {
  const { report, path, objects } = preview;
  const [fleet, plan, sections, others] = [
    fleetSummary(preview),
    planRows(report.plan),
    contentSections(preview),
    otherFindings(preview),
  ];
  const lists = [
    dangerousFirst(report.changes).map(moveRow),
    fleet?.groups.map(groupRow) ?? [],
    errorsFirst(others).map(findingRow),
    plan.rows.map(stepRow),
  ];
  const content = contentSummary(sections, space - Math.min(sizeOf(lists.flat()), space / 4));
  const [moves = [], groups = [], findings = [], steps = []] = fitted(lists, space - sizeOf(content));
  const room = space - sizeOf([...content, ...moves, ...groups, ...findings, ...steps]);
  const ofRepo = (most: number): string =>
    objects.length > 0
      ? foldedDiffs(
          count(objects.length, 'changed object'),
          objectDiffs(preview),
          objects.length,
          most,
          objects.length <= UNFOLDED_OBJECTS,
        )
      : '';
  const diffs = contentDiffs(sections, room - (sections.length > 0 ? ofRepo(room / 3).length : 0));
  const heading = `### Sluice preview${path && path !== '.' ? ` of ${code(plain(path, 80))}` : ''}`;
  return [
    heading,
    totalsOf(report).join(' · ') || NO_CHANGES,
    ...list(['| Module | Channel | Version | Move |', '|---|---|---|---|'], moves, report.changes.length, 'move'),
    fleet ? `**Fleet: ${fleet.headline}**` : fleetHint(preview),
    ...list(['| Count | Outcome | Why | Who |', '|--:|---|---|---|'], groups, fleet?.groups.length ?? 0, 'group'),
    content.join('\n').trim(),
    content.length > 0 && others.length > 0 && '#### Other findings',
    ...list([], findings, others.length, 'finding'),
    plan.total > 0 && `**${PLAN_HEADING}**`,
    ...list([], steps, plan.total, 'step'),
    ...diffs,
    ofRepo(Math.max(room - sizeOf(diffs), LEAST_FOR_DIFFS)),
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** A pull request comment. What is dangerous gets room first, then the summary, and the diffs get what is left. */
export function renderMarkdown(...previews: Preview[]): string {
  const room = ROOM - HEADINGS * previews.length;
  const shares = previews.map((preview) => (previews.length > 1 ? commentOn(preview, room).length : room));
  // What a short report does not need goes to the longer ones.
  let [left, waiting] = [room, previews.length];
  for (const [index, size] of [...shares.entries()].sort(([, a], [, b]) => a - b)) {
    shares[index] = Math.min(size + HEADINGS, left / waiting--);
    left -= shares[index];
  }
  return previews.map((preview, index) => commentOn(preview, shares[index] ?? 0)).join('\n\n');
}
