import { spawnSync } from 'node:child_process';
import { chmodSync, copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { PROJECT } from '../support/cli.ts';
import { scratchFolder } from '../support/files.ts';
import { needProgram } from '../support/needs.ts';
import { release, template } from '../support/objects.ts';
import { completedRollout, fleetText, follower, LANDSCAPES } from '../support/proof.ts';
import { GIT_ENV, Repo } from '../support/repo.ts';

const example = (name) => join(PROJECT, 'examples/ci', name);
const text = (...path) => readFileSync(join(...path), 'utf8');
const { steps } = parse(text(example('github-actions.yaml'))).jobs.preview;
const promoting = parse(text(example('github-promote.yaml'))).jobs.promote.steps;
const script = (name) => [...steps, ...promoting].find((step) => step.name === name).run;

/** A way to run commands with one more program on PATH. */
function withProgram(name, source, cwd = scratchFolder()) {
  const bin = scratchFolder({ [name]: source });
  chmodSync(join(bin, name), 0o755);
  const base = { ...GIT_ENV, PATH: bin + delimiter + process.env.PATH, RUNNER_TEMP: cwd };
  return ([command, ...args], env) => spawnSync(command, args, { cwd, env: { ...base, ...env }, encoding: 'utf8' });
}

test('the workflows pass actionlint', (context) => {
  const workflows = ['github-actions.yaml', 'github-promote.yaml'].map(example);
  const result = spawnSync(needProgram(context, 'actionlint'), workflows, { encoding: 'utf8' });
  expect(result).toMatchObject({ status: 0, stdout: '' });
});

test('no script of a workflow has an expression in it', () => {
  expect([...steps, ...promoting].filter(({ run }) => run?.includes('${{'))).toEqual([]);
});

const DIFF = `#!/bin/sh
for last; do :; done
echo "$last"
case "$CODE $*" in 1*--exit-zero*) exit 0;; esac
exit "$CODE"
`;

test.for([0, 1, 2])('on exit code %i, both jobs write every format and fail only for 2', (code) => {
  const folder = scratchFolder();
  const run = withProgram('sluice', DIFF, folder);
  const env = { CODE: String(code), GITHUB_STEP_SUMMARY: join(folder, 'summary') };
  const status = code === 2 ? 2 : 0;
  expect(run(['bash', '--norc', '-ec', script('Preview')], env)).toMatchObject({ status, stdout: 'github\n' });
  const gitlab = parse(text(example('gitlab-ci.yaml')))['sluice-preview'];
  expect(run(['bash', '--norc', '-ec', gitlab.script.join('\n')], env)).toMatchObject({ status, stdout: 'text\n' });
  const files = ['summary', 'preview.html', ...gitlab.artifacts.paths];
  expect(files.map((name) => text(folder, name))).toEqual(['markdown\n', 'html\n', 'html\n']);
});

const GH = `#!/bin/sh
set -e
case "$2 $3 $4" in
  "repos/o/r/issues/7/comments --paginate --jq") exec jq "$5" comments.json;;
  "repos/o/r/issues/7/comments --method POST") edit='. + [{id: length, user: {login: "github-actions[bot]"}, body: $body}]';;
  repos/o/r/issues/comments/*" --method PATCH") edit=".[\${2##*/}].body = \\$body";;
  *) exit 1;;
esac
jq --rawfile body "\${6#body=@}" "$edit" comments.json > next.json
mv next.json comments.json
`;

test("the workflow keeps one comment up to date, and leaves others' alone", (context) => {
  needProgram(context, 'jq');
  const theirs = [
    { id: 0, user: { login: 'someone' }, body: '<!-- sluice --> quoted' },
    { id: 1, user: { login: 'github-actions[bot]' }, body: 'another job' },
  ];
  const folder = scratchFolder({ 'comments.json': JSON.stringify(theirs) });
  const run = withProgram('gh', GH, folder);
  for (const preview of ['first', '$(exit 1) `second` "quoted"']) {
    run(['sh', '-c', 'printf %s "$0" > preview.md', preview]);
    const result = run(['bash', '--norc', '-ec', script('Comment')], { GITHUB_REPOSITORY: 'o/r', PULL_REQUEST: '7' });
    expect(result).toMatchObject({ status: 0, stderr: '' });
    const bodies = JSON.parse(text(folder, 'comments.json')).map(({ body }) => body);
    expect(bodies).toEqual([...theirs.map(({ body }) => body), `<!-- sluice -->\n${preview}`]);
  }
});

const GH_PULLS = `#!/bin/sh
case "$1 $2" in
  "pr list") grep -c -x -e "$4" "$RUNNER_TEMP/pulls" || true;;
  "pr create") printf '%s\\n' "$4" "$6" "$8" >> "$RUNNER_TEMP/pulls";;
esac
`;

test('the scheduled workflow waits for proof, opens one pull request, and fails on any other refusal', (context) => {
  needProgram(context, 'jq');
  const [repo, origin, temp] = [new Repo(LANDSCAPES), new Repo(), scratchFolder({ pulls: '' })];
  repo.git('remote', 'add', 'origin', origin.folder);
  const [base, run] = [repo.head, withProgram('gh', GH_PULLS, repo.folder)];
  const env = { MODULE: 'keda', FROM_PATH: 'dev', FROM_CHANNEL: 'fast', TO_PATH: 'prod', TO_CHANNEL: 'regular' };
  function job(fleet) {
    repo.git('reset', '--quiet', '--hard', base);
    writeFileSync(join(temp, 'fleet.json'), fleet);
    const steps = `sluice() { "${process.execPath}" "${PROJECT}/dist/sluice.js" "$@"; }\n${script('Promote')}`;
    return run(['bash', '--norc', '-ec', steps], {
      ...env,
      PROVEN_FOR: '24h',
      GITHUB_REF_NAME: 'main',
      RUNNER_TEMP: temp,
    });
  }
  expect(job('no fleet').status).toBe(1);
  expect(job(fleetText([follower('a')]))).toMatchObject({ status: 0, stdout: expect.stringContaining('no Rollout') });
  expect(text(temp, 'pulls')).toBe('');
  for (const _ of ['opens', 'finds']) expect(job(fleetText([follower('a'), completedRollout()])).status).toBe(0);
  const [branch, ...rest] = text(temp, 'pulls').trim().split('\n');
  expect(rest).toEqual(['main', 'keda: regular 1.0.0 → 1.1.0']);
  expect(origin.git('diff', '--name-only', base, branch).trim()).toBe('prod/keda.yaml');
});

test('the hook judges what is staged, from the first commit on, in each landscape', () => {
  const repo = new Repo();
  repo.write({ '.git/hooks/pre-commit': '' });
  copyFileSync(example('pre-commit'), join(repo.folder, '.git/hooks/pre-commit'));
  const run = withProgram(
    'sluice',
    `#!/bin/sh\nexec "${process.execPath}" "${PROJECT}/dist/sluice.js" "$@"\n`,
    repo.folder,
  );
  const [bad, good] = [
    [release('keda', { regular: '1.0.0' })],
    [release('keda', { regular: '1.0.0' }), template('keda', '1.0.0')],
  ];
  function commit(file, staged, onDisk) {
    repo.write({ [file]: staged });
    repo.git('add', file);
    repo.write({ [file]: onDisk });
    return run(['git', 'commit', '--message', 'change']);
  }
  const refused = { status: 1, stderr: expect.stringContaining('missing-template') };
  expect(commit('dev/a.yaml', bad, good)).toMatchObject(refused);
  expect(commit('dev/a.yaml', good, bad).status).toBe(0);
  for (const path of ['prod', 'dev']) repo.git('config', '--add', 'sluice.path', path);
  expect(commit('prod/a.yaml', bad, good)).toMatchObject(refused);
  expect(commit('prod/a.yaml', good, bad).status).toBe(0);
});
