import { valueAt } from '../base/fields.ts';
import { messageOf } from '../base/text.ts';
import { type Files, listFiles, readFiles } from '../files/contents.ts';
import { LIMITS } from '../files/limits.ts';
import { ReadError } from '../files/problem.ts';
import { type Folder, Tree } from '../files/tree.ts';
import { unpack } from './archive.ts';
import type { Artifact } from './artifact.ts';
import { OciClient } from './oci/client.ts';
import type { ImageOptions } from './oci/image.ts';
import { digestAt } from './oci/json.ts';
import { parseReference } from './oci/reference.ts';

const CHART_LAYER = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip';

/** A packaged chart has its files in one folder. */
export async function chartFolder(archive: Folder | undefined): Promise<Folder> {
  const [[, only] = [], second] = (await archive?.list()) ?? [];
  if (only?.kind === 'folder' && !second && (await only.list()).has('Chart.yaml')) return only;
  throw new Error('it is not a packaged chart, which is a .tgz of one folder with a Chart.yaml');
}

/** The files of a packaged chart. Helm applied `.helmignore` when it packed them, and must not apply it to the subcharts now. */
export async function chartFiles(entry: Folder): Promise<Files> {
  const listed = await listFiles(new Tree(entry, 'the chart'), { path: '', entry });
  listed.delete('.helmignore');
  return readFiles(listed);
}

export async function chartInArchive(bytes: Uint8Array, name = 'the chart'): Promise<Files> {
  try {
    return await chartFiles(await chartFolder(await unpack(Buffer.from(bytes))));
  } catch (error) {
    throw new ReadError('invalid-chart', `cannot unpack ${name} (${messageOf(error)})`);
  }
}

/** A chart in a registry. A tag cannot hold the `+` of a version, so helm pushes it as `_`. */
export async function openOciChart(reference: string, options: ImageOptions): Promise<Artifact> {
  const { registry, repository, version } = parseReference(reference.replaceAll('+', '_'));
  const client = new OciClient(registry, options);
  const digest = await client.resolve(repository, version);
  async function files(): Promise<Folder> {
    const { layers } = (await client.manifest(repository, digest)).document;
    const layer = [layers].flat().find((one) => valueAt(one, ['mediaType']) === CHART_LAYER);
    if (!layer) throw new Error('it is not a Helm chart: push it with helm push');
    const blob = await client.blob(repository, digestAt(layer, ['digest'], 'a layer'), LIMITS.fileBytes);
    return chartFolder(await unpack(blob));
  }
  return { digest, files };
}
