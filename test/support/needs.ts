import { existsSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

export const SHARED = resolve(import.meta.dirname, '../../../shared');

function need(context, found, what) {
  if (!found && process.env.CI) throw new Error(`${what} is absent, and no test may skip in CI`);
  if (!found) console.warn(`Skipping "${context.task.name}": ${what} is absent.`);
  context.skip(!found, `${what} is absent`);
  return found;
}

/** The path of a reference file that lies beside the checkout. */
export function needShared(context, path) {
  return need(context, existsSync(join(SHARED, path)) && join(SHARED, path), `../shared/${path}`);
}

export function needProgram(context, name) {
  const folders = [...process.env.PATH.split(delimiter), '/usr/sbin'];
  return need(context, folders.map((folder) => join(folder, name)).find(existsSync), `the program ${name}`);
}
