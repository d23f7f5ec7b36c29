import type { Kyma } from '../api/generated/types.ts';
import { RELEASE, ROLLOUT_POLICY, TEMPLATE } from '../api/kinds.ts';
import { idIn } from '../api/object.ts';
import { groupBy } from '../base/collections.ts';
import { count, listSome } from '../base/text.ts';
import { checkDependencyMoves } from '../checks/dependencies.ts';
import type { Usage } from '../checks/holds.ts';
import { assignerOf } from '../checks/moves.ts';
import { error, type Raised, raise, warning } from '../checks/raised.ts';
import { checkDeclaredFields } from '../checks/unknown-fields.ts';
import { checkUnlinked, formerPayloads } from '../checks/unlinked.ts';
import { assignmentsIn, type Declared, declaredAt, declaredOfKind } from '../config/declared.ts';
import { MISSING_PATH } from '../config/reader.ts';
import { MANDATORY, type Move } from '../release/channels.ts';
import { isOurs } from '../release/management.ts';
import { templateName } from '../release/template.ts';
import { isAffected } from './impact.ts';
import type { ChangedObject } from './model.ts';
import type { ModulePrediction } from './simulate.ts';

/** A change, and what is known of the fleet that it meets. */
export interface Comparison {
  base: Declared;
  head: Declared;
  moves: Move[];
  /** Only the objects that are valid on both sides. */
  objects: ChangedObject[];
  predictions: ModulePrediction[];
  /** Absent when no Kyma is known. */
  usage?: Usage;
}

function stillFollowing(amount: number | undefined): string {
  return amount === undefined ? '' : `: ${count(amount, 'Kyma')} still ${amount === 1 ? 'follows' : 'follow'} it`;
}

function removals({ base, head, moves, usage }: Comparison): Raised[] {
  const remaining = new Set(assignmentsIn(head).map(({ namespace, module }) => `${namespace} ${module}`));
  return moves
    .filter(({ type }) => type === 'removed')
    .flatMap((move) => {
      const { namespace, module, channel } = move;
      const release = declaredAt(head, RELEASE, module, namespace);
      const on = release ?? assignerOf(base, move)?.on;
      const isModuleGone = !release && !remaining.has(`${namespace} ${module}`);
      const followers =
        channel === MANDATORY ? undefined : usage?.followers(namespace, module, isModuleGone ? undefined : channel);
      const [code, what] = isModuleGone
        ? ['module-removed', `module ${module}`]
        : ['channel-removed', `channel ${channel} of ${module}`];
      const finding = warning(code, `${what} is removed${stillFollowing(followers)}`);
      return on ? [raise(on, release ? ['spec', 'channels'] : [], finding)] : [];
    });
}

function unlinkedPayloads({ base, head, objects }: Comparison): Raised[] {
  const created = objects.flatMap(({ before, after }) => (after && !before ? [after] : []));
  return checkUnlinked(created, head, formerPayloads(base, head));
}

function wantedTemplateId({ kyma, module, atHead }: ModulePrediction): string {
  const version = (atHead?.decision.action === 'hold' && atHead.decision.wanted) || '';
  return idIn(TEMPLATE, templateName(module, version), kyma.metadata.namespace);
}

function lifecycleManager({ head, predictions }: Comparison): Raised[] {
  const theirs = predictions.filter((prediction) => !isOurs(prediction.kyma) && isAffected(prediction));
  const gated = groupBy(
    theirs.filter(({ isGatedOut }) => isGatedOut),
    wantedTemplateId,
  );
  const uninstalls = Array.from(gated, ([id, group]): Raised => {
    const names = listSome(group.map(({ kyma }) => kyma.metadata.name).sort(), 3);
    const message = `lifecycle-manager will uninstall ${group[0]?.module} from ${count(group.length, 'Kyma')} that may not have this version: ${names}`;
    return raise(head.objects.get(id), ['metadata', 'labels'], error('gated-uninstall', message));
  });
  const policies = theirs.length > 0 ? declaredOfKind(head, ROLLOUT_POLICY) : [];
  const message = `this policy has no effect on the ${count(new Set(theirs.map(({ kyma }) => kyma)).size, 'Kyma')} that lifecycle-manager moves`;
  return [...uninstalls, ...policies.map((policy) => raise(policy, [], warning('policy-ignored', message)))];
}

/** A Kyma follows only releases in its own namespace, so a wrong `--namespace` would hide all impact. */
export function fleetElsewhere({ base, head }: Comparison, kymas: Kyma[]): Raised[] {
  const ours = new Set([base, head].flatMap(assignmentsIn).map(({ namespace }) => namespace));
  const theirs = new Set(kymas.map(({ metadata }) => metadata.namespace ?? ''));
  if (ours.size === 0 || theirs.size === 0 || [...theirs].some((namespace) => ours.has(namespace))) return [];
  const message = `the fleet's Kymas are in ${listSome([...theirs].sort())}, but the releases are in ${listSome([...ours].sort())}, so none follows them: check --namespace`;
  return [{ finding: warning('fleet-elsewhere', message) }];
}

export const BASE_INVALID = 'base-invalid';

function invalidBase({ base }: Comparison): Raised[] {
  const errors = base.errors.filter(({ code }) => code !== MISSING_PATH).length;
  const message = `the base has ${count(errors, 'error')}: what cannot be read there is not compared, so changes and deletes may be missing`;
  return errors > 0 ? [{ finding: warning(BASE_INVALID, message) }] : [];
}

function deadlocks({ base, head }: Comparison): Raised[] {
  return checkDependencyMoves(base, head);
}

function unknownFields({ objects }: Comparison): Raised[] {
  return checkDeclaredFields(objects.flatMap(({ after }) => after ?? []));
}

/** The findings that need the whole base, or the fleet. */
export function reviewerFindings(situation: Comparison): Raised[] {
  const checks = [removals, unlinkedPayloads, lifecycleManager, invalidBase, deadlocks, unknownFields];
  return checks.flatMap((check) => check(situation));
}
