import { BaseSequencer } from 'vitest/node';

const SLOW = {
  cluster: /\/(lifecycle-manager|chart-modules|crash)\.test/,
  unit: /\/(fetch|fetch-verify|rollout-simulation|charts|limits)\.test/,
};

function rankOf({ moduleId, project: { name } }) {
  return (name === 'unit' ? 2 : 0) + Number(!SLOW[name].test(moduleId));
}

/** Starts with the slowest files and ends with the quickest, so that no core is idle while the last file runs. */
export class SlowestFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).sort((a, b) => rankOf(a) - rankOf(b));
  }
}
