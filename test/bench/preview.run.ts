import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chart, chartVersion } from '../support/charts.ts';
import { sluice } from '../support/cli.ts';
import { binding, role } from '../support/contents.ts';
import { scratchFolder } from '../support/files.ts';
import { needProgram } from '../support/needs.ts';
import { configMap, deployment, kyma, largeCrd, release, rolloutPolicy, yaml } from '../support/objects.ts';
import { times } from '../support/previews.ts';
import { Repo } from '../support/repo.ts';
import { METERED, medians, report, seconds } from './measure.ts';

const [KYMAS, SETS] = [5000, 10];

/** 62 objects and 200 kB. Each set of values changes in a way of its own. */
function chartOf(version, more) {
  const objects = [
    largeCrd('example.com', 20),
    role('operator', [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }]),
    ...times(20, (index) => deployment(`part-${index}`, `example.com/part-${index}:${version}`)),
    ...times(40, (index) => configMap(`settings-${index}`, { size: `{{ .Values.size }} in ${version}` })),
  ];
  const overrides = times(SETS, (size) => ({ selector: { matchLabels: { size: `s${size}` } }, values: { size } }));
  return {
    ...chart({ 'all.yaml': yaml(...objects, ...more) }, { folder: `chart-${version}`, version }),
    ...chartVersion(version, `repo:chart-${version}`, { overrides }),
  };
}

test('preview', async (context) => {
  needProgram(context, 'helm');
  const admins = times(25, (index) => binding(`zz-${index}`, 'cluster-admin', { kind: 'User', name: `user-${index}` }));
  const repo = new Repo({
    ...chartOf('1.0.0', []),
    'policy.yaml': rolloutPolicy({ waves: [{ percent: 1 }, { percent: 25 }] }),
    'release.yaml': release('keda', { regular: '1.0.0' }),
  });
  repo.commit({ ...chartOf('1.1.0', admins), 'release.yaml': release('keda', { regular: '1.1.0' }) });
  const status = { modules: [{ name: 'keda', channel: 'regular', version: '1.0.0', state: 'Ready' }] };
  const items = times(KYMAS, (index) => ({
    ...kyma(`shop-${index}`, 'regular', ['keda'], { size: `s${index % SETS}` }),
    status,
  }));
  const fleet = join(
    scratchFolder({ 'fleet.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) }),
    'fleet.json',
  );
  const diff = (format) =>
    sluice(['diff', 'HEAD~1', 'HEAD', '--repo', repo.folder, '--fleet', fleet, '-o', format], METERED);
  const { content } = (await diff('json')).json();
  expect(content.map(({ kymas }) => kymas.length)).toEqual(times(SETS, () => KYMAS / SETS));
  let last = {};
  const { markdown } = await medians(3, { markdown: () => seconds(async () => (last = await diff('markdown'))) });
  expect(new Set(last.stdout.match(/ClusterRoleBinding zz-\d+ now gives cluster-admin/g)).size).toBe(admins.length);
  report(
    'Preview of 5,000 Kymas on a chart with ten sets of values, s',
    markdown,
    15,
    `${Math.round(JSON.parse(last.stderr).peakKiB / 1024)} MiB`,
  );
  report('Its Markdown, characters', last.stdout.length, 65_536);
});
