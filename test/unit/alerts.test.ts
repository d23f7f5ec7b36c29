import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { scratchFolder } from '../support/files.ts';
import { alertRules, promtool } from '../support/install.ts';
import { needProgram } from '../support/needs.ts';

const up = (agent, pod = '1') => `up{job="sluice",agent="${agent}",pod="${pod}"}`;
const TARGET = 'module="keda",channel="fast",version="1.1.0"';
const EVIDENCE = `sluice_rollout_waiting_for_evidence{${TARGET}}`;
const phase = (name) => `sluice_rollout_status{${TARGET},phase="${name}"}`;
const modules = (version, state) => `sluice_fleet_modules{module="keda",version="${version}",state="${state}"}`;

/** A channel with 2% of the fleet, of which `failing` runtimes of 20 fail from minute 30 on. */
function smallChannel(failing) {
  return {
    [modules('1.0.0', 'Ready')]: '980x60',
    [modules('1.1.0', 'Ready')]: `20x29 ${20 - failing}x30`,
    [modules('1.1.0', 'Error')]: `_x30 ${failing}x30`,
  };
}

/** For each alert: a story, its series by the minute, when to look, and the labels of each alert that fires then. */
const STORIES = {
  SluiceRolloutWaitingForEvidence: [
    ['a wave lacks evidence', { [EVIDENCE]: '0x9 1x20' }, '20m', [TARGET]],
    ['the evidence comes in time', { [EVIDENCE]: '0x9 1x3 0x20' }, '13m', []],
    [
      'a wave only waits for approval',
      { [EVIDENCE]: '0x30', [`sluice_rollout_waiting_for_approval{${TARGET}}`]: '1x30' },
      '20m',
      [],
    ],
  ],
  SluiceReleaseFailing: [
    [
      'a small channel fails after its rollout',
      { ...smallChannel(15), [phase('Completed')]: '1x60' },
      '45m',
      ['module="keda",version="1.1.0"'],
    ],
    ['one runtime of twenty fails', { ...smallChannel(1), [phase('Completed')]: '1x60' }, '45m', []],
    ['the rollout is still judging it', { ...smallChannel(15), [phase('Progressing')]: '1x60' }, '45m', []],
  ],
  SluiceDown: [
    ['no replica answers', { [up('agent')]: '1x9 0x20', [up('agent', '2')]: '1x9 0x20' }, '20m', ['agent="agent"']],
    ['one replica of two answers', { [up('agent')]: '1x9 0x20', [up('agent', '2')]: '1x30' }, '20m', []],
    ['all series vanish', { [up('agent')]: '1x9 stale' }, '20m', ['agent="agent"']],
    ['there never was a series', {}, '20m', ['job="sluice"']],
    [
      "a shard's series vanished hours ago",
      { [up('agent')]: '1x200', [up('shard-a')]: '1x9 stale' },
      '3h',
      ['agent="shard-a"'],
    ],
    ['a pod is replaced', { [up('agent')]: '1x9 stale', [up('agent', '2')]: '_x12 1x20' }, '20m', []],
  ],
};

test("promtool's rule tests: each alert fires in its trouble, with the labels that say where, and not otherwise", (context) => {
  const program = needProgram(context, 'promtool');
  const tests = Object.entries(STORIES).flatMap(([alert, stories]) =>
    stories.map(([name, series, at, firing]) => ({
      name: `${alert}: ${name}`,
      interval: '1m',
      input_series: Object.entries(series).map(([series, values]) => ({ series, values })),
      promql_expr_test: [
        {
          expr: `count without (alertname, alertstate, severity) (ALERTS{alertname="${alert}",alertstate="firing"})`,
          eval_time: at,
          exp_samples: firing.map((labels) => ({ labels: `{${labels}}`, value: 1 })),
        },
      ],
    })),
  );
  const cwd = scratchFolder({
    'rules.yaml': stringify(alertRules()),
    'cases.yaml': stringify({ rule_files: ['rules.yaml'], tests }),
  });
  expect(promtool(program, ['test', 'rules', 'cases.yaml'], { cwd })).toContain('SUCCESS');
});
