import { CST } from 'yaml';
import { type Files, movedTo } from '../files/contents.ts';
import { isManifest } from '../files/manifests.ts';
import { readObjects } from '../files/objects/read.ts';
import { ReadError } from '../files/problem.ts';
import { lexemes } from '../files/yaml/lexer.ts';
import { parseYaml, type YamlFile } from '../files/yaml/parse.ts';
import { outputOf, RENDER_FAILED, type RenderOptions } from './program.ts';

const LIBRARY = /(^|\/)_ytt_lib\/|\.lib\.ya?ml$/;

function hasDirective(text: string): boolean {
  if (!text.includes('#@')) return false;
  let previous = '';
  for (const lexeme of lexemes(text)) {
    if (lexeme.startsWith('#@') && previous !== CST.SCALAR) return true;
    previous = lexeme;
  }
  return false;
}

/** False for a file that ytt would pass through as it is. */
export function isForYtt(path: string, { text }: YamlFile): boolean {
  return LIBRARY.test(path) || hasDirective(text);
}

export interface YttRequest {
  /** Each is a folder's files, or the output of an earlier step. */
  inputs: (Files | Uint8Array)[];
  values: Uint8Array[];
  fileMarks?: string[];
  strict?: boolean;
  ignoreUnknownComments?: boolean;
}

/** ytt takes a JSON file, or one named `.YAML`, for data. But an App with no template deploys it, and a first template must not prune it. */
function marksForJson(files: Files): string[] {
  const skipped = [...files].filter(([path]) => isManifest(path) && !/\.ya?ml$/.test(path) && !LIBRARY.test(path));
  return skipped.flatMap(([path, bytes]) => {
    const { items, problems } = readObjects(parseYaml(bytes));
    if (items.length === 0 || problems.length > 0) return [];
    if (/[:*]/.test(path)) throw new ReadError(RENDER_FAILED, `ytt would skip ${path}: rename it to end in .yaml`);
    return [`${path}:type=yaml-plain`];
  });
}

/** ytt reads `NAME=PATH` and URLs in its arguments, so it gets only paths that are made up here. */
export function ytt(
  { inputs, values, fileMarks = [], strict, ignoreUnknownComments }: YttRequest,
  options: RenderOptions,
): Promise<Buffer> {
  const folders = inputs.flatMap((input, index) =>
    input instanceof Uint8Array ? [] : [...movedTo(`input-${index}`, input)],
  );
  const valuesFiles = values.map((bytes, index): [string, Uint8Array] => [`values-${index + 1}.yml`, bytes]);
  const marks = [...inputs.flatMap((input) => (input instanceof Uint8Array ? [] : marksForJson(input))), ...fileMarks];
  const args = [
    ...inputs.flatMap((input, index) =>
      input instanceof Uint8Array ? '--file=-' : input.size > 0 ? `--file=input-${index}` : [],
    ),
    ...valuesFiles.map(([name]) => `--data-values-file=${name}`),
    ...marks.map((mark) => `--file-mark=${mark}`),
    ...(strict ? ['--strict'] : []),
    ...(ignoreUnknownComments ? ['--ignore-unknown-comments'] : []),
  ];
  const [input, second] = inputs.filter((one) => one instanceof Uint8Array);
  if (second) throw new ReadError(RENDER_FAILED, 'paths names "-" twice');
  return outputOf({ ...options, program: 'ytt', args, input, files: new Map([...folders, ...valuesFiles]) });
}
