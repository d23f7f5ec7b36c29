import { defineConfig } from 'vitest/config';
import { bundledSource } from './test/support/bundled-source.ts';
import { switchLessOften } from './test/support/scheduling.ts';
import { Alternating } from './test/support/sequencer.ts';

const { plugin, external } = await bundledSource();

// The suite is bound by two cores. Go's collector, at its default, takes a good part of them from the API servers.
process.env.GOGC ??= '400';
// With more threads than that, Go's scheduler spends its time looking for work.
process.env.GOMAXPROCS ??= '1';
// With huge pages, a worker takes a fifth of the time to start a program.
process.env.GLIBC_TUNABLES ??= 'glibc.malloc.hugetlb=1';
switchLessOften();

export default defineConfig({
  plugins: [plugin],
  test: {
    include: ['test/{unit,cluster,compat}/**/*.test.ts'],
    globalSetup: 'test/support/shared-clusters.ts',
    // Three for each core, since tests also wait.
    maxWorkers: 6,
    sequence: { sequencer: Alternating },
    server: { deps: { external } },
    isolate: false,
    // Tests run much code a few times each, and at its defaults V8's optimizer takes a seventh of a worker's time.
    execArgv: ['--single-threaded-gc', '--no-turbo-inlining', '--interrupt-budget=500000', '--no-flush-bytecode'],
    setupFiles: 'test/support/environment.ts',
    testTimeout: 120_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 30_000, interval: 250 } },
    // Most runs of Sluice here end before V8's optimizer and parallel collector pay back what they take of the cores.
    provide: { nodeArgs: ['--no-opt', '--single-threaded-gc', '--min-semi-space-size=16'] },
  },
});
