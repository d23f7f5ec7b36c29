import { execFile, execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { expect, inject, onTestFinished, test } from 'vitest';
import { PROJECT, spawnSluice } from '../support/cli.ts';
import { GIT_ENV } from '../support/repo.ts';

/** Runs each `sh` block of the page after the lines that the demo says to paste. A `text` block is in the output of the one before. */
async function followTutorial(demoOutput, home) {
  const pasted = demoOutput.split('In another terminal:\n')[1].split('\n').slice(0, 4);
  const page = readFileSync(`${PROJECT}/docs/tutorial.md`, 'utf8');
  const [start, ...blocks] = page.matchAll(/^```(\w+)\n(.*?)\n```$/gms);
  expect(start[2]).toBe('npm start -- --keep');
  expect(blocks.length).toBeGreaterThan(10);
  const env = { PATH: process.env.PATH, HOME: home, ...GIT_ENV };
  let stdout = '';
  for (const [, language, text] of blocks) {
    if (language === 'text') expect(stdout).toContain(text);
    else
      ({ stdout } = await promisify(execFile)('bash', ['-ec', [...pasted, text].join('\n')], { env, timeout: 70_000 }));
  }
}

test('the demo tells the story, and with --keep stays up for the tutorial until it is stopped', async () => {
  const { kubectl } = inject('programs');
  const { child, closed, home } = spawnSluice(['demo', '--keep'], { env: { KUBEBUILDER_ASSETS: dirname(kubectl) } });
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

  expect(output).toMatch(
    /10\. A commit lets.*\n +keda +regular +1\.1\.0\n.*11\. They enable.*shop-us +regular +2\.3\.0 +Ready +telemetry-manager:2\.3\.0/s,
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
  expect(execFileSync(kubectl, args, { encoding: 'utf8' }).match(/condition met/g)).toHaveLength(15);
  await followTutorial(output, home);
  expect(await stop()).toEqual([0, null]);
  expect(existsSync(kubeconfig)).toBe(false);
}, 240_000);
