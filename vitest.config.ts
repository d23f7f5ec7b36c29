import { defineConfig } from 'vitest/config';

const patience = { testTimeout: 120_000, hookTimeout: 180_000, expect: { poll: { timeout: 30_000, interval: 25 } } };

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
