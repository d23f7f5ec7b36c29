import { cp, mkdir, readFile } from 'node:fs/promises';
import { basename, join, posix } from 'node:path';

export interface Stage {
  /** The folder that stands in for the stage's `/`. */
  root: string;
  workdir: string;
  entrypoint: string[];
  cmd: string[];
}

type Shell = (command: string, cwd: string) => Promise<unknown>;

async function instructionsOf(context: string): Promise<[keyword: string, rest: string][]> {
  const lines = (await readFile(join(context, 'Dockerfile'), 'utf8')).replaceAll('\\\n', ' ').split('\n');
  return lines
    .filter((line) => line.trim() && !line.startsWith('#'))
    .map((line) => [line.slice(0, line.indexOf(' ')), line.slice(line.indexOf(' ') + 1)]);
}

async function copy(
  words: string[],
  { root, workdir }: Stage,
  context: string,
  stages: Map<string, Stage>,
): Promise<void> {
  const stageName = /^--from=(.+)/.exec(words[0] ?? '')?.[1];
  const [sources, target = ''] = [words.slice(stageName ? 1 : 0, -1), words.at(-1)];
  const from = stageName ? stages.get(stageName)?.root : context;
  if (!from) throw new Error(`the Dockerfile has no stage ${stageName}`);
  const admitted = (await readFile(join(context, '.dockerignore'), 'utf8')).split('\n');
  for (const source of sources) {
    if (!stageName && !admitted.includes(`!${source}`)) throw new Error(`.dockerignore leaves ${source} out`);
    const to = join(root, posix.resolve(workdir, target), target.endsWith('/') ? basename(source) : '');
    await cp(join(from, source), to, { recursive: true, verbatimSymlinks: true });
  }
}

/** Follows the Dockerfile in plain folders, short of the base image, its user and other projects' programs. Gives the last stage. */
export async function followDockerfile(context: string, folder: string, shell: Shell): Promise<Stage> {
  const stages = new Map<string, Stage>();
  let stage: Stage = { root: folder, workdir: '/', entrypoint: [], cmd: [] };
  const steps: Record<string, (rest: string) => unknown> = {
    FROM(rest) {
      stage = { root: join(folder, `stage-${stages.size}`), workdir: '/', entrypoint: [], cmd: [] };
      stages.set(rest.split(' AS ')[1] ?? stage.root, stage);
    },
    WORKDIR(rest) {
      stage.workdir = posix.resolve(stage.workdir, rest);
      return mkdir(join(stage.root, stage.workdir), { recursive: true });
    },
    COPY: (rest) => copy(rest.split(/\s+/), stage, context, stages),
    RUN: (rest) => /^apt-get | go install /.test(rest) || shell(rest, join(stage.root, stage.workdir)),
    USER() {},
    ENTRYPOINT(rest) {
      stage.entrypoint = JSON.parse(rest).map((word: string) => (word.startsWith('/') ? join(stage.root, word) : word));
    },
    CMD(rest) {
      stage.cmd = JSON.parse(rest);
    },
  };
  for (const [keyword, rest] of await instructionsOf(context)) {
    const step = steps[keyword];
    if (!step) throw new Error(`teach .ci/dockerfile.ts the instruction ${keyword}`);
    await step(rest);
  }
  return stage;
}
