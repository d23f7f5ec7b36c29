import type { Unstructured } from '../api/object.ts';
import { hashOf } from '../base/hash.ts';
import { storedSettings } from '../config/chart-storage.ts';
import { REPO_LINK } from '../config/payloads.ts';
import { LIMITS } from '../files/limits.ts';
import type { Context } from '../kube/context.ts';
import type { ChartInputs, ChartSource } from '../release/chart.ts';
import { type ChartSettings, chartRequest } from '../release/chart-values.ts';
import type { ContentSource } from '../release/template.ts';
import { RenderCache, type RenderCacheOptions } from '../render/cache.ts';
import { type Chart, ChartRenderer, chartFromPayload, type RenderedChart } from '../render/chart.ts';
import { chartFiles, chartFolder, openOciChart } from '../sources/chart.ts';
import { openUrl } from '../sources/http.ts';
import type { RegistryCredentials } from '../sources/oci/pull-secret.ts';

interface Loaded {
  /** Of the chart and its values files. */
  digest: string;
  chart: Chart;
  settings: ChartSettings;
}

/** Where content comes from: for the agent its cluster and the network, and for a preview the checkout. */
export interface ContentAccess extends Pick<Context, 'hosts' | 'signal' | 'clock'> {
  credentials?: RegistryCredentials;
  payload(digest: string): Promise<Unstructured[]>;
}

/** The objects that sync has stored for a `repo:` link. */
export function payloadAt(access: ContentAccess, { link, digest }: ContentSource): Promise<Unstructured[]> {
  if (digest) return access.payload(digest);
  throw new Error(
    link.startsWith(REPO_LINK)
      ? 'a repo: link works only in a template that sync has applied'
      : 'values must be a repo: link',
  );
}

/** Each version's chart and values, fetched once, and rendered once for each set of values. */
export class ModuleCharts {
  private readonly loaded: RenderCache<Loaded>;
  private readonly renderer: ChartRenderer;

  constructor(
    private readonly access: ContentAccess,
    failures: RenderCacheOptions<Loaded>['failures'],
  ) {
    const sizeOf = ({ chart }: Loaded): number =>
      [...chart.files.values()].reduce((sum, { length }) => sum + length, 0);
    this.loaded = new RenderCache({ sizeOf, failures });
    this.renderer = new ChartRenderer({ signal: access.signal });
  }

  async render(
    { chart: source, module, version }: { chart: ChartSource; module: string; version?: string },
    inputs: ChartInputs,
    audience?: string,
  ): Promise<{ digest: string; rendered: RenderedChart }> {
    const { digest, chart, settings } = await this.loaded.get(hashOf([source, version]), () => this.load(source));
    const request = chartRequest(settings, inputs, module, source.namespace);
    return { digest, rendered: await this.renderer.render(chart, request, audience) };
  }

  private async load({ values, overrides, ...source }: ChartSource): Promise<Loaded> {
    const parts = [values, overrides].filter((part) => part !== undefined);
    const stored = await Promise.all(parts.map(async (part) => payloadAt(this.access, part)));
    const chart = await this.fetch(source);
    const digest =
      parts.length > 0 ? `${chart.digest} with values ${hashOf(parts.map((part) => part.digest))}` : chart.digest;
    return { digest, chart, settings: storedSettings(stored.flat()) };
  }

  private async fetch(source: ContentSource): Promise<Chart> {
    const [{ link }, { hosts, signal, credentials }] = [source, this.access];
    if (link.startsWith(REPO_LINK)) return chartFromPayload(source.digest ?? '', await payloadAt(this.access, source));
    const isOci = /^oci:/i.test(link);
    const { digest, files } = await (isOci
      ? openOciChart(link, { hosts, signal, credentials })
      : openUrl({ url: link, hosts, signal, maxBytes: LIMITS.fileBytes, archive: 'allowed' }));
    return { digest, files: await chartFiles(isOci ? await files() : await chartFolder(await files())) };
  }
}
