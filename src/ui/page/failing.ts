import { count, listSome, number } from '../../base/text.ts';
import type { Problem } from '../../explain/problems.ts';
import type { Summary } from '../protocol.ts';
import { nextSteps } from './commands.ts';
import { type Child, el } from './dom.ts';
import { code, find, folded, quiet, section, stateTag } from './parts.ts';

const MOST_NAMES = 3;

/** The fleet lists all Kymas of a problem. Of other kinds, only the first names are known. */
function affected({ id, kind, count: amount, names }: Problem): Child {
  if (kind !== 'Kyma') {
    const unnamed = amount - names.length;
    return folded([...names.map(code), ...(unnamed > 0 ? [quiet(`and ${number(unnamed)} others`)] : [])], MOST_NAMES);
  }
  return [
    names.slice(0, MOST_NAMES).map((name) => find(`name:${name}`, code(name))),
    amount > MOST_NAMES && find(`problem:${id}`, el('span.link', `and ${number(amount - MOST_NAMES)} more`)),
  ];
}

function item(problem: Problem): HTMLElement {
  const { id, severity, kind, message, count: amount, names, modules, next } = problem;
  const isSingle = amount === 1 && kind !== 'Kyma';
  return el(
    severity === 'error' ? 'div.item.bad' : 'div.item',
    { 'data-key': id },
    el(
      'div.line',
      stateTag(severity === 'error' ? 'Error' : 'Warning'),
      el('h3', isSingle ? `${kind} ${names[0]}` : count(amount, kind)),
      quiet(listSome(modules)),
    ),
    el('p.message', message),
    !isSingle && el('div.names.line.quiet', affected(problem)),
    nextSteps(next),
  );
}

export function failing(overview: Summary): Child {
  const { gaps, unchecked, problems } = overview;
  const calm = gaps.length > 0 ? 'Nothing is failing in what could be read.' : 'Nothing is failing.';
  const items = problems.map(item);
  return section(overview, [], items, unchecked ? 'No failure has been reported.' : calm);
}
