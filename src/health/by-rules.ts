import { ANNOTATION } from '../api/names.ts';
import type { Program } from '../crd/cel-budget.ts';
import { healthByKind } from './by-kind.ts';
import { compile, evaluate } from './expressions.ts';
import { type Health, type LiveObject, progressing, READY } from './model.ts';
import { type HealthRules, RULE_NAMES } from './rules.ts';

type Programs = { [Name in keyof HealthRules]: Program };

function byPrograms(live: LiveObject, { failedWhen, healthyWhen }: Programs): Health {
  const hasFailed = failedWhen ? evaluate(failedWhen, live) : false;
  if (hasFailed === true) return { state: 'failed', message: `${ANNOTATION.failedWhen} is true` };
  if (hasFailed !== false) return progressing(`${ANNOTATION.failedWhen} ${hasFailed}`);
  if (!healthyWhen) {
    // With `failedWhen` set, only that expression can declare a failure.
    const usual = healthByKind(live);
    return usual.state === 'failed' ? progressing(usual.message) : usual;
  }
  const isHealthy = evaluate(healthyWhen, live);
  return isHealthy === true ? READY : progressing(`${ANNOTATION.healthyWhen} ${isHealthy || 'is false'}`);
}

export function healthByRules(live: LiveObject | undefined, rules: HealthRules): Health {
  const programs: Programs = {};
  for (const name of RULE_NAMES) {
    const program = rules[name] === undefined ? undefined : compile(rules[name]);
    if (typeof program === 'string') return { state: 'failed', message: `${ANNOTATION[name]} ${program}` };
    programs[name] = program;
  }
  return live && (programs.failedWhen || programs.healthyWhen) ? byPrograms(live, programs) : healthByKind(live);
}
