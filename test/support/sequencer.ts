import { BaseSequencer } from 'vitest/node';

const SLOW =
  /\/(deploy-surviving|lifecycle-manager|deploy-hooks|crash|failover|demo|install|rollout|conversion|upstream)\.test\.ts$/;

function rankOf({ moduleId, project }) {
  if (project.name === 'unit') return 2;
  return SLOW.test(moduleId) ? 0 : 1;
}

/** Starts with the slowest files and ends with the quickest, so that no core is idle while the last file runs. */
export class SlowestFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).sort((a, b) => rankOf(a) - rankOf(b));
  }
}
