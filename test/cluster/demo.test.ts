import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { spawnSluice } from '../support/cli.ts';

test('the demo tells the story, and with --keep stays up until it is stopped', async () => {
  const { kubectl } = inject('programs');
  const { child, closed } = spawnSluice(['demo', '--keep'], { env: { KUBEBUILDER_ASSETS: dirname(kubectl) } });
  const stop = () => child.kill('SIGTERM') && closed;
  onTestFinished(stop);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  await expect.poll(() => output, { timeout: 110_000 }).toMatch(/Ctrl-C|sluice: /);
  expect(output).toMatch(/keda +regular +1\.0\.0 → 1\.1\.0 +upgrade/);
  expect(output).toMatch(/shop-eu +regular +1\.1\.0 +Ready +keda-manager:1\.1\.0 +yes/);
  expect(output).toMatch(/payments +pinned +1\.0\.0 +Ready +keda-manager:1\.0\.0 +no/);
  expect(output).toMatch(/lab +fast +1\.2\.0 +Ready +keda-manager:1\.2\.0 +no/);
  expect(output).toMatch(/keda 1\.1\.1 is rolled back: shop-eu failed/);
  expect(output).toMatch(
    /shop-eu +regular +1\.1\.0 +Ready +keda-manager:1\.1\.0 +yes\n +shop-us +regular +1\.1\.0 +Ready +keda-manager:1\.1\.0 +no\n/,
  );
  expect(output).toMatch(
    /deploy +1\.0\.0 +Succeeded.*\n.* upgrade +1\.1\.0 +Succeeded.*\n.* upgrade +2\.0\.0 +Succeeded/,
  );

  const kubeconfig = /KUBECONFIG=(\S+)/.exec(output)[1];
  const args = [
    '--kubeconfig',
    kubeconfig,
    '--cache-dir',
    dirname(kubeconfig),
    '-n',
    'kcp-system',
    'wait',
    '--for=condition=Ready',
    'kyma,gitsync,manifest,extension,catalog',
    '--all',
  ];
  expect(execFileSync(kubectl, args, { encoding: 'utf8' }).match(/condition met/g)).toHaveLength(14);
  expect(await stop()).toEqual([0, null]);
  expect(existsSync(kubeconfig)).toBe(false);
});
