import { mkdir, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Unstructured } from '../api/object.ts';
import { hashOf, sha256 } from '../base/hash.ts';
import { redact } from '../base/redact.ts';
import { cut, mebibytes } from '../base/text.ts';
import type { Built, Kustomize } from '../config/kustomize/build.ts';
import { TREE_FOLDER } from '../config/kustomize/build.ts';
import type { ChartInput } from '../config/kustomize/helm-charts.ts';
import type { InputFiles } from '../config/kustomize/inputs.ts';
import { digestOfFiles } from '../files/contents.ts';
import { LIMITS } from '../files/limits.ts';
import { ReadError } from '../files/problem.ts';
import { asDocuments } from '../files/yaml/print.ts';
import { isTest } from '../marks/hooks.ts';
import { OutputLimitError, ProgramMissingError, runProgram } from '../process/program.ts';
import { withTempFolder, writeFiles } from '../process/temp-folder.ts';
import { RenderCache } from './cache.ts';
import { helmTemplate, later } from './helm.ts';
import { objectsInOutput } from './output.ts';
import type { RenderOptions } from './program.ts';
import { inTurn } from './program.ts';
import { compareRenders, refuseUnstable, stableDesired } from './stability.ts';

// Plugins, Helm among them, are off unless a flag turns them on.
const COMMANDS = [
  ['kustomize', 'build'],
  ['kubectl', 'kustomize'],
] as const;
/** Kyma's overlays name files in other folders. That is safe here, since `Inputs` has followed every path already. */
const ANY_FOLDER = '--load-restrictor=LoadRestrictionsNone';
const TIMEOUT_MS = 60_000;

async function writeAll(root: string, files: InputFiles): Promise<void> {
  // Create symlinks first, because a file's path may lead through a symlink.
  for (const [path, content] of files) {
    if (!('linkTo' in content)) continue;
    for (const folder of [content.linkTo, dirname(path)]) await mkdir(join(root, folder), { recursive: true });
    await symlink(join(root, content.linkTo), join(root, path)).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'EEXIST') throw error;
    });
  }
  writeFiles(root, new Map([...files].filter((file): file is [string, Uint8Array] => file[1] instanceof Uint8Array)));
}

function refuseMoved(objects: Unstructured[], { overlayNamespace, request }: ChartInput): void {
  const other = [request.namespace, ...objects.map(({ metadata }) => metadata.namespace)].find(
    (name) => name && name !== overlayNamespace,
  );
  if (!overlayNamespace || !other) return;
  throw new ReadError(
    'invalid-kustomization',
    `the chart of ${request.release} has objects for ${other}, which kustomize before 5.8 moves to ${overlayNamespace} and later leaves: set namespace on the chart's entry alone`,
  );
}

/** The files with each chart's output in place of the chart. */
async function withChartsRendered(files: InputFiles, options?: RenderOptions): Promise<InputFiles> {
  const rendered: InputFiles = new Map();
  for (const [path, content] of files) {
    if (!('chart' in content)) {
      rendered.set(path, content);
      continue;
    }
    const output = await inTurn('overlays', () => helmTemplate(content.chart, content.request, options));
    // A chart's tests are never applied, and often have random names.
    const objects = (await objectsInOutput(output)).filter((object) => !isTest(object));
    refuseMoved(objects, content);
    rendered.set(path, asDocuments(objects));
  }
  return rendered;
}

/** Some builds of kubectl give the error as a log line, with a time. The message is quoted, or else indented. */
function unlogged(stderr: string): string {
  const block = /^E\d{4} .*? err=<\n((?:\t.*\n)*)/m.exec(stderr)?.[1];
  if (block) return block.replace(/^\t/gm, '');
  const quoted = /^E\d{4} .*? err="(.*)"$/m.exec(stderr)?.[1];
  return quoted?.replace(/\\(.)/g, (_, escaped: string) => (escaped === 'n' ? '\n' : escaped)) ?? stderr;
}

/** The innermost cause, without the content that kustomize quotes, which may be a Secret's. */
function complaint(stderr: string, root: string): string {
  const text = unlogged(stderr)
    .replace(/^(# )?Warning: .*\n/gm, '')
    .replaceAll(`${root}/${TREE_FOLDER}/`, '')
    .replaceAll(root, '');
  const innermost = text.split(/(?:recursed accumulation of|couldn't make target for) path '[^']*': /).at(-1) ?? '';
  const unquoted = innermost
    .replace(/(map\[|\{|\n|\[patch: ).*/s, '')
    .replace(/(literal source|sources?|key=value|line:) .*/, '$1');
  return cut(redact(unquoted.replace(/^error: /i, '').trim()), 400);
}

async function buildIn(root: string): Promise<Buffer> {
  // With no protocol allowed, git cannot fetch a base even if kustomize takes a path for one.
  const env = { HOME: root, GIT_ALLOW_PROTOCOL: 'none' };
  const options = { cwd: root, env, timeoutMs: TIMEOUT_MS, maxBytes: LIMITS.fileBytes };
  for (const [program, verb] of COMMANDS) {
    const result = await runProgram(program, [verb, ANY_FOLDER, '.'], options).catch((error: unknown) => {
      if (error instanceof OutputLimitError)
        throw new ReadError(
          'limit-exceeded',
          `this overlay builds more than the limit of ${mebibytes(LIMITS.fileBytes)}`,
        );
      // Other failures may be the machine's fault, so throw them to be retried. A finding would refuse the commit for good.
      if (!(error instanceof ProgramMissingError)) throw error;
    });
    if (result?.ok) return result.output;
    if (result)
      throw new ReadError('invalid-kustomization', `kustomize refuses this overlay: ${complaint(result.errors, root)}`);
  }
  throw new ReadError(
    'invalid-kustomization',
    'this overlay has more than resources and namespace: put kustomize or kubectl on PATH',
  );
}

function digestOfInputs(files: InputFiles): string {
  const ofChart = ({ chart, request, overlayNamespace }: ChartInput): unknown => [
    digestOfFiles(chart),
    overlayNamespace,
    { ...request, values: request.values.map(sha256) },
  ];
  return hashOf(
    Array.from(files, ([path, content]) => [
      path,
      'linkTo' in content ? content : 'chart' in content ? ofChart(content) : sha256(content),
    ]),
  );
}

function build(files: InputFiles): Promise<Buffer> {
  return withTempFolder('kustomize', (root) => writeAll(root, files).then(() => buildIn(root)));
}

/** Charts are rendered twice, and judged after the overlay, since a patch is what marks a generated field as ignored. */
async function stableBuild(files: InputFiles): Promise<Built> {
  const charts = [...files.values()].flatMap((content) => ('chart' in content ? content.chart : []));
  const first = await withChartsRendered(files);
  const output = await build(first);
  const options = await later(charts);
  const second = charts.length > 0 ? await withChartsRendered(files, options) : first;
  if (first === second || digestOfInputs(first) === digestOfInputs(second)) return { output };
  const compared = compareRenders(await objectsInOutput(output), await objectsInOutput(await build(second)));
  refuseUnstable(compared);
  const generated = compared.filter(({ differing }) => differing.length > 0).map(stableDesired);
  return { output, stableHashes: new Map(generated.map(({ id, hash }) => [id, hash])) };
}

/** Runs the real kustomize, or the one in kubectl, on a copy of an overlay's files, and again only when one of them changes. */
export function cachedKustomize(): Kustomize {
  const cache = new RenderCache<Built & { digest: string }>({ sizeOf: ({ output }) => output.length });
  return (overlay, files) => {
    const digest = digestOfInputs(files);
    return cache.get(overlay, async () => ({ digest, ...(await stableBuild(files)) }), { digest });
  };
}
