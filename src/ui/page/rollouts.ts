import { count, number } from '../../base/text.ts';
import { actionText, failuresByMessage, inWords, isEventful, shortfallsOf, standingOf } from '../../explain/phrases.ts';
import type { RolloutView } from '../../explain/rollouts.ts';
import type { WaveView } from '../../explain/waves.ts';
import type { Summary } from '../protocol.ts';
import { nextSteps } from './commands.ts';
import { type Child, el } from './dom.ts';
import { code, find, folded, quiet, SIGNS, section, stack, stateTag, type Tone, tag, toneOf, when } from './parts.ts';

const MOST_FAILURES = 3;
const MOST_ACTIONS = 3;

/** Only a wave that has failed is red: one that was rolled back or stopped may have been healthy. */
function waveTone({ state }: WaveView, rollout: RolloutView): Tone {
  if (state === 'Current') return toneOf(standingOf(rollout));
  return state === 'RolledBack' ? 'idle' : toneOf(state);
}

function waves(rollout: RolloutView): HTMLElement {
  const { soakUntil, waitingForEvidence } = rollout;
  const items = rollout.waves.map((wave, index) => {
    const [{ size, state, soak, approval }, tone] = [wave, waveTone(wave, rollout)];
    const isSoaking = state === 'Current' && soakUntil && !waitingForEvidence;
    return el(
      `li.${tone}`,
      { 'aria-current': ['Current', 'WaitingForApproval', 'Failed'].includes(state) ? 'step' : undefined },
      el('b.toned', `${SIGNS[tone]} Wave ${index + 1} ${inWords(state)}`),
      quiet(
        count(size, 'runtime'),
        isSoaking ? [' · soaks until ', when(soakUntil)] : soak && ` · soak\u00a0${soak}`,
        approval && state === 'Waiting' && ' · needs approval',
      ),
    );
  });
  return el('ol.waves', items);
}

function progress(rollout: RolloutView): Child {
  const { done, inFlight, failed, skipped, waiting } = rollout.counts;
  const isGoingBack = rollout.phase === 'RollingBack' || rollout.phase === 'RolledBack';
  return [
    stack([
      { fill: 'done', size: done, label: isGoingBack ? 'not yet back' : 'done' },
      { fill: 'fill1', size: inFlight, label: 'upgrading' },
      { fill: 'failed', size: failed, label: 'failed' },
      { fill: 'fill3', size: skipped, label: 'skipped' },
      { fill: 'waiting', size: waiting, label: isGoingBack ? 'on the old version' : 'waiting' },
    ]),
    waves(rollout),
  ];
}

/** What was measured, who failed, and what people did. */
function facts({ checks, failures, actions }: RolloutView): Child {
  const readings = checks.map(({ name, state, message, at }) =>
    el('p.check', tag(toneOf(state), `Check ${name}: ${inWords(state)}`), ` ${message}`, at && quiet(' · ', when(at))),
  );
  const failed = failuresByMessage(failures).map(({ names, outcome }) => {
    const links = names.map((name) => el('span', find(`name:${name}`, el('code.link', name)), ' '));
    return el('div.failure', folded(links, MOST_FAILURES), ` ${outcome}`);
  });
  const done = actions.toReversed().map((action) => el('p.action.quiet', when(action.at), ` ${actionText(action)}`));
  return el('div.facts', readings, folded(failed, MOST_FAILURES), folded(done, MOST_ACTIONS));
}

function item(rollout: RolloutView): HTMLElement {
  const { name, module, channel, version, lastGoodVersion: from, phase, state, counts, message } = rollout;
  const isDone = phase === 'Completed';
  const tally = isDone && counts.total === 0 ? 'nobody took part' : `${number(counts.done)} of ${number(counts.total)}`;
  const heading = el(
    'div.line',
    el('h3', module),
    quiet(channel),
    code(from && from !== version ? `${from} → ${version}` : version),
    el('span.quiet.end', [tally, ...shortfallsOf(rollout)].join(', ')),
    stateTag(standingOf(rollout)),
  );
  // A failing rollout has its message and its next steps under Failing.
  const isTold = state === 'Ready' || state === 'Failing' || (state === 'Progressing' && phase === 'Progressing');
  return el(
    'div.item',
    { 'data-key': name },
    heading,
    isEventful(rollout) && [progress(rollout), facts(rollout)],
    !isTold && el('p.message', message),
    state !== 'Failing' && nextSteps(rollout.next),
  );
}

export function rollouts(overview: Summary): Child {
  const open = overview.rollouts.filter(({ phase }) => phase !== 'Completed');
  const done = overview.rollouts.filter(({ phase }) => phase === 'Completed');
  return section(overview, ['Rollout', 'RolloutPolicy'], [...open, ...done].map(item), 'No rollouts.');
}
