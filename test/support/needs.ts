import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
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

/** Linux gives all of 127.0.0.0/8 to loopback, and macOS only its first address. */
export async function needLoopbackRange(context) {
  const server = createServer().listen(0, '127.77.0.1');
  const isBound = await once(server, 'listening').then(
    () => server.close(),
    () => false,
  );
  need(context, isBound, 'a loopback address besides 127.0.0.1');
}
