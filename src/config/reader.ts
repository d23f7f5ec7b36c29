import type { Finding } from '../api/generated/types.ts';
import { CONVERSION, GIT_SYNC } from '../api/kinds.ts';
import { groupKind } from '../api/object.ts';
import { canonicalJson } from '../base/hash.ts';
import type { Listings } from '../files/manifests.ts';
import { FileCache } from '../files/objects/parsed-file.ts';
import { LimitError, ReadError } from '../files/problem.ts';
import { type Folder, type Located, Tree } from '../files/tree.ts';
import { CatalogCache } from '../olm/read/read.ts';
import type { ReadOptions } from './accept.ts';
import { Acceptor } from './accept.ts';
import { ChartCache } from './chart-payloads.ts';
import { type Declared, declaredOfKind, type Payload } from './declared.ts';
import { healthRuleFindings } from './health-rules.ts';
import { buildOverlay, type Kustomize } from './kustomize/build.ts';
import { overlaid } from './kustomize/overlay.ts';
import { SourceFinder } from './kustomize/walk.ts';
import { Loader } from './load.ts';
import { PayloadReader } from './payload-reader.ts';
import type { Sourced } from './sourced.ts';
import { unreachedChanges, unusedComponent } from './unreached.ts';

export const MISSING_PATH = 'missing-path';

function failure({ path, targetNamespace }: ReadOptions, code: string, message: string): Declared {
  const errors: Finding[] = [{ severity: 'error', code, message }];
  return {
    path,
    targetNamespace,
    objects: new Map(),
    rejected: new Map(),
    duplicates: new Map(),
    errors,
    notes: [],
    mayBeBroken: () => true,
    hasBlindSpot: true,
  };
}

async function withConversionsChecked(declared: Declared): Promise<Declared> {
  if (declaredOfKind(declared, CONVERSION).length === 0) return declared;
  // Imported late, because ajv's compiler and CEL are slow to load.
  const findings = (await import('./conversions.ts')).conversionFindings(declared);
  return {
    ...declared,
    errors: [...declared.errors, ...findings.filter(({ severity }) => severity === 'error')],
    notes: [...declared.notes, ...findings.filter(({ severity }) => severity !== 'error')],
  };
}

async function unreadFindings(
  { tree, finder, loader }: { tree: Tree; finder: SourceFinder; loader: Loader },
  payloads: PayloadReader,
  start: Located,
  base: Folder | undefined,
): Promise<Finding[]> {
  if (!base && finder.components.length === 0) return [];
  const reached = new Set([...finder.kustomizations, ...loader.reached()]);
  const isReached = (path: string): boolean => reached.has(path) || payloads.hasOwnFormat(path);
  const unused = finder.components.filter((path) => !isReached(path));
  const isToldOf = (path: string): boolean => isReached(path) || unused.includes(path);
  return [...unused.map(unusedComponent), ...(base ? await unreachedChanges(tree, start, base, isToldOf) : [])];
}

/** A GitSync stays where it is declared. One that moved itself would be deleted, and could not take the move back. */
function inTarget(sources: Sourced[], namespace: string): Sourced[] {
  const isSync = ({ kind }: Sourced): boolean => kind === groupKind(GIT_SYNC);
  return [
    ...sources.filter(isSync),
    ...overlaid(
      sources.filter((source) => !isSync(source)),
      namespace,
    ),
  ];
}

/** Turns trees into declared states. Parsed files are cached, so the next read parses only the files that differ. */
export class ConfigReader {
  private readonly files = new FileCache();
  private readonly listings: Listings = new WeakMap();
  private readonly catalogs = new CatalogCache();
  private readonly charts = new ChartCache();
  private readonly digests = new WeakMap<object, string>();
  private readonly acceptor = new Acceptor();

  constructor(private readonly kustomize: Kustomize) {}

  /** How many files the last `read` had to read. */
  get filesRead(): number {
    return this.files.reads + this.catalogs.reads + this.charts.reads;
  }

  async read(root: Folder, options: ReadOptions): Promise<Declared> {
    const { path } = options;
    for (const cache of [this.files, this.catalogs, this.charts]) cache.startRound();
    try {
      const declared = await this.declare(new Tree(root), options);
      return options.isBase ? declared : await withConversionsChecked(declared);
    } catch (error) {
      if (error instanceof LimitError) return failure(options, 'limit-exceeded', error.message);
      if (error instanceof ReadError) return failure(options, error.code, `path ${path} ${error.message}`);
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
    const finder = new SourceFinder(tree, this.files, findings, this.listings);
    const loader = new Loader(this.files, (source) => buildOverlay(source, tree, this.files, this.kustomize));
    const loaded = await loader.load(await finder.sourcesAt(start));
    const unwalked = findings.splice(0);

    const reader = new PayloadReader({
      tree,
      finder,
      loader,
      findings,
      catalogs: this.catalogs,
      charts: this.charts,
      digests: this.digests,
    });
    const { targetNamespace } = options;
    const placed = targetNamespace ? inTarget(loaded.objects, targetNamespace) : loaded.objects;
    const payloads = new Map<Sourced, Payload[]>();
    for (const source of placed) {
      if (source.links.length > 0) payloads.set(source, await reader.linkedFrom(source));
    }
    findings.push(...reader.contested(loaded.overlays));
    const sources = placed.filter(({ file }) => !reader.covers(file));
    findings.push(...(await healthRuleFindings(sources)));
    const { objects, rejected, duplicates } = await this.acceptor.accept(sources, payloads, options, findings);
    const isOwn = ({ file = '' }: { file?: string }): boolean => !reader.hasOwnFormat(file);
    const ownFindings = [...loaded.findings, ...unwalked].filter(isOwn);
    const broken = loaded.broken.filter(isOwn);
    // A file can be reached twice: under the path, and as a payload.
    const all = [
      ...new Map([...ownFindings, ...findings].map((finding) => [canonicalJson(finding), finding])).values(),
    ];
    const errors = all.filter(({ severity }) => severity === 'error');
    // After an error, a file may be unreached only because the way to it is broken.
    const unread = errors.length > 0 ? [] : await unreadFindings({ tree, finder, loader }, reader, start, options.base);
    const rejectedNames = new Set(Array.from(rejected.values(), ({ object }) => object.metadata.name));
    return {
      path: start.path,
      targetNamespace,
      encrypted: loaded.encrypted.filter(({ path }) => !reader.hasOwnFormat(path)),
      objects,
      rejected,
      duplicates,
      errors,
      notes: [...all.filter(({ severity }) => severity !== 'error'), ...unread],
      mayBeBroken: (name) =>
        rejectedNames.has(name) || broken.some(({ file, text }) => text?.includes(name) || file.includes(name)),
      hasBlindSpot: unwalked.some(isOwn) || broken.some(({ text }) => !text),
    };
  }
}
