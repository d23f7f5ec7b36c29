import type { Crd } from '../api/builtin.ts';
import { CLUSTER_SCOPED, CRD, crdsIn, definedKind } from '../api/builtin.ts';
import type { Finding } from '../api/generated/types.ts';
import { groupKind, refOf } from '../api/object.ts';
import { remember } from '../base/collections.ts';
import { inFile } from '../files/problem.ts';
import type { Folder } from '../files/tree.ts';
import { type Declared, type DeclaredObject, findingAt, type Payload } from './declared.ts';
import { duplicateFinding } from './duplicates.ts';
import { KindChecker } from './kind-checker.ts';
import { Settler } from './settle.ts';
import type { Sourced } from './sourced.ts';

const CRD_KIND = groupKind(CRD);

export interface ReadOptions {
  /** The folder to read, from the root. */
  path: string;
  /** The namespace for objects that name none. */
  namespace: string;
  /** Overrides the namespace of every object for the control plane. */
  targetNamespace?: string;
  /** Set for the base revision of a comparison, whose custom resources are not checked against their CRDs. */
  isBase?: boolean;
  /** The root of the revision that this one is compared with, to warn of changed files that are not read. */
  base?: Folder;
}

/** Tells without a cluster whether a `groupKind` is namespaced. An unknown kind counts as namespaced. */
function offlineScope(crds: Crd[]): (kind: string) => boolean {
  const defined = crds.filter((crd) => crd.spec.scope === 'Cluster').map(definedKind);
  const clusterWide = new Set([...CLUSTER_SCOPED, ...defined]);
  return (kind) => !clusterWide.has(kind);
}

/** Gives each object its identity, and sorts out those that break their schema or are declared twice. */
export class Acceptor {
  private readonly checker = new KindChecker();
  private readonly settler = new Settler();

  async accept(
    sources: Sourced[],
    payloads: ReadonlyMap<Sourced, Payload[]>,
    options: ReadOptions,
    findings: Finding[],
  ): Promise<Pick<Declared, 'objects' | 'rejected' | 'duplicates'>> {
    const crds = crdsIn(sources.filter(({ kind }) => kind === CRD_KIND).map(({ item }) => item.object));
    const isNamespaced = offlineScope(crds);
    const check = await this.checker.forRepo(sources, crds, !options.isBase);
    const namespaceOf = ({ kind, namespace, item }: Sourced): string | undefined =>
      isNamespaced(kind) ? namespace || item.object.metadata.namespace || options.namespace : undefined;
    const [objects, rejected] = [new Map<string, DeclaredObject>(), new Map<string, DeclaredObject>()];
    const [unchecked, duplicates] = [new Map<string, DeclaredObject>(), new Map<string, Finding>()];
    function repeat(first: DeclaredObject, again: DeclaredObject): void {
      const finding = duplicateFinding(refOf(again.object), first, again);
      findings.push(finding);
      remember(duplicates, again.id, () => finding);
    }
    for (const source of sources) {
      const verdict = check(source);
      const declared = this.settler.settle(source, namespaceOf(source), payloads.get(source) ?? []);
      const first = objects.get(declared.id) ?? rejected.get(declared.id);
      for (const problem of verdict.problems) findings.push(inFile(source.file, problem));
      for (const rule of verdict.unchecked) remember(unchecked, rule, () => declared);
      if (first) repeat(first, declared);
      else (verdict.problems.length > 0 ? rejected : objects).set(declared.id, declared);
    }
    for (const [message, first] of unchecked)
      findings.push(findingAt(first, [], { severity: 'info', code: 'not-checked', message }));
    return { objects, rejected, duplicates };
  }
}
