import pMap from 'p-map';
import type { Unstructured } from '../api/object.ts';
import { remember } from '../base/collections.ts';
import { mebibytes } from '../base/text.ts';
import { BlobCache } from '../files/blob-cache.ts';
import { listFiles, tooLarge } from '../files/contents.ts';
import { LIMITS } from '../files/limits.ts';
import { inFile, ReadError } from '../files/problem.ts';
import { CIPHERTEXT_START } from '../files/sops/tokens.ts';
import { type File, isWithin, type Located } from '../files/tree.ts';
import { HELM_RESOURCE } from '../release/chart.ts';
import type { CatalogTools } from './catalog-payloads.ts';
import { readOverrides, readValues } from './chart-settings.ts';
import { archiveObject, fileObject } from './chart-storage.ts';
import type { Payload } from './declared.ts';
import { objectDigest, payloadDigest } from './payloads.ts';

interface ChartBlob {
  bytes?: Uint8Array;
  /** The blob as a stored file, by each path that it has in a chart. */
  objects: Map<string, Unstructured>;
}

export class ChartCache extends BlobCache<ChartBlob> {
  constructor() {
    super(LIMITS.fileBytes, (bytes) => ({ bytes, objects: new Map() }));
  }
}

type Content = Pick<Payload, 'objects' | 'borrowed'>;

/** Reads a template's chart, values and overrides as payloads. */
export class ChartPayloads {
  /** These files and folders are no manifests, so what a walk has found wrong with them does not count. */
  readonly paths = new Set<string>();

  constructor(private readonly tools: CatalogTools & { charts: ChartCache }) {}

  async read(link: string, resource: string, target: Located): Promise<Payload[]> {
    this.paths.add(target.path);
    const content = await (resource === HELM_RESOURCE.chart ? this.chart(target) : this.settings(resource, target));
    if (!content) return [];
    for (const path of content.borrowed ?? []) this.paths.add(path);
    const digests = content.objects.map((object) => remember(this.tools.digests, object, () => objectDigest(object)));
    return [{ link, path: target.path, digest: payloadDigest(digests), ...content }];
  }

  private async chart({ path, entry }: Located): Promise<Content> {
    if (entry.kind === 'file') {
      if (!/\.t(ar\.)?gz$/.test(path)) throw new ReadError('invalid-chart', "must be a chart's folder, or a .tgz");
      return { objects: [await this.stored('', { path, entry })] };
    }
    const files = await listFiles(this.tools.tree, { path, entry });
    if (!files.has('Chart.yaml')) throw new ReadError('invalid-chart', 'is a folder with no Chart.yaml');
    const objects = await pMap(files, ([name, file]) => this.stored(name, file), { concurrency: 32 });
    const size = objects.reduce((sum, { text, base64 }) => sum + String(text ?? base64).length, 0);
    if (size > LIMITS.chartBytes)
      throw new ReadError('limit-exceeded', `is past the limit of ${mebibytes(LIMITS.chartBytes)}`);
    return { objects, borrowed: [...files.values()].map((file) => file.path).filter((real) => !isWithin(real, path)) };
  }

  /** An archive has no `name`. */
  private async stored(name: string, { path, entry }: Located<File>): Promise<Unstructured> {
    const { bytes, objects } = await this.tools.charts.load(entry);
    if (!bytes) throw tooLarge(path);
    return remember(objects, name, () => (name ? fileObject(name, bytes) : archiveObject(bytes)));
  }

  private async settings(resource: string, { path, entry }: Located): Promise<Content | undefined> {
    if (entry.kind !== 'file') throw new ReadError('invalid-values', 'must be a file, not a folder');
    const yaml = await this.tools.loader.yaml(entry);
    if (yaml.text.includes(CIPHERTEXT_START))
      throw new ReadError(
        'invalid-payload',
        "is encrypted, and a module's values are stored and previewed as they are: have the chart refer to a Secret",
      );
    const { object, problems } = (resource === HELM_RESOURCE.values ? readValues : readOverrides)(yaml);
    for (const problem of problems) this.tools.findings.push(inFile(path, problem));
    return problems.length > 0 ? undefined : { objects: [object] };
  }
}
