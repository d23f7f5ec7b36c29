import { remember } from '../api/collections.ts';
import type { Impact } from '../api/generated/types.ts';
import { compareText, sortedBy } from '../api/text.ts';
import type { Declared } from '../config/declared.ts';
import type { Decision } from '../release/resolve.ts';
import { direction } from '../release/version.ts';
import type { VersionCount } from './model.ts';
import { type Move, type Timing, timingsOf } from './pacing.ts';
import type { Fate } from './simulate.ts';

export type Effect = Pick<Impact, 'outcome' | 'from' | 'to' | 'reason'>;

function resultOf(decision: Decision | undefined): string {
  if (decision?.action === 'set') return decision.version;
  return decision?.action === 'hold' ? decision.message : (decision?.action ?? '');
}

export function isAffected({ atBase, atHead }: Fate): boolean {
  return resultOf(atBase) !== resultOf(atHead);
}

function isMove(fate: Fate): fate is Move {
  return fate.atHead?.action === 'set' && fate.installed !== undefined && fate.installed !== fate.atHead.version;
}

function effectOf(
  { module, installed: from, atHead, isGatedOut }: Fate,
  { waitsFor, waves }: Timing = {},
): Effect | undefined {
  switch (atHead?.action) {
    case 'set': {
      const to = atHead.version;
      if (!from) return { outcome: 'install', to, reason: `${module} ${to} is installed` };
      if (from === to) return undefined;
      if (waitsFor) return { outcome: 'waiting', from, to, reason: waitsFor };
      return {
        outcome: direction(from, to),
        from,
        to,
        reason: [`${module} ${from} → ${to}`, waves].filter(Boolean).join(', '),
      };
    }
    case 'hold':
      if (isGatedOut)
        return { outcome: 'uninstall', from, reason: `lifecycle-manager uninstalls ${module}: ${atHead.message}` };
      return {
        outcome: atHead.state === 'Warning' ? 'held' : 'broken',
        from,
        to: atHead.wanted,
        reason: atHead.message,
      };
    case 'uninstall':
      return from ? { outcome: 'uninstall', from, reason: `${module} ${from} is uninstalled` } : undefined;
    default:
      return undefined;
  }
}

/** Each Kyma and module whose result at the head differs from its result at the base. */
export function impactOf(fates: Fate[], head: Declared, now: number): Impact[] {
  const affected = fates.filter(isAffected);
  const timings = timingsOf(affected.filter(isMove), head, now);
  return affected.flatMap((fate) => {
    const { namespace, name } = fate.kyma.metadata;
    const effect = effectOf(fate, timings.get(fate));
    return effect ? [{ kind: 'Kyma', namespace, name, module: fate.module, ...effect }] : [];
  });
}

export function sortImpact(impact: Impact[]): Impact[] {
  return sortedBy(impact, ({ kind, namespace, name, module }) => `${kind} ${namespace} ${name} ${module}`);
}

function versionAfter(fate: Fate): string | undefined {
  const { installed, atHead, isGatedOut } = fate;
  if (!isAffected(fate)) return installed;
  if (atHead?.action === 'set') return atHead.version;
  return isGatedOut || atHead?.action === 'uninstall' ? undefined : installed;
}

/** The version of a module that one member of the fleet has, before and after. */
export interface Holding {
  module: string;
  before?: string;
  after?: string;
}

export function holdingOf(fate: Fate): Holding {
  return { module: fate.module, before: fate.installed, after: versionAfter(fate) };
}

export function versionCounts(holdings: Holding[]): VersionCount[] {
  const counts = new Map<string, VersionCount>();
  function tally(module: string, version: string | undefined, side: 'before' | 'after'): void {
    if (version) remember(counts, `${module} ${version}`, () => ({ module, version, before: 0, after: 0 }))[side]++;
  }
  for (const { module, before, after } of holdings) {
    tally(module, before, 'before');
    tally(module, after, 'after');
  }
  return [...counts.values()].sort(
    (a, b) => compareText(a.module, b.module) || (direction(a.version, b.version) === 'upgrade' ? -1 : 1),
  );
}
