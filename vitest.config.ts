import { defineConfig } from 'vitest/config';

// The suite is bound by two cores. Go's collector, at its default, takes a good part of them from the API servers.
process.env.GOGC ??= '400';

const patience = {
  isolate: false,
  testTimeout: 120_000,
  hookTimeout: 180_000,
  expect: { poll: { timeout: 30_000, interval: 50 } },
};

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { ...patience, name: 'unit', include: ['test/unit/**/*.test.ts'] } },
      {
        test: {
          ...patience,
          name: 'cluster',
          include: ['test/{cluster,compat}/**/*.test.ts'],
          globalSetup: 'test/support/shared-clusters.ts',
        },
      },
    ],
  },
});
