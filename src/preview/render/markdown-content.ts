import { groupBy } from '../../base/collections.ts';
import { count } from '../../base/text.ts';
import { type ContentSection, type Danger, groupsLeftOut } from './content.ts';
import { namesText } from './impact.ts';
import { code, foldedDiffs, sizeOf, stressed } from './markdown-parts.ts';
import { html } from './markup.ts';
import { plain, SHOWN } from './plain.ts';

function label({ word, finding }: Danger): string {
  return `${stressed(word)}${finding ? ` ${code(plain(finding.code))}` : ''}`;
}

function inFull(dangers: Danger[]): string[] {
  return dangers.map((danger) => `- ${label(danger)} ${code(danger.text)}`);
}

function byName(dangers: Danger[]): string[] {
  return Array.from(
    groupBy(dangers, label),
    ([start, own]) => `- ${start} ${code([...new Set(own.map(({ subject }) => subject))].join(', '))}`,
  );
}

function byCount(dangers: Danger[]): string[] {
  return Array.from(groupBy(dangers, label), ([start, own]) => `- ${start} on ${count(own.length, 'object')}`);
}

function summaryOf(section: ContentSection, rows: (dangers: Danger[]) => string[], mostImages: number): string[] {
  const { title, audience, refusal, images, dangers } = section;
  const rest = images.length - mostImages;
  const items = [
    ...(refusal ? [`- **broken** ${code(refusal)}`] : []),
    ...images.slice(0, mostImages).map((text) => `- image ${code(text)}`),
    ...(rest > 0 ? [`- ${count(rest, mostImages > 0 ? 'more image' : 'image')}`] : []),
    ...rows(dangers),
  ];
  return items.length > 0 ? [`#### ${code(title)}${audience && ` on ${audience}`}`, '', ...items, ''] : [];
}

const TOO_MANY =
  '**There are too many dangers for a comment. Read them all in the text, HTML or JSON report before you merge.**';

/** Each move's images and dangers. To fit, the images are cut, then each danger is only named, and last only counted. */
export function contentSummary(sections: ContentSection[], room: number): string[] {
  const all = (rows: (dangers: Danger[]) => string[], mostImages: number): string[] =>
    sections.flatMap((section) => summaryOf(section, rows, mostImages));
  const choices = [
    () => all(inFull, Number.POSITIVE_INFINITY),
    () => all(inFull, 3),
    () => all(byName, 3),
    () => all(byName, 0),
    () => [TOO_MANY, '', ...all(byCount, 0)],
  ];
  for (const choice of choices) {
    const lines = choice();
    if (sizeOf(lines) <= room) return lines;
  }
  return [TOO_MANY, '', ...byCount(sections.flatMap(({ dangers }) => dangers))];
}

const UNFOLDED_OBJECTS = 5;
const NOTE_ROOM = 120;

/** The diffs of each group of runtimes. Each gets an equal share of what the earlier ones have left. */
export function contentDiffs(sections: ContentSection[], space: number): string[] {
  const groups = sections.flatMap((section) =>
    section.groups.slice(0, SHOWN.contentGroups).map((group) => ({ section, group })),
  );
  const blocks: string[] = [];
  let room = space - NOTE_ROOM;
  for (const [index, { section, group }] of groups.entries()) {
    const names =
      section.groups.length > 1 && group.audience && html` on ${group.audience}: <code>${namesText(group)}</code>`;
    const summary = html`<code>${section.title}</code>: ${group.tally}${names}`.source;
    const isOpen = groups.length === 1 && group.size <= UNFOLDED_OBJECTS;
    const block = foldedDiffs(
      summary,
      group.diffs(),
      group.size,
      Math.min(room, Math.max(room / (groups.length - index), 1000)),
      isOpen,
    );
    if (block) blocks.push(block);
    room -= block.length + 2;
  }
  const rest = sections.reduce((sum, section) => sum + section.groups.length, 0) - blocks.length;
  return [...blocks, groupsLeftOut(rest) ?? []].flat();
}
