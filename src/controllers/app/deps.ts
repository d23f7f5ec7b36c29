import type { App, AppStatus } from '../../api/generated/types.ts';
import { APP } from '../../api/kinds.ts';
import { keyOf } from '../../api/object.ts';
import { AppContent } from '../../apps/content.ts';
import type { Verdict } from '../../apps/verdict.ts';
import { remember } from '../../base/collections.ts';
import { RemoteClusters } from '../../fleet/clients.ts';
import { Cascades } from '../../kube/cascade.ts';
import type { Context } from '../../kube/context.ts';
import { Queue } from '../../kube/queue.ts';
import { ServedObjects } from '../../kube/served-objects.ts';
import { InputWatches } from './inputs.ts';
import { KappController } from './kapp-controller.ts';
import { statusFor } from './status.ts';

export class AppDeps {
  readonly apps: ServedObjects<App>;
  /** Absent if Sluice deploys Apps whether or not kapp-controller is installed. */
  readonly kapp?: KappController;
  readonly cascades: Cascades;
  readonly remotes: RemoteClusters;
  readonly queue: Queue;
  readonly inputs: InputWatches;
  private readonly contents = new Map<string, AppContent>();
  /** Apps that have not succeeded since they failed. A new generation takes the failure out of the status. */
  private readonly failing = new Set<string>();

  constructor(
    readonly context: Context,
    yieldsToKapp: boolean,
  ) {
    this.apps = new ServedObjects(context, APP);
    this.queue = new Queue(context.clock, { firstMs: 250, maxMs: 60_000 });
    this.inputs = new InputWatches(context, (key) => this.queue.add(key));
    this.cascades = new Cascades(context.cluster);
    this.remotes = new RemoteClusters(context, context.hosts);
    this.kapp = yieldsToKapp ? new KappController(context) : undefined;
  }

  content(app: App): AppContent {
    return remember(this.contents, keyOf(app), () => new AppContent(this.context));
  }

  async forget(key: string): Promise<void> {
    const content = this.contents.get(key);
    this.contents.delete(key);
    this.failing.delete(key);
    this.inputs.forget(key);
    await content?.close();
  }

  async close(): Promise<void> {
    await Promise.all([...this.contents.keys()].map((key) => this.forget(key)));
  }

  async write(app: App, status: AppStatus): Promise<void> {
    await this.context.reporter.replaceStatus(this.apps.cacheOf(keyOf(app)), app, status);
  }

  /** Writes a verdict on the generation of `app`. A new failure, and the end of one, also become an Event. */
  async report(app: App, verdict: Verdict): Promise<void> {
    const key = keyOf(app);
    const [before, status] = [this.apps.get(key)?.status, statusFor(app, verdict)];
    await this.write({ ...app, status: before }, status);
    if (before?.usefulErrorMessage) this.failing.add(key);
    const failure = status.usefulErrorMessage;
    if (failure && failure !== before?.usefulErrorMessage)
      await this.context.reporter.event(app, 'Warning', verdict.type, failure);
    if (verdict.type === 'ReconcileSucceeded' && this.failing.delete(key))
      await this.context.reporter.event(app, 'Normal', 'Recovered', 'it is applied and healthy');
  }
}
