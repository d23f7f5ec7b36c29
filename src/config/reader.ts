import { crdsIn } from '../api/builtin.ts';
import { remember } from '../api/collections.ts';
import type { Finding } from '../api/generated/types.ts';
import { canonicalJson } from '../api/hash.ts';
import { CONVERSION } from '../api/kinds.ts';
import { refOf } from '../api/object.ts';
import { CatalogCache } from '../catalog/read/read.ts';
import { type Declared, type DeclaredObject, declaredOfKind, findingAt, type Payload } from './declared.ts';
import { duplicateFinding } from './duplicates.ts';
import { FileCache } from './files.ts';
import { buildOverlay, type Kustomize } from './kustomize/build.ts';
import { Loader, type Sourced } from './load.ts';
import { PayloadReader } from './payload-reader.ts';
import { payloadLinks } from './payloads.ts';
import { inFile, LimitError, ReadError } from './problem.ts';
import { KindChecker } from './schema/kind-checker.ts';
import { offlineScope } from './scope.ts';
import { Settler } from './settle.ts';
import { type Folder, Tree } from './tree.ts';
import { Walker } from './walk.ts';

export interface ReadOptions {
  /** The folder to read, from the root. */
  path: string;
  /** For objects that name none. */
  namespace: string;
  /** For a revision that is only compared with: custom resources are not checked against their CRDs. */
  isBase?: boolean;
}

export const MISSING_PATH = 'missing-path';

function failure(path: string, code: string, message: string): Declared {
  const errors: Finding[] = [{ severity: 'error', code, message }];
  return { path, objects: new Map(), rejected: new Map(), errors, notes: [], mayBeBroken: () => true };
}

async function withConversionsChecked(declared: Declared): Promise<Declared> {
  if (declaredOfKind(declared, CONVERSION).length === 0) return declared;
  // ajv's compiler and CEL take a while to load.
  const findings = (await import('../crd/conversion/findings.ts')).conversionFindings(declared);
  return {
    ...declared,
    errors: [...declared.errors, ...findings.filter(({ severity }) => severity === 'error')],
    notes: [...declared.notes, ...findings.filter(({ severity }) => severity !== 'error')],
  };
}

/** Turns trees into declared states. It keeps what it has parsed, so the next tree costs only what differs. */
export class ConfigReader {
  private readonly files = new FileCache();
  private readonly catalogs = new CatalogCache();
  private readonly digests = new WeakMap<object, string>();
  private readonly checker = new KindChecker();
  private readonly settler = new Settler();

  constructor(private readonly kustomize: Kustomize) {}

  /** How many files the last `read` had to read. */
  get filesRead(): number {
    return this.files.reads + this.catalogs.reads;
  }

  async read(root: Folder, options: ReadOptions): Promise<Declared> {
    const { path } = options;
    this.files.startRound();
    this.catalogs.startRound();
    try {
      const declared = await this.declare(new Tree(root), options);
      return options.isBase ? declared : await withConversionsChecked(declared);
    } catch (error) {
      if (error instanceof LimitError) return failure(path, 'limit-exceeded', error.message);
      if (error instanceof ReadError) return failure(path, error.code, `path ${path} ${error.message}`);
      throw error;
    }
  }

  private async declare(tree: Tree, options: ReadOptions): Promise<Declared> {
    const start = await tree.find(options.path);
    if (!start) {
      const hint = /^(\/|\.\/)/.test(options.path) ? ": write it from the repository's root" : '';
      throw new ReadError(MISSING_PATH, `does not exist in the repository${hint}`);
    }
    const findings: Finding[] = [];
    const walker = new Walker(tree, this.files, findings);
    const loader = new Loader(this.files, (source) => buildOverlay(source, tree, this.files, this.kustomize));
    const loaded = await loader.load(await walker.sourcesAt(start));
    const underPath = [...loaded.findings, ...findings.splice(0)];

    const reader = new PayloadReader({
      tree,
      walker,
      loader,
      findings,
      catalogs: this.catalogs,
      digests: this.digests,
    });
    const payloads = new Map<Sourced, Payload[]>();
    for (const source of loaded.objects) {
      if (payloadLinks(source.item.object).length > 0) payloads.set(source, await reader.linkedFrom(source));
    }
    const sources = loaded.objects.filter(({ file }) => !reader.covers(file));
    const { objects, rejected } = await this.accept(sources, payloads, options, findings);
    const ownFindings = underPath.filter(({ file = '' }) => !reader.isOfCatalog(file));
    const brokenTexts = loaded.brokenTexts.filter((text) => !reader.isOfCatalog(text.slice(0, text.indexOf('\n'))));
    // A file can be reached twice: under the path, and as a payload.
    const all = [
      ...new Map([...ownFindings, ...findings].map((finding) => [canonicalJson(finding), finding])).values(),
    ];
    const rejectedNames = new Set(Array.from(rejected.values(), ({ object }) => object.metadata.name));
    return {
      path: start.path,
      objects,
      rejected,
      errors: all.filter(({ severity }) => severity === 'error'),
      notes: all.filter(({ severity }) => severity !== 'error'),
      mayBeBroken: (name) => rejectedNames.has(name) || brokenTexts.some((text) => text.includes(name)),
    };
  }

  private async accept(
    sources: Sourced[],
    payloads: Map<Sourced, Payload[]>,
    options: ReadOptions,
    findings: Finding[],
  ): Promise<Pick<Declared, 'objects' | 'rejected'>> {
    const items = sources.map(({ item }) => item);
    const crds = crdsIn(items.map(({ object }) => object));
    const isNamespaced = offlineScope(crds);
    const check = await this.checker.forRepo(items, crds, !options.isBase);
    const [objects, rejected] = [new Map<string, DeclaredObject>(), new Map<string, DeclaredObject>()];
    const firsts = new Map<string, Sourced>();
    const unchecked = new Map<string, DeclaredObject>();
    for (const source of sources) {
      const { item, file } = source;
      const verdict = check(item);
      const namespace = source.namespace || item.object.metadata.namespace || options.namespace;
      const declared = this.settler.settle(
        source,
        isNamespaced(item.object) ? namespace : undefined,
        payloads.get(source) ?? [],
      );
      const first = remember(firsts, declared.id, () => source);
      findings.push(...verdict.problems.map((problem) => inFile(file, problem)));
      for (const rule of verdict.unchecked) remember(unchecked, rule, () => declared);
      if (first !== source) findings.push(duplicateFinding(refOf(declared.object), first, source));
      else (verdict.problems.length > 0 ? rejected : objects).set(declared.id, declared);
    }
    for (const [message, first] of unchecked)
      findings.push(findingAt(first, [], { severity: 'info', code: 'not-checked', message }));
    return { objects, rejected };
  }
}
