import type { App, FetchStep } from '../api/generated/types.ts';
import { remember } from '../base/collections.ts';
import { messageOf } from '../base/text.ts';
import type { Desired } from '../deploy/model.ts';
import { desiredOf } from '../deploy/model.ts';
import type { Context } from '../kube/context.ts';
import type { Digested } from '../render/cache.ts';
import { RenderCache } from '../render/cache.ts';
import { renderPlain } from '../render/plain.ts';
import { untemplatedObjects } from '../render/ytt.ts';
import { Fetcher } from '../sources/git/fetcher.ts';
import { SignIns } from '../sources/oci/sign-ins.ts';
import type { Fetching } from './fetch.ts';
import { openStep } from './fetch.ts';

const EMPTY = 'no .yaml, .yml or .json file holds an object: an empty set is refused';

/** Fetches and renders one App's objects. It holds only caches, so dropping it just costs another fetch. */
export class AppContent {
  /** `cache` and `fetchers` are keyed by the index of the fetch step. */
  private readonly cache = new RenderCache<Digested & { objects: Desired[] }>({ sizeOf: () => 1 });
  private readonly fetchers = new Map<number, Fetcher>();
  private readonly signIns = new SignIns();

  constructor(private readonly context: Pick<Context, 'cluster' | 'hosts'>) {}

  /** Resolves to all objects or throws. An empty result throws too, since deploying it would prune everything. */
  async of({ spec, metadata }: App, signal: AbortSignal): Promise<Desired[]> {
    const steps: Desired[][] = [];
    for (const [index, step] of (spec.fetch ?? []).entries()) {
      const fetcher = (): Fetcher => remember(this.fetchers, index, () => new Fetcher());
      const fetching = { ...this.context, namespace: metadata.namespace ?? '', signal, fetcher, signIns: this.signIns };
      const objects = await this.render(index, step, fetching).catch((error: unknown) => {
        throw new Error(`spec.fetch[${index}]: ${messageOf(error)}`);
      });
      steps.push(objects);
    }
    if (steps.some((objects) => objects.length > 0)) return steps.flat();
    throw new Error(`${EMPTY}, so delete the App instead`);
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.fetchers.values(), (fetcher) => fetcher.close()));
  }

  private async render(index: number, step: FetchStep, fetching: Fetching): Promise<Desired[]> {
    const [artifact, subPath] = [await openStep(step, fetching), (step.git ?? step.http ?? step.image)?.subPath];
    const digest = `${artifact.digest} ${subPath}`;
    const render = async (): Promise<Digested & { objects: Desired[] }> => {
      const objects = await renderPlain(await artifact.files(), subPath, untemplatedObjects);
      return { digest, objects: objects.map((object) => desiredOf(object)) };
    };
    const renderOnce = step.image ? () => this.signIns.invalid.unlessKnown(digest, render) : render;
    const { objects } = await this.cache.get(String(index), renderOnce, { digest });
    // An empty answer would otherwise prune all that this step gave before.
    if (!step.inline && objects.length === 0) throw new Error(EMPTY);
    return objects;
  }
}
