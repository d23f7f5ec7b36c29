import { execFile, execFileSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parseAllDocuments } from 'yaml';
import { PROJECT } from './cli.ts';
import { scratchFolder, writeFiles } from './files.ts';

export const MANIFESTS = join(PROJECT, 'manifests');

/** A copy of `manifests`, with these overlays switched on as a user would. */
export function manifestsWith(...overlays) {
  const folder = scratchFolder();
  cpSync(MANIFESTS, folder, { recursive: true });
  let text = readFileSync(join(folder, 'kustomization.yaml'), 'utf8');
  for (const name of overlays) text = text.replace(`# - overlays/${name}\n`, `- overlays/${name}\n`);
  writeFiles(folder, { 'kustomization.yaml': text });
  return folder;
}

export function kubectlAt(program, flags = []) {
  const env = { HOME: scratchFolder() };
  return async (...args) => (await promisify(execFile)(program, [...flags, ...args], { env })).stdout;
}

export async function built(kubectl, folder) {
  return parseAllDocuments(await kubectl('kustomize', folder)).map((document) => document.toJS());
}

export function alertRules() {
  return parseAllDocuments(readFileSync(join(MANIFESTS, 'overlays/monitoring/rules.yaml'), 'utf8'))[0].toJS().spec;
}

/** Throws with promtool's complaint. */
export function promtool(program, args, options) {
  return execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe', ...options });
}
