import { healthByKind } from './by-kind.ts';
import type { Health, LiveObject } from './model.ts';
import type { HealthRules } from './rules.ts';

/** How an object is doing: by its declared rules if it has any, and else by its kind. */
export async function healthOf(live: LiveObject | undefined, rules?: HealthRules): Promise<Health> {
  // Imported late, because CEL is slow to load.
  return rules ? (await import('./by-rules.ts')).healthByRules(live, rules) : healthByKind(live);
}
