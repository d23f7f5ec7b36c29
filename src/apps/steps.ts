import { posix } from 'node:path';
import type { App, HelmTemplateStep, SopsStep, YttStep } from '../api/generated/types.ts';
import { listSome } from '../base/text.ts';
import { type Files, filesUnder } from '../files/contents.ts';
import { isManifest } from '../files/manifests.ts';
import { asResult, ReadError } from '../files/problem.ts';
import { asEncrypted } from '../files/sops/encrypted.ts';
import { isWithin } from '../files/tree.ts';
import { parseYaml } from '../files/yaml/parse.ts';
import { asDocuments } from '../files/yaml/print.ts';
import { cue } from '../render/cue.ts';
import { factsOf, helmTemplate } from '../render/helm.ts';
import { kbld } from '../render/kbld.ts';
import type { RenderOptions } from '../render/program.ts';
import { RENDER_FAILED } from '../render/program.ts';
import { decrypt } from '../render/sops.ts';
import { ytt } from '../render/ytt.ts';
import { insidePath } from './inline.ts';
import type { ReadyStep } from './step-inputs.ts';

/** What one template step hands to the next. */
export interface Stage {
  files: Files;
  /** What the last step has printed. */
  output?: Buffer;
}

/** What all steps of one render share, and add to. */
export interface Run extends RenderOptions {
  app: App;
  signal: AbortSignal;
  /** Values that no message may show. */
  secrets: string[];
  /** For the App's status. */
  notes: Set<string>;
  /** The charts that were rendered. */
  charts: { chart: Files; values: Uint8Array[] }[];
}

function failure(message: string): ReadError {
  return new ReadError(RENDER_FAILED, message);
}

/** A run of letters and digits that is unlikely to be a word of a program's own. */
const WORD = /(?=[a-z]*[A-Z\d]|[a-z]{12})[A-Za-z\d]{6,}/g;

function leavesOf(value: unknown): string[] {
  if (typeof value === 'number') return [String(value), value.toExponential().replace(/e\+(\d)$/, 'e+0$1')];
  if (typeof value === 'string') return [value];
  return typeof value === 'object' ? Object.values(value ?? {}).flatMap(leavesOf) : [];
}

/** Each value and line of a secret file, and the odd words in it, since a program's error may quote any of them. */
export function secretsInFile(bytes: Uint8Array): string[] {
  const { documents, problems } = parseYaml(bytes, 'helm');
  const values = documents.flatMap(({ value }) => leavesOf(value));
  const lines = Buffer.from(bytes)
    .toString()
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line !== '---');
  // The parser gives no values for a broken file, and none for a template's code.
  const unparsed = lines.filter((line) => problems.length > 0 || line.includes('#@'));
  return [...values, ...lines, ...[...values, ...unparsed].flatMap((text) => text.match(WORD) ?? [])];
}

/** The files at or below a path, or for `-` the last step's output. */
function inputAt({ files, output }: Stage, given: string): Files | Uint8Array {
  if (given === '-' && output) return output;
  if (given === '-') throw failure('the path "-" needs an earlier step that prints objects');
  const path = insidePath(given);
  const file = files.get(path);
  const found = file ? new Map([[posix.basename(path), file]]) : filesUnder(files, path);
  if (found.size === 0 && path) throw failure(`the path ${given} is not among the fetched files`);
  return found;
}

function inputsOf(stage: Stage, paths: string[] = []): (Files | Uint8Array)[] {
  return paths.length > 0 ? paths.map((path) => inputAt(stage, path)) : [stage.output ?? stage.files];
}

function valuesIn(stage: Stage, { values }: ReadyStep): Uint8Array[] {
  return values.flatMap((one) => {
    const input = typeof one === 'string' ? inputAt(stage, one) : one;
    return input instanceof Uint8Array
      ? [input]
      : [...input].flatMap(([path, bytes]) => (input.size === 1 || isManifest(path) ? [bytes] : []));
  });
}

function runYtt(options: YttStep, ready: ReadyStep, stage: Stage, run: Run): Promise<Buffer> {
  const inputs = [...inputsOf(stage, options.paths), ...(ready.inline ? [ready.inline] : [])];
  return ytt({ ...options, inputs, values: valuesIn(stage, ready) }, run);
}

async function runHelm(
  { name, namespace, path = '' }: HelmTemplateStep,
  ready: ReadyStep,
  stage: Stage,
  run: Run,
): Promise<Buffer> {
  const [chart, { metadata }] = [filesUnder(stage.files, insidePath(path)), run.app];
  if (!chart.has('Chart.yaml'))
    throw failure(`there is no Chart.yaml in ${path || 'the fetched files'}: set path, or subPath`);
  const { lookups } = await factsOf(chart);
  if (lookups.length > 0) run.notes.add(`lookup finds nothing in ${listSome(lookups, 2)}`);
  const [{ kubeVersion, apiVersions }, values] = [ready, valuesIn(stage, ready)];
  run.charts.push({ chart, values });
  const release = { release: name || metadata.name, namespace: namespace || (metadata.namespace ?? '') };
  return helmTemplate(chart, { ...release, values, kubeVersion, apiVersions, flags: ['--include-crds'] }, run);
}

function runKbld(paths: string[] | undefined, stage: Stage, { notes }: Run): Buffer {
  const files = inputsOf(stage, paths).flatMap((input): [string, Uint8Array][] =>
    input instanceof Uint8Array ? [['the output', input]] : [...input].filter(([path]) => isManifest(path)),
  );
  const values = files.flatMap(([path, bytes]) => {
    const { documents, problems } = parseYaml(bytes, 'helm');
    if (problems[0]) throw failure(`${path}:${problems[0].line}: ${problems[0].message}`);
    return documents.map(({ value }) => value);
  });
  const { documents, unpinned } = kbld(values);
  if (unpinned.length > 0)
    notes.add(`kbld resolves no tags here, so these images stay as written: ${listSome(unpinned.sort(), 3)}`);
  return asDocuments(documents);
}

async function decrypted(path: string, bytes: Uint8Array, keys: string[], run: Run): Promise<Buffer> {
  const encrypted = asEncrypted(path, bytes);
  if (!encrypted) throw failure(`${path} is not encrypted with SOPS`);
  const plain = await decrypt(encrypted, keys, run.signal).catch(asResult);
  if (plain instanceof ReadError) throw new ReadError(plain.code, `${path}: ${plain.message}`);
  const visible = new Set(secretsInFile(bytes));
  for (const secret of secretsInFile(plain)) if (!visible.has(secret)) run.secrets.push(secret);
  return plain;
}

/** As in kapp-controller, `a.sops.yml` becomes `a.yml`. */
async function runSops(options: SopsStep, { ageKeys }: ReadyStep, stage: Stage, run: Run): Promise<Files> {
  if (stage.output) throw failure('sops decrypts files, so it must come before the steps that print objects');
  const paths = options.paths?.length ? options.paths : [''];
  for (const path of paths) inputAt(stage, path);
  const files = new Map(stage.files);
  for (const [path, bytes] of stage.files) {
    const plainPath = path.replace(/\.sops(\.ya?ml)$/, '$1');
    if (plainPath === path || !paths.some((outer) => isWithin(path, insidePath(outer)))) continue;
    files.delete(path);
    // This name alone is that of SOPS's own settings.
    if (!posix.basename(path).startsWith('.sops.')) files.set(plainPath, await decrypted(path, bytes, ageKeys, run));
  }
  return files;
}

export async function runStep(ready: ReadyStep, stage: Stage, run: Run): Promise<Stage> {
  const [{ step }, { files }] = [ready, stage];
  if (step.sops) return { files: await runSops(step.sops, ready, stage, run) };
  if (step.ytt) return { files, output: await runYtt(step.ytt, ready, stage, run) };
  if (step.helmTemplate) return { files, output: await runHelm(step.helmTemplate, ready, stage, run) };
  if (!step.cue) return { files, output: runKbld(step.kbld?.paths, stage, run) };
  const paths = (step.cue.paths ?? []).map(insidePath);
  return { files, output: await cue({ ...step.cue, files, paths, values: valuesIn(stage, ready) }, run) };
}
