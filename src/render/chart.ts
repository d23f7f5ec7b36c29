import { LRUCache } from 'lru-cache';
import { describe, idOf, refOf, type Unstructured, withMetadata } from '../api/object.ts';
import { groupBy, remember } from '../base/collections.ts';
import { canonicalJson, hashOf, sha256 } from '../base/hash.ts';
import { storedChart } from '../config/chart-storage.ts';
import type { Desired } from '../deploy/model.ts';
import type { Files } from '../files/contents.ts';
import { ReadError } from '../files/problem.ts';
import { asValuesFile } from '../files/yaml/print.ts';
import { hookOf } from '../marks/hooks.ts';
import type { ChartRequest } from '../release/chart-values.ts';
import { chartInArchive } from '../sources/chart.ts';
import { RenderCache } from './cache.ts';
import { factsOf, helmTemplate, later } from './helm.ts';
import { objectsInDocument, objectsInOutput } from './output.ts';
import { inTurn, RENDER_FAILED, type RenderOptions } from './program.ts';
import { compareRenders, refuseUnstable, stableDesired } from './stability.ts';

export interface Chart {
  digest: string;
  files: Files;
}

export interface RenderedChart {
  /** Of the chart and the request. */
  digest: string;
  objects: Desired[];
  /** The templates that call `lookup`. */
  lookups: string[];
  /** Some ignored field differs in each render, as a generated password does. */
  isGenerated: boolean;
  /** The memory that it shares with no earlier render, roughly. */
  size: number;
}

const DOCUMENT_BYTES = 32 * 2 ** 20;
const BYTES_PER_OBJECT = 50;

export async function chartFromPayload(digest: string, objects: Unstructured[]): Promise<Chart> {
  const stored = storedChart(objects);
  return { digest, files: stored instanceof Uint8Array ? await chartInArchive(stored) : stored };
}

function annotated(objects: Unstructured[], { annotate = [] }: ChartRequest): Unstructured[] {
  return annotate.reduce((all, { kind, name, annotations }) => {
    const isMeant = (object: Unstructured): boolean => object.kind === kind && object.metadata.name === name;
    if (!all.some(isMeant))
      throw new ReadError(RENDER_FAILED, `the overrides annotate ${kind} ${name}, which the chart does not render`);
    return all.map((object) => (isMeant(object) ? withMetadata(object, { annotations }) : object));
  }, objects);
}

/** helm accepts a CRD that two subcharts ship, and a hook for deletes that has another object's name. */
function withoutCopies(objects: Unstructured[]): Unstructured[] {
  return Array.from(groupBy(objects, (object) => idOf(refOf(object))).values(), (all) => {
    const running = all.filter((object) => hookOf(object)?.runs.length !== 0);
    const copies = running.length > 0 ? running : all.slice(0, 1);
    const [first] = copies as [Unstructured];
    if (copies.length === 1 || new Set(copies.map(canonicalJson)).size === 1) return first;
    throw new ReadError(RENDER_FAILED, `the chart renders ${describe(refOf(first))} twice, with different content`);
  });
}

/** Renders charts twice, and keeps each result under its inputs. Renders share the documents that they have in common. */
export class ChartRenderer {
  private readonly renders = new RenderCache<RenderedChart>({ sizeOf: ({ size }) => size });
  private readonly documents = new LRUCache<string, Unstructured[]>({ maxSize: DOCUMENT_BYTES });
  private readonly desired = new WeakMap<object, Desired>();

  constructor(private readonly options: RenderOptions = {}) {}

  /** Callers with different `audience` get different renders, and so different generated values. */
  render(chart: Chart, request: ChartRequest, audience = ''): Promise<RenderedChart> {
    const digest = hashOf([chart.digest, request]);
    return this.renders.get(`${digest} ${audience}`, () =>
      inTurn(`chart ${request.release}`, async () => ({ digest, ...(await this.renderTwice(chart.files, request)) })),
    );
  }

  private async renderTwice(files: Files, request: ChartRequest): Promise<Omit<RenderedChart, 'digest'>> {
    const values = request.values.map((document) => asValuesFile(document));
    let size = 0;
    const read = (text: string): Unstructured[] => {
      const key = sha256(text);
      const known = this.documents.get(key);
      const objects = known ?? objectsInDocument(text);
      this.documents.set(key, objects, { size: text.length + 1 });
      size += known ? BYTES_PER_OBJECT : text.length;
      return objects;
    };
    const once = async (options?: RenderOptions): Promise<Unstructured[]> =>
      withoutCopies(
        await objectsInOutput(await helmTemplate(files, { ...request, values }, { ...this.options, ...options }), read),
      );
    const first = annotated(await once(), request);
    // Installing nothing would prune everything that the last version had.
    if (first.every(hookOf))
      throw new ReadError(RENDER_FAILED, `it gives ${first.length > 0 ? 'nothing but hooks' : 'no objects'}`);
    const compared = compareRenders(first, annotated(await once(await later([files])), request));
    refuseUnstable(compared);
    return {
      objects: compared.map((one) => remember(this.desired, one.object, () => stableDesired(one))),
      lookups: (await factsOf(files)).lookups,
      isGenerated: compared.some(({ differing }) => differing.length > 0),
      size,
    };
  }
}
