import { isKind } from '../../api/builtin.ts';
import type { Kyma, ModuleTemplate } from '../../api/generated/types.ts';
import { RELEASE, TEMPLATE } from '../../api/kinds.ts';
import type { KubeObject } from '../../api/object.ts';
import { lazy, remember } from '../../base/collections.ts';
import { isSameContent, templateContent } from '../../checks/content.ts';
import {
  assignmentsIn,
  type Declared,
  type DeclaredObject,
  declaredAt,
  declaredOfKind,
} from '../../config/declared.ts';
import { type Move, offersInForce } from '../../release/channels.ts';
import { whyLabelsLack } from '../../release/chart.ts';
import type { ContentSettings } from '../../release/source.ts';
import { identityOf, templateName } from '../../release/template.ts';
import { isAffected } from '../impact.ts';
import type { ChangedObject } from '../model.ts';
import type { ModulePrediction } from '../simulate.ts';
import type { Comparison } from '../warnings.ts';
import type { Variant } from './model.ts';
import { sampleKymas, Variants, type VariantUse } from './variants.ts';

type Template = DeclaredObject<ModuleTemplate>;

/** The runtimes that go from one variant of a module to another. A version whose template is unknown has no variant. */
export interface ContentMove {
  namespace?: string;
  module: string;
  from?: string;
  to?: string;
  before?: Variant;
  after?: Variant;
  /** None for a channel's move that no known Kyma makes. */
  predictions: ModulePrediction[];
  isRoutine?: boolean;
}

interface Revisions {
  base: Variants;
  head: Variants;
}

function templateOf(
  { declared }: Variants,
  namespace: string | undefined,
  name: string,
  version: string,
): Template | undefined {
  const template = declaredAt(declared, TEMPLATE, name, namespace);
  return template && (identityOf(template.object).version ?? version) === version ? template : undefined;
}

/** A runtime that lags may run a version that only the head has. */
function installedVariant(
  { earlier, module, has, template: named }: ModulePrediction,
  { base, head }: Revisions,
): Variant | undefined {
  const version = has?.installed;
  if (!earlier || !version) return undefined;
  for (const revision of [base, head])
    for (const name of [named ?? '', templateName(module, version)]) {
      const template =
        (name === templateName(module, version) || has.version === version) &&
        templateOf(revision, earlier.metadata.namespace, name, version);
      if (template) return revision.of(earlier, template, { module, version });
    }
  return undefined;
}

function moveOf(prediction: ModulePrediction, revisions: Revisions): Omit<ContentMove, 'predictions'> | undefined {
  const { kyma, earlier, module, has, atHead, isGatedOut } = prediction;
  const [{ namespace }, decision, from] = [kyma.metadata, atHead?.decision, has?.installed];
  // An edit of the Kyma can change what it gets of a version that stays, as when it stops ignoring the default resource.
  const isEdited = earlier !== kyma && decision?.action === 'set' && decision.version === from;
  if ((!isAffected(prediction) && !isEdited) || atHead?.stoppedBy) return undefined;
  const before = installedVariant(prediction, revisions);
  if (isGatedOut || decision?.action === 'uninstall') return from ? { namespace, module, from, before } : undefined;
  const template =
    decision?.action === 'set' &&
    declaredAt(revisions.head.declared, TEMPLATE, decision.template.metadata.name, namespace);
  if (!template) return undefined;
  const after = revisions.head.of(kyma, template, decision);
  const isSame = from === decision.version && (!before || before.key === after.key);
  return isSame && !prediction.isReapplied
    ? undefined
    : { namespace, module, from, to: decision.version, before, after };
}

function offeredIn(declared: Declared): (move: Move) => Template | undefined {
  const all = <T extends KubeObject>(list: DeclaredObject<T>[]): T[] => list.map(({ object }) => object);
  const offers = lazy(() => {
    const found = offersInForce(all(declaredOfKind(declared, RELEASE)), all(declaredOfKind(declared, TEMPLATE)));
    return new Map(
      found.map(({ namespace, module, channel, template }) => [`${namespace} ${module} ${channel}`, template]),
    );
  });
  return ({ namespace, module, channel }) =>
    declaredAt(declared, TEMPLATE, offers().get(`${namespace} ${module} ${channel}`) ?? '', namespace);
}

function kymasOf({ predictions }: Comparison): Kyma[] {
  return [...new Set(predictions.map(({ kyma }) => kyma))];
}

/** The channels that keep their version, though its template is edited. */
function editsOf({ head, objects }: Comparison, was: (move: Move) => Template | undefined, is: typeof was): Move[] {
  const isEdit = ({ before, after }: ChangedObject): boolean =>
    Boolean(before && after && isKind(after.object, TEMPLATE));
  return (objects.some(isEdit) ? assignmentsIn(head) : []).flatMap(({ version, ...channel }) => {
    const move: Move = { ...channel, type: 'upgrade', from: version, to: version };
    const [earlier, template] = [was(move), is(move)];
    const isSameVersion = earlier && (identityOf(earlier.object).version ?? version) === version;
    return isSameVersion &&
      template &&
      !isSameContent(templateContent(earlier.object), templateContent(template.object))
      ? [move]
      : [];
  });
}

/** Every distinct move that a change makes, of a known runtime or else of a channel. */
export function contentMoves(situation: Comparison, settings: ContentSettings): ContentMove[] {
  const { base, head, moves, predictions } = situation;
  const revisions = { base: new Variants(base, settings), head: new Variants(head, settings) };
  const found = new Map<string, ContentMove>();
  for (const prediction of predictions) {
    const move = moveOf(prediction, revisions);
    const key = move && [move.namespace, move.module, move.from, move.to, move.before?.key, move.after?.key].join('\n');
    if (key) remember(found, key, () => ({ ...move, predictions: [] })).predictions.push(prediction);
  }
  const versionsOf = ({ namespace, module, from, to }: Omit<ContentMove, 'predictions'>): string =>
    [namespace, module, from, to].join(' ');
  const made = new Set(Array.from(found.values(), versionsOf));
  const [was, is] = [offeredIn(base), offeredIn(head)];
  const ofChannels = [...moves, ...editsOf(situation, was, is)].flatMap((move): ContentMove[] => {
    const [{ namespace, module, from, to }, earlier, template] = [move, was(move), is(move)];
    if (!template || made.has(versionsOf(move))) return [];
    made.add(versionsOf(move));
    const pairs = sampleKymas(template).map((kyma) => ({
      before: earlier && !whyLabelsLack(kyma.metadata, earlier.object) ? revisions.base.of(kyma, earlier) : undefined,
      after: revisions.head.of(kyma, template),
    }));
    const distinct = new Map(pairs.map((pair) => [`${pair.before?.key} ${pair.after.key}`, pair]));
    return Array.from(distinct.values(), (pair) => ({ namespace, module, from, to, ...pair, predictions: [] }));
  });
  const isNews = ({ namespace, module, to, after }: ContentMove): boolean => {
    const own = moves.filter((move) => move.namespace === namespace && move.module === module && move.to === to);
    // Where a channel moves up to the version, its own entry shows what is new in it.
    return own.length > 0 ? own.some(({ from }) => !from) : !base.objects.has(after?.template.id ?? '');
  };
  return [...found.values(), ...ofChannels].map((move) => ({ ...move, isRoutine: !move.from && !isNews(move) }));
}

/** What a change hands out, and a sample of each new or edited template that it does not. */
export function variantsToCheck(situation: Comparison, moves: ContentMove[], settings: ContentSettings): VariantUse[] {
  const uses = new Map<Variant, VariantUse>();
  for (const { after: variant, predictions, isRoutine } of moves) {
    const use = variant && remember(uses, variant, () => ({ variant, kymas: [], isRoutine: true }));
    if (use)
      Object.assign(use, {
        kymas: use.kymas.concat(predictions.map(({ kyma }) => kyma)),
        isRoutine: use.isRoutine && isRoutine,
      });
  }
  const [used, variants] = [
    new Set(Array.from(uses.keys(), ({ template }) => template.id)),
    new Variants(situation.head, settings),
  ];
  const kymas = lazy(() => kymasOf(situation));
  const samples = situation.objects.flatMap(({ after }) => {
    const isUnused = after && isKind(after.object, TEMPLATE) && !used.has(after.id);
    return (isUnused && variants.sample(after as Template, kymas())) || [];
  });
  return [...uses.values(), ...samples.map((variant) => ({ variant, kymas: [], isNew: true }))];
}
