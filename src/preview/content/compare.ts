import { crdsIn } from '../../api/builtin.ts';
import { describe, idOf } from '../../api/object.ts';
import { groupBy } from '../../base/collections.ts';
import { differingPaths } from '../../base/differences.ts';
import { valueAt } from '../../base/fields.ts';
import { canonicalJson, hashOf } from '../../base/hash.ts';
import { count, listSome, sortedBy } from '../../base/text.ts';
import { isError, lowered } from '../../checks/findings.ts';
import { info, type Raised, raise, warning } from '../../checks/raised.ts';
import { type UnsafeChange, undecidedCrdChanges, unsafeCrdChanges } from '../../crd/gate.ts';
import { allowedCodes } from '../../marks/allow.ts';
import { isOurs } from '../../release/management.ts';
import { direction } from '../../release/version.ts';
import type { ChangedContent, ContentChange, Risk } from '../model.ts';
import type { ModulePrediction } from '../simulate.ts';
import { hazardsOf } from './hazards.ts';
import { imageChanges } from './images.ts';
import type { Content, ContentPair, Contents } from './model.ts';
import type { ContentMove } from './moves.ts';
import { objectChanges } from './objects.ts';
import { contentField, deployedOf } from './variants.ts';

/** The CRD changes over which the agent refuses an upgrade: on every runtime, or only where a stored object would fail. */
function crdRisks({ kind, from, to, before, after, on }: ContentPair): { risks: Risk[]; refusal?: string } {
  if (kind !== 'Kyma' || !on || !from || !to || from === to || direction(from, to) !== 'upgrade') return { risks: [] };
  const upgrade = {
    before: crdsIn(before?.objects ?? []),
    after: crdsIn(after?.objects ?? []),
    allowed: allowedCodes(on.object),
    deletesDropped: false,
  };
  const risksOf = (changes: UnsafeChange[], who: string): Risk[] =>
    changes.map(({ name, code, message }) => {
      const { finding } = raise(
        on,
        [],
        warning(code, `${who} will refuse ${to} until this template allows it: ${name} ${message}`),
      );
      return { finding, text: finding.message, subject: name };
    });
  const unsafe = unsafeCrdChanges(upgrade);
  return {
    risks: [
      ...risksOf(unsafe, `runtimes on ${from}`),
      ...risksOf(undecidedCrdChanges(upgrade), `a runtime on ${from} where a stored object would fail`),
    ],
    refusal: unsafe[0] && `it changes CRD ${listSome([...new Set(unsafe.map(({ name }) => name))], 3)} unsafely`,
  };
}

function changeOf(pair: ContentPair, { secrets }: Contents): ContentChange {
  const { kind, module, from, to, names, on, field } = pair;
  const [changes, crds] = [objectChanges(pair), crdRisks(pair)];
  const what = to ? `${module} ${to}` : `the uninstall of ${module}`;
  const hazards = hazardsOf(changes, pair).filter(({ code }) => !crds.refusal || code !== 'rollback-unsafe');
  const risks = hazards.map(({ severity, code, ref, text }): Risk => {
    const finding = lowered(raise(on, field, { severity, code, message: `${what}: ${describe(ref)} ${text}` }));
    return { finding, text: `${describe(ref)} ${text}`, id: idOf(ref), subject: describe(ref) };
  });
  const objects = sortedBy(changes.objects, ({ change }) => `${change.kind} ${change.namespace ?? ''} ${change.name}`);
  const refusal = pair.refusal ?? (crds.refusal && `${what} is refused: ${crds.refusal}`);
  const entry = {
    ...{ module, from, to, refusal },
    ...(kind === 'Kyma' ? { kymas: refusal ? [] : names } : { kymas: [], extensions: names }),
    images: imageChanges(objects, secrets),
    objects: objects.map(({ change }) => change),
    left: changes.left.length > 0 ? changes.left.map(({ object: _, ...rest }) => rest) : undefined,
  };
  return { entry, objects, risks: [...risks, ...crds.risks] };
}

/** Only what differs, so that runtimes with different values still share a change that is the same for them. */
function differenceOf({ change, before, after }: ChangedContent): unknown {
  if (!before || !after) return [change, after];
  return [change, differingPaths(before, after).map((path) => [path, valueAt(before, path), valueAt(after, path)])];
}

function grouped(changes: ContentChange[]): ContentChange[] {
  const byVersions = groupBy(changes, ({ entry: { module, from, to, extensions } }) =>
    canonicalJson([module, from, to, !extensions]),
  );
  const sameOf = (all: ContentChange[]): ContentChange[][] => {
    const keyOf = ({ entry, objects, risks }: ContentChange): string =>
      hashOf([entry.refusal, entry.left, objects.map(differenceOf), risks]);
    return all.length === 1 ? [all] : [...groupBy(all, keyOf).values()];
  };
  return sortedBy(byVersions, ([key]) => key).flatMap(([, all]) => {
    const merged = sameOf(all).map((same) => {
      const first = same[0] as ContentChange;
      const extensions = first.entry.extensions && same.flatMap(({ entry }) => entry.extensions ?? []).sort();
      return {
        ...first,
        entry: { ...first.entry, kymas: same.flatMap(({ entry }) => entry.kymas).sort(), extensions },
      };
    });
    return merged.sort((a, b) => b.entry.kymas.length - a.entry.kymas.length);
  });
}

function sideOf(version: string | undefined, variant: ContentMove['after'], contents: Contents): Content | undefined {
  if (!version) return undefined;
  return variant
    ? contents.of(variant)
    : { unread: `the repo has no template of ${version} that can be rendered for it` };
}

function pairOf(move: ContentMove, before: Content | undefined, after: Content | undefined): ContentPair | undefined {
  const { module, from, to, predictions, isRoutine } = move;
  if ((before && !('objects' in before)) || (after && !('objects' in after))) return undefined;
  const on = (move.after ?? move.before)?.template;
  return {
    ...{ kind: 'Kyma', module, from, to, isRoutine, on, field: on ? contentField(on) : [] },
    names: predictions.map(({ kyma }) => kyma.metadata.name),
    before: before && move.before && deployedOf(move.before, before.objects),
    after: after && move.after && deployedOf(move.after, after.objects),
    refusal: predictions[0]?.refusal,
  };
}

interface Gap {
  move: ContentMove;
  why: string;
  isUnexpected?: boolean;
}

function gapOf(move: ContentMove, before: Content | undefined, after: Content | undefined): Gap[] {
  // A version that will fail has an error of its own.
  if (after && 'failure' in after) return [];
  if (after && 'unread' in after)
    return after.unread ? [{ move, why: after.unread, isUnexpected: after.isUnexpected }] : [];
  if (before && 'failure' in before) return [{ move, why: before.failure, isUnexpected: true }];
  return before && 'unread' in before && before.unread
    ? [{ move, why: before.unread, isUnexpected: before.isUnexpected }]
    : [];
}

function notesOn(gaps: Gap[]): Raised[] {
  return Array.from(
    groupBy(gaps, ({ move, why }) => [move.namespace, move.module, move.from, move.to, why].join('\n')).values(),
    (group) => {
      const { move, why, isUnexpected } = group[0] as Gap;
      const [on, kymas] = [
        (move.after ?? move.before)?.template,
        group.reduce((sum, gap) => sum + gap.move.predictions.length, 0),
      ];
      const what = `${move.module} ${move.from ?? 'none'} → ${move.to ?? 'none'}${kymas > 0 ? ` on ${count(kymas, 'Kyma')}` : ''}`;
      return raise(
        on,
        on ? contentField(on) : [],
        (isUnexpected ? warning : info)('not-checked', `the content of ${what} was not compared: ${why}`),
      );
    },
  );
}

export interface ComparedContent {
  changes: ContentChange[];
  findings: Raised[];
  /** Why each of these runtimes will not get through its move. */
  refusals: Map<ModulePrediction, string>;
}

/** Compares what each runtime has with what it will get. */
export function compareContent(moves: ContentMove[], contents: Contents, ofExtensions: ContentPair[]): ComparedContent {
  const [refusals, gaps] = [new Map<ModulePrediction, string>(), [] as Gap[]];
  const ofModules = moves.flatMap((move) => {
    const [before, after] = [sideOf(move.from, move.before, contents), sideOf(move.to, move.after, contents)];
    const pair = pairOf(move, before, after);
    const change = pair && changeOf(pair, contents);
    const failure = after && 'failure' in after ? after.failure : undefined;
    const refusal =
      failure ?? change?.entry.refusal ?? change?.risks.find(({ finding }) => isError(finding))?.finding.message;
    for (const prediction of move.predictions)
      if (refusal && isOurs(prediction.kyma)) refusals.set(prediction, refusal);
    gaps.push(...gapOf(move, before, after));
    return change ?? [];
  });
  const isNews = ({ entry, risks }: ContentChange): boolean =>
    entry.from !== entry.to || entry.objects.length + risks.length > 0 || entry.left !== undefined;
  const changes = grouped([...ofModules, ...ofExtensions.map((pair) => changeOf(pair, contents))].filter(isNews));
  const findings = changes.flatMap(({ risks }) => risks.map(({ finding }) => ({ finding })));
  return { changes, findings: [...findings, ...notesOn(gaps)], refusals };
}
