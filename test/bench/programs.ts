import { cpus, totalmem } from 'node:os';
import { findPrograms } from '../../src/sandbox/programs.ts';

export default async function setup(project) {
  project.provide('programs', await findPrograms({ env: process.env, say: console.error }));
  console.log(
    `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
  );
}
