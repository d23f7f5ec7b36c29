import { BaseSequencer } from 'vitest/node';

const SLOW =
  /\/(lifecycle-manager|deploy-(surviving|hooks)|chart-modules|crash|demo|failover|fetch|rollout-simulation|charts|limits)\.test/;
/** The last part of the run is unit tests alone, which end soon after one another. */
const WITH_CLUSTERS = 0.9;

export function isUnitTest(path) {
  return path.includes('/test/unit/');
}

/** Each file with its place in the run, from 0 to `end`. The slow ones come first. */
function spread(files, end) {
  return files
    .toSorted((a, b) => Number(SLOW.test(b.moduleId)) - Number(SLOW.test(a.moduleId)))
    .map((file, index) => ({ file, place: (index / files.length) * end }));
}

/** Runs unit tests, which keep a core busy, beside cluster tests, which often wait. */
export class Alternating extends BaseSequencer {
  async sort(files) {
    const sorted = await super.sort(files);
    const units = sorted.filter(({ moduleId }) => isUnitTest(moduleId));
    const others = sorted.filter(({ moduleId }) => !isUnitTest(moduleId));
    return [...spread(units, 1), ...spread(others, WITH_CLUSTERS)]
      .sort((a, b) => a.place - b.place)
      .map(({ file }) => file);
  }
}
