import { readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, sep } from 'node:path';
import ignore from 'ignore';
import type { Finding } from '../api/generated/types.ts';
import { ModuleTemplate } from '../api/generated/validators.js';
import { TEMPLATE } from '../api/kinds.ts';
import type { Fields } from '../base/fields.ts';
import { mebibytes, messageOf } from '../base/text.ts';
import { refuseErrors } from '../checks/findings.ts';
import { warning } from '../checks/raised.ts';
import { type Files, listFiles, readFiles } from '../files/contents.ts';
import { LIMITS } from '../files/limits.ts';
import { readObjects } from '../files/objects/read.ts';
import { inFile } from '../files/problem.ts';
import { schemaProblems } from '../files/schema/explain.ts';
import { Tree } from '../files/tree.ts';
import { parseYaml } from '../files/yaml/parse.ts';
import { toText } from '../files/yaml/text.ts';
import type { Content } from '../promote/contents.ts';
import { moduleNameIn, readModuleConfig, settingsIn } from '../promote/module-config.ts';
import type { NewVersion } from '../promote/new-version.ts';
import { RAW_MANIFEST, type Settings } from '../promote/next-template.ts';
import { HELM_RESOURCE } from '../release/chart.ts';
import { diskFolder } from '../sources/disk.ts';

/** Paths start at the working folder. */
export interface ReleaseInputs {
  module?: string;
  version?: string;
  manifest?: string;
  chart?: string;
  values?: string;
  defaultResource?: string;
  moduleConfig?: string;
}

export interface ReadInputs extends NewVersion {
  /** What was given and lies in the repository, from its root. */
  inRepo: string[];
  notes: Finding[];
}

function isUrl(place: string): boolean {
  return /^[a-z][a-z0-9+.-]*:\/\//i.test(place);
}

function readFile(path: string): Uint8Array {
  if (isUrl(path)) throw new Error(`${path} is a URL, and Sluice downloads nothing here: pass a file`);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory())
    throw new Error(`${path} ${stats ? 'is a folder: pass a file' : 'does not exist'}`);
  if (stats.size > LIMITS.fileBytes) throw new Error(`${path} is past the limit of ${mebibytes(LIMITS.fileBytes)}`);
  return readFileSync(path);
}

/** The files that `helm package` would take, so that what the chart's authors keep private stays out of Git. */
async function readChartFolder(folder: string): Promise<Files> {
  const entry = diskFolder(folder);
  if (!(await entry.list()).has('Chart.yaml')) throw new Error(`${folder} is a folder with no Chart.yaml`);
  try {
    const listed = await listFiles(new Tree(entry, "the chart's folder"), { path: '', entry });
    const rules = ignore({ ignorecase: false }).add(
      listed.has('.helmignore') ? toText(readFile(join(folder, '.helmignore'))) : '',
    );
    return await readFiles(new Map([...listed].filter(([name]) => !rules.ignores(name))));
  } catch (error) {
    throw new Error(`${folder} ${messageOf(error)}`);
  }
}

function pathIn(root: string, place: string): string | undefined {
  if (isUrl(place) || (!statSync(place).isDirectory() && !statSync(place).isFile())) return undefined;
  const path = relative(realpathSync(root), realpathSync(place));
  return path.split(sep)[0] === '..' || isAbsolute(path) ? undefined : path.replaceAll(sep, '/');
}

function linkTo(url: string, isChart: boolean): Content {
  if (!(isChart ? /^(https?|oci):\/\/\S+$/ : /^https?:\/\/\S+$/).test(url))
    throw new Error(`cannot link to ${url}: use an https${isChart ? ' or oci' : ''} URL`);
  if (/^\w+:\/\/[^/]*@/.test(url)) throw new Error('the URL holds credentials, which would be committed: pass a file');
  return { url };
}

async function readContent(root: string, resource: string, origin: string): Promise<Content> {
  const isChart = resource === HELM_RESOURCE.chart;
  if (isUrl(origin) && resource !== HELM_RESOURCE.values) return linkTo(origin, isChart);
  const isFolder = isChart && statSync(origin, { throwIfNoEntry: false })?.isDirectory();
  const files = isFolder ? await readChartFolder(origin) : new Map([['', readFile(origin)]]);
  if (isChart && !isFolder && !/\.t(ar\.)?gz$/.test(origin))
    throw new Error(`${origin} must be a chart's folder, or a .tgz`);
  return { files, origin, path: pathIn(root, origin) };
}

function readDefaultResource(file: string): Fields {
  const { items, problems } = readObjects(parseYaml(readFile(file)));
  refuseErrors(problems.map((problem) => inFile(file, { ...problem, hint: undefined })));
  if (!items[0] || items.length > 1) throw new Error(`${file} must hold one object, and holds ${items.length}`);
  return items[0].object;
}

/** Both become parts of paths, so they are checked before anything else is done with them. */
function checkIdentity(module: string, version: string): void {
  const template = { ...TEMPLATE, metadata: { name: 'any' }, spec: { moduleName: module, version } };
  const [problem] = schemaProblems(ModuleTemplate, template, (path) => ({
    line: 1,
    typed: path.at(-1) === 'version' ? version : module,
  }));
  if (problem) throw new Error(problem.message.replace(/^spec\.(module|version)(Name)?/, 'the $1'));
}

type Described = ReleaseInputs & { settings?: Settings; notes?: Finding[] };

/** The inputs that modulectl's file stands for. Files that are given beside it take the place of those that it names. */
function fromModuleConfig(file: string, given: ReleaseInputs): Described {
  if (given.module !== undefined) throw new Error(`${file} names the module and its version: leave them out`);
  const config = readModuleConfig(file, readFile(file));
  const located = (place?: string): string | undefined =>
    place ? (isUrl(place) ? place : join(dirname(file), place)) : undefined;
  const [manifest, defaultCR] = [located(config.manifest), given.defaultResource ?? located(config.defaultCR)];
  const published = config.resources?.find(({ name }) => name === RAW_MANIFEST)?.link;
  const isRemote = given.defaultResource === undefined && isUrl(defaultCR ?? '');
  const message =
    'defaultCR is a URL, which is not downloaded, so the default resource is that of the previous version, if any: pass the file with --default-resource';
  return {
    ...given,
    module: moduleNameIn(config),
    version: config.version,
    manifest: given.manifest ?? (manifest && !isUrl(manifest) ? manifest : (published ?? manifest)),
    defaultResource: isRemote ? undefined : defaultCR,
    settings: settingsIn(config),
    notes: isRemote ? [{ ...warning('default-resource-not-read', message), file }] : [],
  };
}

/** Reads the files that a release is made of. `root` is that of the repository. */
export async function readInputs(root: string, given: ReleaseInputs): Promise<ReadInputs> {
  const described: Described = given.moduleConfig === undefined ? given : fromModuleConfig(given.moduleConfig, given);
  const { module, version, manifest, chart, values, defaultResource, settings = {}, notes = [] } = described;
  if (!module || !version) throw new Error('name the module and its version, or pass --module-config FILE');
  checkIdentity(module, version);
  if (!manifest && !chart) throw new Error('say what the version installs, with --manifest FILE or --chart DIR');
  if (values !== undefined && !chart) throw new Error('--values is for a chart: pass --chart, or leave it out');
  const places = { [RAW_MANIFEST]: manifest, [HELM_RESOURCE.chart]: chart, [HELM_RESOURCE.values]: values };
  const contents = new Map<string, Content>();
  for (const [name, place] of Object.entries(places))
    if (place !== undefined) contents.set(name, await readContent(root, name, place));
  const spec = {
    ...settings.spec,
    ...(defaultResource !== undefined && { data: readDefaultResource(defaultResource) }),
  };
  const all = [manifest, chart, values, defaultResource, given.moduleConfig];
  const inRepo = all.flatMap((place) => (place && pathIn(root, place)) || []);
  return { module, version, contents, settings: { ...settings, spec }, inRepo, notes };
}
