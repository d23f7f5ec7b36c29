import { isRecord } from '../base/fields.ts';
import { redact } from '../base/redact.ts';
import { cut } from '../base/text.ts';
import { type Files, movedTo } from '../files/contents.ts';
import { ReadError } from '../files/problem.ts';
import { chartInArchive } from '../sources/chart.ts';

const NEEDS_NETWORK = 'needs-network';

export interface ChartFacts {
  /** The templates that call `lookup`. */
  lookups: string[];
  usesClock: boolean;
}

const MAX_SUBCHART_DEPTH = 10;
const TEMPLATE = /(^|\/)(templates\/(?!NOTES\.txt$)|values\.yaml$)/;
const SCHEMA_KEYWORDS = new Set(['$ref', '$dynamicRef', '$recursiveRef', '$schema']);
/** Helm carries these metaschemas, and loads any other address, whether on the network or on the disk. */
const BUILT_IN = /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema#?$/;

/** Adds the files of the subcharts that are archives, for reading only. */
async function withSubcharts(files: Files, depth = 0): Promise<[string, Uint8Array][]> {
  if (depth > MAX_SUBCHART_DEPTH)
    throw new ReadError('limit-exceeded', `subcharts are nested past the limit of ${MAX_SUBCHART_DEPTH} levels`);
  const all = [...files];
  for (const [path, bytes] of files)
    if (/(^|\/)charts\/[^/]+\.tgz$/.test(path))
      for (const file of await withSubcharts(movedTo(path, await chartInArchive(bytes, path)), depth + 1))
        all.push(file);
  return all;
}

/** Even the schema's own `$id` counts as outside, since some drafts ignore an `$id`, and helm then loads the address. */
function outsideAddress(schema: unknown): string | undefined {
  if (!isRecord(schema) && !Array.isArray(schema)) return undefined;
  for (const [key, value] of Object.entries(schema)) {
    const isAddress = SCHEMA_KEYWORDS.has(key) && typeof value === 'string';
    const isLocal = isAddress && (BUILT_IN.test(value) || (key !== '$schema' && value.startsWith('#')));
    const found = isAddress && !isLocal ? value || '""' : outsideAddress(value);
    if (found) return found;
  }
  return undefined;
}

function checkSchema(path: string, text: string): void {
  let schema: unknown;
  try {
    schema = JSON.parse(text.trim() || '{}');
  } catch {
    throw new ReadError('invalid-chart', `${path} is not valid JSON`);
  }
  const address = outsideAddress(schema);
  if (!address) return;
  throw new ReadError(
    NEEDS_NETWORK,
    `${path} refers to ${cut(redact(address), 200)}, and a render reads nothing outside its chart: copy that schema in and refer to it with #, or remove the file`,
  );
}

/** The names of the functions that a template's actions call, among other words. */
function wordsOfActions(text: string): Set<string> {
  const actions = text
    .split('{{')
    .slice(1)
    .map((rest) => rest.split('}}', 1)[0] ?? '')
    .filter((action) => !/^-?\s*\/\*/.test(action));
  return new Set(actions.flatMap((action) => action.replace(/"[^"]*"|`[^`]*`/g, '').match(/[\w.$]+/g) ?? []));
}

/** Without a network helm answers `getHostByName` with nothing, and no error. Returns the words of the file's actions. */
export function refuseNetwork(what: string, text: string): Set<string> {
  const words = wordsOfActions(text);
  if (!words.has('getHostByName')) return words;
  throw new ReadError(
    NEEDS_NETWORK,
    `${what} calls getHostByName, and a render has no network: give the address itself`,
  );
}

/** Refuses a chart that would make helm use the network, or that would silently get no answer from it. */
export async function inspectChart(chart: Files): Promise<ChartFacts> {
  const facts: ChartFacts = { lookups: [], usesClock: false };
  for (const [path, bytes] of await withSubcharts(chart)) {
    if (/(^|[/\\])values\.schema\.json$/.test(path)) checkSchema(path, new TextDecoder().decode(bytes));
    if (!TEMPLATE.test(path)) continue;
    // A value is a template too where the chart calls `tpl` on it, but not if it is commented out.
    const text = new TextDecoder().decode(bytes);
    const words = refuseNetwork(path, path.endsWith('values.yaml') ? text.replace(/^\s*#.*/gm, '') : text);
    if (words.has('lookup')) facts.lookups.push(path);
    facts.usesClock ||= words.has('now');
  }
  return facts;
}
