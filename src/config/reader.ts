import { CRD, isKind } from '../api/builtin.ts';
import { remember } from '../api/collections.ts';
import type { Finding } from '../api/generated/types.ts';
import { canonicalJson, hashOf } from '../api/hash.ts';
import { ANNOTATION } from '../api/names.ts';
import { idOf, refOf, withMetadata, withNamespace } from '../api/object.ts';
import { type Declared, type DeclaredObject, NOTHING_DECLARED, type Payload } from './declared.ts';
import { duplicateFinding } from './duplicates.ts';
import { FileCache } from './files.ts';
import { Loader, type Sourced } from './load.ts';
import type { Item } from './objects.ts';
import { PayloadReader } from './payload-reader.ts';
import { payloadLinks } from './payloads.ts';
import { inFile, type Problem, ReadError } from './problem.ts';
import { schemaProblems } from './schema/explain.ts';
import { ownValidator } from './schema/own-kinds.ts';
import { offlineScope } from './scope.ts';
import { type Folder, Tree } from './tree.ts';
import { LimitError, Walker } from './walk.ts';

export interface ReadOptions {
  /** The folder to read, from the root. */
  path: string;
  /** For objects that name none. */
  namespace: string;
}

export const MISSING_PATH = 'missing-path';

function failure(code: string, message: string): Declared {
  return { ...NOTHING_DECLARED, errors: [{ severity: 'error', code, message }], mayBeBroken: () => true };
}

/** Turns trees into declared states. It keeps what it has parsed, so the next tree costs only what differs. */
export class ConfigReader {
  private readonly files = new FileCache();
  private readonly digests = new WeakMap<Item, string>();
  private readonly problems = new WeakMap<Item, Problem[]>();
  private readonly settled = new WeakMap<Item, { inputs: string; declared: DeclaredObject }>();

  /** How many files the last `read` had to read. */
  get filesRead(): number {
    return this.files.reads;
  }

  async read(root: Folder, options: ReadOptions): Promise<Declared> {
    this.files.startRound();
    try {
      return await this.declare(new Tree(root), options);
    } catch (error) {
      if (error instanceof LimitError) return failure('limit-exceeded', error.message);
      if (error instanceof ReadError) return failure(error.code, `path ${options.path} ${error.message}`);
      throw error;
    }
  }

  private async declare(tree: Tree, options: ReadOptions): Promise<Declared> {
    const start = await tree.find(options.path);
    if (!start) throw new ReadError(MISSING_PATH, 'does not exist in the repository');
    const findings: Finding[] = [];
    const walker = new Walker(tree, this.files, findings);
    const loader = new Loader(this.files);
    const loaded = await loader.load(await walker.sourcesAt(start));

    const reader = new PayloadReader({ tree, walker, loader, findings, digests: this.digests });
    const payloads = new Map<Sourced, Payload[]>();
    for (const source of loaded.objects) {
      if (payloadLinks(source.item.object).length > 0) payloads.set(source, await reader.linkedFrom(source));
    }
    const sources = loaded.objects.filter(({ file }) => !reader.covers(file));
    const { objects, rejected } = this.accept(sources, payloads, options.namespace, findings);
    // A file can be reached twice: under the path, and as a payload.
    const errors = new Map([...loaded.findings, ...findings].map((finding) => [canonicalJson(finding), finding]));
    const mayBeBroken = (name: string): boolean =>
      rejected.has(name) || loaded.brokenTexts.some((text) => text.includes(name));
    return { objects, errors: [...errors.values()], mayBeBroken };
  }

  private accept(
    sources: Sourced[],
    payloads: Map<Sourced, Payload[]>,
    fallback: string,
    findings: Finding[],
  ): { objects: Map<string, DeclaredObject>; rejected: Set<string> } {
    const isNamespaced = offlineScope(sources.flatMap(({ item: { object } }) => (isKind(object, CRD) ? [object] : [])));
    const objects = new Map<string, DeclaredObject>();
    const rejected = new Set<string>();
    const firsts = new Map<string, Sourced>();
    for (const source of sources) {
      const { item, file } = source;
      const problems = remember(this.problems, item, () => kindProblems(item));
      const namespace = isNamespaced(item.object)
        ? source.namespace || item.object.metadata.namespace || fallback
        : undefined;
      const declared = this.settle(source, namespace, payloads.get(source) ?? []);
      const first = remember(firsts, declared.id, () => source);
      findings.push(...problems.map((problem) => inFile(file, problem)));
      if (first !== source) findings.push(duplicateFinding(refOf(declared.object), first, source));
      else if (problems.length > 0) rejected.add(item.object.metadata.name);
      else objects.set(declared.id, declared);
    }
    return { objects, rejected };
  }

  private settle({ item, file }: Sourced, namespace: string | undefined, payloads: Payload[]): DeclaredObject {
    const digests =
      payloads.length > 0 && canonicalJson(Object.fromEntries(payloads.map(({ link, digest }) => [link, digest])));
    const inputs = `${file}\n${namespace}\n${digests}`;
    const known = this.settled.get(item);
    if (known?.inputs === inputs) return known.declared;
    const placed = withNamespace(item.object, namespace);
    const object = digests ? withMetadata(placed, { annotations: { [ANNOTATION.payloads]: digests } }) : placed;
    const declared = { id: idOf(refOf(object)), object, hash: hashOf(object), file, locate: item.locate, payloads };
    this.settled.set(item, { inputs, declared });
    return declared;
  }
}

function kindProblems({ object, locate }: Item): Problem[] {
  const validate = ownValidator(object);
  return validate ? schemaProblems(validate, object, locate) : [];
}
