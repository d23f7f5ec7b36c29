import type { Files } from '../files/contents.ts';
import { outputOf, type RenderOptions } from './program.ts';

export interface CueRequest {
  files: Files;
  /** Files or packages among `files`. By default the package at their root. */
  paths: string[];
  values: Uint8Array[];
  inputExpression?: string;
  outputExpression?: string;
}

function isCue(bytes: Uint8Array): boolean {
  return /^package \w+\s*$/m.test(Buffer.from(bytes).toString());
}

/** What `cue export` prints. Modules must be among the files, since no registry is asked. */
export function cue(
  { files, paths, values, inputExpression, outputExpression }: CueRequest,
  options: RenderOptions,
): Promise<Buffer> {
  const valuesFiles = values.map((bytes, index): [string, Uint8Array] => [
    `sluice-values-${index + 1}.${isCue(bytes) ? 'cue' : 'yaml'}`,
    bytes,
  ]);
  const args = [
    ...['export', '--out=yaml'],
    ...(inputExpression ? [`--path=${inputExpression}`] : []),
    ...(outputExpression ? [`--expression=${outputExpression}`] : []),
    ...(paths.length > 0 ? paths.map((path) => `./${path}`) : ['.']),
    ...valuesFiles.map(([name]) => name),
  ];
  return outputOf({
    ...options,
    program: 'cue',
    args,
    files: new Map([...files, ...valuesFiles]),
    env: { CUE_REGISTRY: 'none' },
  });
}
