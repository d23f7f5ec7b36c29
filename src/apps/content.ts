import { posix } from 'node:path';
import type { App, FetchStep, TemplateStep } from '../api/generated/types.ts';
import { LABEL } from '../api/names.ts';
import { lazy, remember } from '../base/collections.ts';
import { hashOf } from '../base/hash.ts';
import { messageOf } from '../base/text.ts';
import { type Desired, desiredOf } from '../deploy/model.ts';
import { type Files, listFiles, movedTo, readFiles } from '../files/contents.ts';
import { asResult, ReadError } from '../files/problem.ts';
import type { Folder } from '../files/tree.ts';
import type { YamlFile } from '../files/yaml/parse.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Context } from '../kube/context.ts';
import { type Digested, RenderCache } from '../render/cache.ts';
import { refuseKappConfig, withoutKappInstructions } from '../render/kapp.ts';
import { locateIn, plainObjects, renderPlain } from '../render/plain.ts';
import { MISSING_PROGRAM } from '../render/program.ts';
import { isForYtt } from '../render/ytt.ts';
import { Fetcher } from '../sources/git/fetcher.ts';
import { SignIns } from '../sources/oci/sign-ins.ts';
import { clusterFacts } from './downward.ts';
import { type AppArtifact, openStep } from './fetch.ts';
import { insidePath } from './inline.ts';
import { digestOfStep, readyStep } from './step-inputs.ts';
import { type AppObjects, templated } from './template.ts';

const EMPTY = 'no .yaml, .yml or .json file holds an object: an empty set is refused';

/** One fetch step of one pass. */
interface Fetched extends AppArtifact {
  step: FetchStep;
  subPath?: string;
}

function inField<T>(field: string, work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    throw new Error(`${field}: ${messageOf(error)}`);
  });
}

function hasNoOptions({ ytt }: TemplateStep): boolean {
  return ytt !== undefined && Object.entries(ytt).every(([name, value]) => name === 'ignoreUnknownComments' || !value);
}

/** What ytt would make of files that have nothing for it to do. Undefined if any file has. */
async function untemplated(root: Folder, subPath: string | undefined): Promise<Desired[] | undefined> {
  const files: [string, YamlFile][] = [];
  await renderPlain(root, subPath, (path, yaml) => {
    files.push([path, yaml]);
    return [];
  });
  if (files.some(([path, yaml]) => isForYtt(path, yaml))) return undefined;
  for (const [path, yaml] of files) refuseKappConfig(path, yaml);
  return files
    .flatMap(([path, yaml]) => withoutKappInstructions(plainObjects(path, yaml)))
    .map((object) => desiredOf(object));
}

/** False for a file that no template step makes anything of. */
function hasContent([path, bytes]: [string, Uint8Array]): boolean {
  if (/(^|\/)(readme|licen[cs]e|notice|\.git)[^/]*$|\.md$/i.test(path)) return false;
  return /^[ \t]*(#@|(?!---|\.\.\.)[^\s#])/m.test(new TextDecoder().decode(bytes.subarray(0, 2 ** 20)));
}

async function filesOfStep({ step, subPath, files }: Fetched): Promise<Files> {
  const { tree, start } = await locateIn(await files(), subPath);
  const { path, entry } = start;
  const read = await readFiles(
    entry.kind === 'file' ? new Map([[posix.basename(path), { path, entry }]]) : await listFiles(tree, { path, entry }),
  );
  if (!step.inline && ![...read].some(hasContent))
    throw new Error('it gives no file with any content: an empty set is refused');
  return read;
}

/** Fetches and renders one App's objects. It holds only caches, so dropping it just costs another fetch. */
export class AppContent {
  /** `plain` and `fetchers` are keyed by the index of the fetch step. */
  private readonly plain = new RenderCache<Digested & { objects?: Desired[] }>({ sizeOf: () => 1 });
  private readonly fetchers = new Map<number, Fetcher>();
  private readonly signIns = new SignIns();
  /** A refusal is kept too, so that a template that loops is not run again at each retry. */
  private rendered?: { digest: string; result: AppObjects | ReadError };

  constructor(private readonly context: Pick<Context, 'cluster' | 'hosts'>) {}

  /** Resolves to all objects or throws. An empty result throws too, since deploying it would prune everything. */
  async of(app: App, signal: AbortSignal, destination: Cluster = this.context.cluster): Promise<AppObjects> {
    const fetched: Fetched[] = [];
    for (const [index, step] of (app.spec.fetch ?? []).entries())
      fetched.push(await inField(`spec.fetch[${index}]`, this.open(app, index, step, signal)));
    const plain = (app.spec.template ?? []).every(hasNoOptions) ? await this.plainObjects(app, fetched) : undefined;
    const result = plain
      ? { objects: plain, passwords: [], notes: [], secrets: [] }
      : await this.render(app, fetched, signal, destination);
    if (result.objects.length > 0) return result;
    throw new Error(
      `${plain ? EMPTY : 'the templates give no objects: an empty set is refused'}, so delete the App instead`,
    );
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.fetchers.values(), (fetcher) => fetcher.close()));
  }

  private async open({ metadata }: App, index: number, step: FetchStep, signal: AbortSignal): Promise<Fetched> {
    const [{ signIns }, subPath] = [this, (step.git ?? step.http ?? step.image)?.subPath];
    const fetcher = (): Fetcher => remember(this.fetchers, index, () => new Fetcher());
    const artifact = await openStep(step, {
      ...this.context,
      namespace: metadata.namespace ?? '',
      signal,
      fetcher,
      signIns,
    });
    return { ...artifact, step, subPath, digest: `${artifact.digest} ${subPath}`, files: lazy(artifact.files) };
  }

  /** An image that is invalid is not pulled again at each retry. */
  private once<T>({ step, digest }: Fetched, purpose: string, read: () => Promise<T>): Promise<T> {
    return step.image || step.imgpkgBundle ? this.signIns.invalid.unlessKnown(`${purpose} ${digest}`, read) : read();
  }

  private async plainObjects(app: App, fetched: Fetched[]): Promise<Desired[] | undefined> {
    const steps: (Desired[] | undefined)[] = [];
    for (const [index, one] of fetched.entries()) {
      const { digest, files, subPath } = one;
      const read = (): Promise<Digested & { objects?: Desired[] }> =>
        this.once(one, 'plain', async () => ({ digest, objects: await untemplated(await files(), subPath) }));
      const { objects } = await inField(`spec.fetch[${index}]`, this.plain.get(String(index), read, { digest }));
      if (!objects) return undefined;
      // An Extension keeps its bundle in Secrets only because it may hold some.
      const isSecret =
        one.step.inline?.pathsFrom?.some(({ secretRef }) => secretRef) && !app.metadata.labels?.[LABEL.extension];
      steps.push(isSecret ? objects.map((item) => ({ ...item, secrets: [] })) : objects);
    }
    // An empty answer would otherwise prune all that this step gave before.
    const empty = steps.findIndex((objects, index) => objects?.length === 0 && !fetched[index]?.step.inline);
    if (empty >= 0) throw new Error(`spec.fetch[${empty}]: ${EMPTY}`);
    return steps.flatMap((objects) => objects ?? []);
  }

  /** As in kapp-controller, a lone step's files are at the root, and otherwise under each step's path or index. */
  private async filesOf(fetched: Fetched[]): Promise<{ files: Files; secret: Uint8Array[] }> {
    const files = new Map<string, Uint8Array>();
    for (const [index, one] of fetched.entries()) {
      const folder = insidePath(one.step.path || (fetched.length > 1 ? String(index) : ''));
      const own = await inField(
        `spec.fetch[${index}]`,
        this.once(one, 'files', () => filesOfStep(one)),
      );
      for (const [path, bytes] of movedTo(folder, own)) {
        if (files.has(path))
          throw new Error(`spec.fetch[${index}]: an earlier step has ${path} too: give each its own path`);
        files.set(path, bytes);
      }
    }
    return { files, secret: (await Promise.all(fetched.map(({ secret }) => secret?.() ?? []))).flat() };
  }

  private async render(app: App, fetched: Fetched[], signal: AbortSignal, destination: Cluster): Promise<AppObjects> {
    const around = { ...this.context, namespace: app.metadata.namespace ?? '', app, facts: clusterFacts(destination) };
    const steps = await Promise.all(
      (app.spec.template ?? []).map((step, index) => inField(`spec.template[${index}]`, readyStep(step, around))),
    );
    const digest = hashOf([
      app.metadata.uid,
      fetched.map(({ digest, step }) => [digest, step.path]),
      steps.map(digestOfStep),
    ]);
    if (this.rendered?.digest !== digest) {
      const result = await templated(app, await this.filesOf(fetched), steps, signal).catch(asResult);
      if (result instanceof ReadError && result.code === MISSING_PROGRAM) throw result;
      this.rendered = { digest, result };
    }
    if (this.rendered.result instanceof ReadError) throw this.rendered.result;
    return this.rendered.result;
  }
}
