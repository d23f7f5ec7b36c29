import type { App, FetchStep } from '../../api/generated/types.ts';
import { messageOf } from '../../api/text.ts';
import type { Desired } from '../../deploy/model.ts';
import type { Context } from '../../kube/context.ts';
import { readInline } from './inline.ts';
import { Memo, type Parsed } from './memo.ts';

/** Fetches and reads one App's objects. Losing it costs a fetch. */
export class Content {
  private readonly memo = new Memo();

  constructor(private readonly context: Context) {}

  /** All of them or a failure, and never none. */
  async of({ spec, metadata }: App, signal: AbortSignal): Promise<Desired[]> {
    const files: Parsed[][] = [];
    try {
      for (const step of spec.fetch ?? []) files.push(await this.read(step, metadata.namespace ?? '', signal));
    } catch (error) {
      throw new Error(`spec.fetch[${files.length}]: ${messageOf(error)}`);
    } finally {
      this.memo.sweep();
    }
    const desired = files.flat().flatMap(({ objects }) => objects);
    if (desired.length > 0) return desired;
    throw new Error('no .yaml, .yml or .json file holds an object: an empty set is refused, so delete the App instead');
  }

  async close(): Promise<void> {}

  private read({ inline }: FetchStep, namespace: string, _signal: AbortSignal): Promise<Parsed[]> {
    if (!inline) throw new Error('only inline is supported');
    return readInline(inline, { cluster: this.context.cluster, namespace, memo: this.memo });
  }
}
