import type { Finding, ImageChange } from '../../api/generated/types.ts';
import { describe, idOf } from '../../api/object.ts';
import { groupBy, occurrences } from '../../base/collections.ts';
import { canonicalJson } from '../../base/hash.ts';
import { count, number } from '../../base/text.ts';
import { RANK } from '../../checks/findings.ts';
import type { ChangedContent, ContentChange, Preview } from '../model.ts';
import { fieldLines, type ObjectDiff } from './objects.ts';
import { plain, SHOWN, sentence } from './plain.ts';

/** Something that no format may cut. */
export interface Danger {
  /** A severity, `delete` or `replace`. */
  word: string;
  /** Absent for a delete or a replacement. */
  finding?: Finding;
  /** The object that it is about. */
  subject: string;
  text: string;
}

/** The runtimes whose change is the same. */
export interface ContentGroup {
  /** Such as `2 Kymas`. Empty for a move that no known runtime makes. */
  audience: string;
  names: string[];
  /** Such as `1 create, 2 updates`. */
  tally: string;
  size: number;
  diffs(): Generator<ObjectDiff>;
}

/** One move between two versions of a module, in `plain` text. */
export interface ContentSection extends Pick<ContentGroup, 'audience' | 'names'> {
  title: string;
  refusal?: string;
  images: string[];
  dangers: Danger[];
  groups: ContentGroup[];
}

export const CONTENT_HEADING = 'What runtimes will get';

function namesIn({ entry }: ContentChange): string[] {
  return entry.extensions ?? entry.kymas;
}

function audienceOf(changes: ContentChange[]): Pick<ContentGroup, 'audience' | 'names'> {
  const names = changes.flatMap(namesIn).sort();
  const audience = names.length > 0 ? count(names.length, changes[0]?.entry.extensions ? 'Extension' : 'Kyma') : '';
  return { audience, names: names.map((name) => plain(name)) };
}

function imageText({ from, to }: ImageChange): string {
  return `${plain(from ?? 'none')} → ${plain(to ?? 'none')}`;
}

/** Of an uninstall's deletes only a CRD's is news. */
function dangersOf({ entry, objects, risks }: ContentChange): Danger[] {
  const drastic = objects.filter(
    ({ change: { action, kind }, isReplaced }) =>
      isReplaced || (action === 'delete' && (entry.to || kind === 'CustomResourceDefinition')),
  );
  return [
    ...risks.map(({ finding, subject, text }) => ({
      word: finding.severity,
      finding,
      subject: plain(subject),
      text: sentence(text),
    })),
    ...drastic.map(({ change, isReplaced }) => {
      const subject = plain(describe(change));
      return {
        word: isReplaced ? 'replace' : 'delete',
        subject,
        text: [subject, change.note && plain(change.note)].filter(Boolean).join(', '),
      };
    }),
  ];
}

function* diffsOf({ entry, objects, risks }: ContentChange, secrets: Preview['secrets']): Generator<ObjectDiff> {
  const risky = new Set(risks.map(({ id }) => id));
  const rank = ({ change }: ChangedContent): number =>
    risky.has(idOf(change)) ? 0 : 1 + ['delete', 'update', 'create'].indexOf(change.action);
  for (const { change, before, after } of objects.toSorted((a, b) => rank(a) - rank(b)).slice(0, SHOWN.objects)) {
    const isRisky = risky.has(idOf(change));
    // An install creates everything, and a delete has nothing more to show.
    const lines = after && (isRisky || entry.from) ? fieldLines(before, after, { secrets, isWhole: isRisky }) : [];
    yield { action: change.action, title: plain(describe(change)), file: plain(change.note ?? ''), lines };
  }
  for (const left of (entry.left ?? []).slice(0, SHOWN.objects))
    yield { action: 'leave', title: plain(describe(left)), file: plain(left.note), lines: [] };
}

function groupOf(change: ContentChange, secrets: Preview['secrets']): ContentGroup {
  const { objects, left = [] } = change.entry;
  const actions = occurrences(objects.map(({ action }) => action).sort()).map(([action, amount]) =>
    count(amount, action),
  );
  const tally =
    [...actions, ...(left.length > 0 ? [`${number(left.length)} left in place`] : [])].join(', ') ||
    'no object changes';
  return { ...audienceOf([change]), tally, size: objects.length + left.length, diffs: () => diffsOf(change, secrets) };
}

function titleOf({ entry: { module, from, to } }: ContentChange): string {
  if (from && to) return plain(from === to ? `${module} ${to} is applied again` : `${module} ${from} → ${to}`);
  return plain(to ? `${module} ${to} is installed` : `${module} ${from} is uninstalled`);
}

/** Images and dangers are told once for each move, however many sets of values share them. */
export function contentSections({ content, secrets }: Preview): ContentSection[] {
  const moves = groupBy(content, ({ entry: { module, from, to, extensions } }) =>
    canonicalJson([module, from, to, !extensions]),
  );
  return Array.from(moves.values(), (changes) => {
    const dangers = new Map(changes.flatMap(dangersOf).map((danger) => [canonicalJson(danger), danger]));
    const rank = ({ finding }: Danger): number => (finding ? RANK[finding.severity] : RANK.info);
    const refusal = changes.find(({ entry }) => entry.refusal)?.entry.refusal;
    return {
      title: titleOf(changes[0] as ContentChange),
      ...audienceOf(changes),
      refusal: refusal && sentence(refusal),
      images: [...new Set(changes.flatMap(({ entry }) => entry.images.map(imageText)))],
      dangers: [...dangers.values()].sort((a, b) => rank(a) - rank(b)),
      groups: changes.map((change) => groupOf(change, secrets)),
    };
  });
}

/** The findings that no section shows. */
export function otherFindings({ report, content }: Preview): Finding[] {
  const shown = new Set(content.flatMap(({ risks }) => risks.map(({ finding }) => canonicalJson(finding))));
  return report.findings.filter((finding) => !shown.has(canonicalJson(finding)));
}

export function groupsLeftOut(rest: number): string | undefined {
  return rest > 0 ? `… and ${count(rest, 'more group')} of runtimes. The JSON output lists their objects.` : undefined;
}
