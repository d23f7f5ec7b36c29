import type { App } from '../api/generated/types.ts';
import type { Unstructured } from '../api/object.ts';
import { hashOf, sha256 } from '../base/hash.ts';
import { redact } from '../base/redact.ts';
import { messageOf } from '../base/text.ts';
import type { Desired } from '../deploy/model.ts';
import type { Files } from '../files/contents.ts';
import { digestOfFiles } from '../files/contents.ts';
import { ReadError } from '../files/problem.ts';
import { hookOf } from '../marks/hooks.ts';
import { later } from '../render/helm.ts';
import { refuseKappConfig, withoutKappInstructions } from '../render/kapp.ts';
import { objectsInDocument, objectsInOutput } from '../render/output.ts';
import { inTurn, RENDER_FAILED } from '../render/program.ts';
import { compareRenders } from '../render/stability.ts';
import type { Generated, Password } from './generated.ts';
import { withGenerated } from './generated.ts';
import type { ReadyStep } from './step-inputs.ts';
import { type Run, runStep, type Stage, secretsInFile } from './steps.ts';

export interface AppObjects {
  objects: Desired[];
  passwords: Password[];
  /** What the App's user should know of how they were made. */
  notes: string[];
  /** Values that no message may show. */
  secrets: string[];
}

/** Keeps the kind of the error, which tells whether another try can end differently. */
function reworded(error: unknown, change: (message: string) => string): Error {
  const message = change(messageOf(error));
  return error instanceof ReadError ? new ReadError(error.code, message) : new Error(message);
}

async function runSteps(files: Files, steps: ReadyStep[], run: Run): Promise<Unstructured[]> {
  let stage: Stage = { files };
  for (const [index, ready] of steps.entries())
    stage = await runStep(ready, stage, run).catch((error: unknown) => {
      throw reworded(error, (message) => `spec.template[${index}]: ${message}`);
    });
  if (!stage.output)
    throw new ReadError(RENDER_FAILED, 'sops only decrypts files: add a step such as {ytt: {}} after it');
  const objects = await objectsInOutput(stage.output, (text) =>
    objectsInDocument(text, (yaml) => refuseKappConfig('the output', yaml)),
  );
  // A chart's tests are never applied, and often have random names.
  return withoutKappInstructions(objects.filter((object) => hookOf(object)?.runs.length !== 0));
}

/** A chart is rendered twice, to tell what it generates. */
async function stableObjects(files: Files, steps: ReadyStep[], run: Run): Promise<Generated> {
  const first = await runSteps(files, steps, run);
  const inputs = hashOf(run.charts.map(({ chart, values }) => [digestOfFiles(chart), values.map(sha256)]));
  const again = await later(run.charts.map(({ chart }) => chart));
  const second = run.charts.length > 0 ? await runSteps(files, steps, { ...run, ...again, charts: [] }) : first;
  if (run.charts.length > 0 && first.length > 0 && first.every(hookOf))
    throw new ReadError(RENDER_FAILED, 'the chart gives nothing but hooks: an empty set is refused');
  return withGenerated(compareRenders(first, second), inputs);
}

/** Only the objects that hold a secret do without the server's words when they are refused. */
function withSecrets(item: Desired, secrets: string[]): Desired {
  const text = secrets.length > 0 ? JSON.stringify(item.object) : '';
  return text && redact(text, secrets) !== redact(text) ? { ...item, secrets } : item;
}

/** Runs an App's template steps in order. `secret` are the fetched files that came from Secrets. */
export function templated(
  app: App,
  fetched: { files: Files; secret: Uint8Array[] },
  steps: ReadyStep[],
  signal: AbortSignal,
): Promise<AppObjects> {
  const secrets = [fetched, ...steps].flatMap(({ secret }) => secret).flatMap(secretsInFile);
  const run: Run = { app, signal, secrets, notes: new Set(), charts: [] };
  return inTurn(`apps in ${app.metadata.namespace}`, async () => {
    const { objects, passwords, notes } = await stableObjects(fetched.files, steps, run).catch((error: unknown) => {
      throw reworded(error, (message) => redact(message, secrets));
    });
    const distinct = [...new Set(secrets)];
    return {
      objects: objects.map((item) => withSecrets(item, distinct)),
      passwords,
      notes: [...run.notes, ...notes],
      secrets: distinct,
    };
  });
}
