import type { Finding } from '../../api/generated/types.ts';
import { describe, refOf } from '../../api/object.ts';
import type { FieldPath } from '../../base/fields.ts';
import { count, listSome } from '../../base/text.ts';
import { info, type Raised, raise, warning } from '../../checks/raised.ts';
import { deprecationsOf } from '../../olm/resolve.ts';
import { type ExtensionPrediction, packageOf } from './simulate.ts';
import type { Obstacle, UpgradePlanner } from './upgrade-path.ts';

const REQUEST: FieldPath = ['spec', 'source', 'package'];

/** A bundle that cannot be rendered is an error only where the change is surely its cause. */
function obstacleFinding(
  { code, message }: Obstacle,
  { extension, atBase }: ExtensionPrediction,
  isSure: boolean,
): Finding {
  const subject = describe(refOf(extension));
  if (code === 'unresolvable')
    return warning(code, `${subject} cannot be resolved against the repo's catalogs: ${message}`);
  if (code.startsWith('crd-')) {
    const fix = `To let ${subject} go on, annotate it sluice.dev/allow: "${code}"`;
    return warning(code, `${message}. ${fix}`);
  }
  const isNew = !atBase?.obstacles.some((obstacle) => obstacle.code === code);
  return { severity: isSure && isNew ? 'error' : 'warning', code, message: `${subject}: ${message}` };
}

function deprecations({ extension, installed, atHead }: ExtensionPrediction, head: UpgradePlanner): Finding[] {
  const [request, result] = [extension.spec.source.package, atHead?.steps.at(-1) ?? installed];
  const messages = deprecationsOf(request, result, head.offersFor(extension));
  const found = [
    [`package ${request.name}`, messages.package],
    [`channel ${request.channel} of ${request.name}`, messages.channel],
    [`bundle ${result?.name}`, messages.bundle],
  ];
  return found.flatMap(([what, why]) => (why ? [warning('deprecated', `${what} is deprecated: ${why}`)] : []));
}

/** Findings on a declared Extension. `isSure`: no unknown catalog or version could change its upgrade path. */
export function predictionFindings(prediction: ExtensionPrediction, head: UpgradePlanner, isSure: boolean): Raised[] {
  const { declared, atHead, isElsewhere } = prediction;
  if (!declared || !atHead || isElsewhere) return [];
  // A bad range has its own error.
  const obstacles = atHead.obstacles.filter(({ reason }) => reason !== 'InvalidRange');
  return [
    ...[...obstacles, ...(atHead.risks ?? [])].map((obstacle) => obstacleFinding(obstacle, prediction, isSure)),
    ...(atHead.warnings ?? []).map((message) => warning('unknown-field', message)),
    ...deprecations(prediction, head),
  ].map((finding) => raise(declared, finding.code === 'bad-parameters' ? ['spec', 'parameters'] : REQUEST, finding));
}

function packagesOf(predictions: ExtensionPrediction[]): string {
  return `${count(predictions.length, 'Extension')} (${listSome([...new Set(predictions.map(({ extension }) => packageOf(extension)))].sort())})`;
}

/** Notes on what the preview could not check. `unread` names Catalogs. */
export function notesOnUnchecked(predictions: ExtensionPrediction[], unread: string[]): Raised[] {
  const elsewhere = predictions.filter(({ isElsewhere, atHead }) => isElsewhere && atHead);
  const inImages = predictions.filter(({ atHead }) => atHead?.isUnchecked);
  const messages = [
    unread.length > 0 &&
      `only catalogs that are valid and in the repo are read, so what ${listSome(unread.map((name) => `Catalog ${name}`))} may offer is left out`,
    elsewhere.length > 0 &&
      `no catalog of the repo has the package of ${packagesOf(elsewhere)}, so the result is unknown`,
    inImages.length > 0 &&
      `no image is pulled, so the content, parameters and CRD changes of ${packagesOf(inImages)} are not all checked`,
  ];
  return messages.flatMap((message) => (message ? [{ finding: info('not-checked', message) } as const] : []));
}
