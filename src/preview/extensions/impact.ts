import type { Impact } from '../../api/generated/types.ts';
import { EXTENSION } from '../../api/kinds.ts';
import { compareVersions, isVersion } from '../../olm/ranges/order.ts';
import type { Effect, Holding } from '../impact.ts';
import { type ExtensionPrediction, type Prospects, packageOf } from './simulate.ts';

export function directionOf(from: string, to: string): 'upgrade' | 'downgrade' {
  return isVersion(from) && compareVersions(to, from) < 0 ? 'downgrade' : 'upgrade';
}

/** A failure's message lists the versions on offer, so it changes while the failure stays the same. */
function resultOf(prospects: Prospects | undefined): string {
  if (!prospects) return '';
  const { steps, obstacles, isPaused } = prospects;
  const reasons = obstacles.map(({ code, reason }) => reason ?? code);
  return JSON.stringify([steps.map(({ name, version }) => [name, version]), reasons, isPaused && steps.length > 0]);
}

function upgradeEffect(
  module: string,
  from: string | undefined,
  { steps, obstacles: [obstacle], isPaused }: Prospects,
): Effect | undefined {
  const to = steps.at(-1)?.version;
  if (!to) {
    if (!obstacle) return undefined;
    return from
      ? { outcome: 'held', from, reason: `${module} stays on ${from}: ${obstacle.message}` }
      : { outcome: 'broken', reason: obstacle.message };
  }
  const path = `${module} ${[from, ...steps.map(({ version }) => version)].filter(Boolean).join(' → ')}`;
  if (isPaused) return { outcome: 'waiting', from, to, reason: `${path} waits while the Extension is paused` };
  const reason = `${path}${from ? '' : ' is installed'}${obstacle ? `, and no further: ${obstacle.message}` : ''}`;
  return { outcome: from ? directionOf(from, to) : 'install', from, to, reason };
}

export function effectOf({
  extension,
  installed,
  atBase,
  atHead,
  isElsewhere,
}: ExtensionPrediction): Effect | undefined {
  const [module, from] = [packageOf(extension), installed?.version];
  if (atHead)
    return isElsewhere || resultOf(atBase) === resultOf(atHead) ? undefined : upgradeEffect(module, from, atHead);
  if (!from && !isElsewhere) return undefined;
  return { outcome: 'uninstall', from, reason: `${[module, from].filter(Boolean).join(' ')} is uninstalled` };
}

/** Each Extension whose result at the head differs from its result at the base. */
export function extensionImpact(predictions: ExtensionPrediction[]): Impact[] {
  return predictions.flatMap((prediction) => {
    const { namespace, name } = prediction.extension.metadata;
    const effect = effectOf(prediction);
    const module = packageOf(prediction.extension);
    return effect ? [{ kind: EXTENSION.kind, namespace, name, module, ...effect }] : [];
  });
}

export function extensionHoldings(predictions: ExtensionPrediction[]): Holding[] {
  return predictions.map((prediction) => {
    const [before, effect] = [prediction.installed?.version, effectOf(prediction)];
    const after = effect?.outcome === 'uninstall' ? undefined : (effect?.to ?? before);
    return { module: packageOf(prediction.extension), before, after };
  });
}
