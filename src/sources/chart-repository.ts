import { valid } from 'semver';
import { valueAt } from '../base/fields.ts';
import { hashOf } from '../base/hash.ts';
import { cut } from '../base/text.ts';
import { LIMITS } from '../files/limits.ts';
import { parseYaml } from '../files/yaml/parse.ts';
import type { Artifact } from './artifact.ts';
import { chartFolder, openOciChart } from './chart.ts';
import { type Download, download, openUrl } from './http.ts';
import { type ImageOptions, listTags } from './oci/image.ts';
import { selectedChartVersion } from './versions.ts';

export interface ChartQuery {
  /** Of the repository. */
  url: string;
  name: string;
  /** A version or a range. By default the highest. */
  version?: string;
}

type Access = Pick<Download, 'hosts' | 'signal' | 'authorize'>;

const INDEX_BYTES = 128 * 2 ** 20;

/** A public index can have 30 MiB, so only this chart's part is parsed, if the index is laid out as helm writes it. */
function entriesIn(index: Buffer, name: string): unknown {
  const text = index.toString();
  if (text.trimStart().startsWith('{')) return valueAt(JSON.parse(text), ['entries', name]);
  const start = text.indexOf(`\n  ${name}:\n`) + 1;
  const length = text.slice(start).search(/\n( {2})?[^\s#-]/);
  const own =
    start > 0
      ? parseYaml(Buffer.from(`entries:\n${text.slice(start, length < 0 ? undefined : start + length)}`))
      : undefined;
  const { documents, problems } = own?.problems.length === 0 ? own : parseYaml(index);
  if (problems[0]) throw new Error(`index.yaml does not list ${name}, or cannot be read: ${problems[0].message}`);
  return valueAt(documents[0]?.value, ['entries', name]);
}

async function packageUrl({ url, name, version }: ChartQuery, access: Access): Promise<string> {
  const base = `${url.replace(/\/+$/, '')}/`;
  const entries = entriesIn(await download({ ...access, url: `${base}index.yaml`, maxBytes: INDEX_BYTES }), name);
  if (!Array.isArray(entries)) throw new Error(`the repository has no chart ${cut(name, 100)}`);
  const urls = new Map(entries.map((entry) => [String(valueAt(entry, ['version'])), valueAt(entry, ['urls', 0])]));
  const found = urls.get(selectedChartVersion([...urls.keys()], version));
  if (typeof found !== 'string' || !URL.canParse(found, base))
    throw new Error('index.yaml has no URL for this version');
  return new URL(found, base).href;
}

/** A chart of a repository with an `index.yaml`. An exact version never changes, so polling it costs no request. */
export async function openIndexedChart(query: ChartQuery, access: Access): Promise<Artifact> {
  const known = valid(query.version) ? undefined : await packageUrl(query, access);
  async function files(): ReturnType<Artifact['files']> {
    const url = known ?? (await packageUrl(query, access));
    // As with helm, the login goes only to the repository's own server.
    const authorize = new URL(url).origin === new URL(query.url).origin ? access.authorize : undefined;
    const artifact = await openUrl({ ...access, authorize, url, maxBytes: LIMITS.fileBytes, archive: 'allowed' });
    return chartFolder(await artifact.files());
  }
  return { digest: hashOf([query, known]), files };
}

export async function openRegistryChart({ url, name, version }: ChartQuery, options: ImageOptions): Promise<Artifact> {
  const reference = `${url.replace(/\/+$/, '')}/${name}`;
  const tags = valid(version) ? undefined : (await listTags(reference, options)).map((tag) => tag.replace('_', '+'));
  return openOciChart(`${reference}:${tags ? selectedChartVersion(tags, version) : version}`, options);
}
