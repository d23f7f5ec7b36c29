import type { Kind } from '../api/builtin.ts';
import { sameKind } from '../api/builtin.ts';
import type { Finding } from '../api/generated/types.ts';
import { RELEASE, TEMPLATE } from '../api/kinds.ts';
import type { ObjectRef } from '../api/object.ts';
import { groupKind, idIn, idOf, type KubeObject, type Unstructured } from '../api/object.ts';
import { groupBy, remember } from '../base/collections.ts';
import type { FieldPath } from '../base/fields.ts';
import type { Item } from '../files/objects/read.ts';
import type { EncryptedFile } from '../files/sops/encrypted.ts';
import { hookOf } from '../marks/hooks.ts';
import { writeMarksOn } from '../marks/writing.ts';
import { type Assignment, assignmentsOf } from '../release/channels.ts';

export interface DeclaredObject<T extends KubeObject = Unstructured> {
  id: string;
  /** The object's `groupKind`. */
  kind: string;
  /** With its namespace settled, and the digests of its payloads in an annotation. */
  object: T;
  hash: string;
  file: string;
  locate: Item['locate'];
  payloads: Payload[];
}

/** Where an object is written. */
export type Declaration = Pick<DeclaredObject, 'file' | 'locate'>;

/** What a `repo:` link leads to: objects for a runtime, never for the control plane. */
export interface Payload {
  link: string;
  /** From the root of the repository. */
  path: string;
  /** The files outside `path` that it takes in. */
  borrowed?: string[];
  digest: string;
  objects: Unstructured[];
  /** The name of the bundle that links to it, where the object's own link leads to a catalog. */
  bundle?: string;
}

/** What a config folder says should exist. */
export interface Declared {
  /** The folder that was read, from the root of the repository. */
  path: string;
  /** The valid objects, by `idOf`. */
  objects: ReadonlyMap<string, DeclaredObject>;
  /** If there are errors, `objects` may be incomplete and must not be applied. */
  errors: Finding[];
  /** Findings of the read that are not errors. */
  notes: Finding[];
  /** The namespace that every namespaced object was put in. */
  targetNamespace?: string;
  /** The files that SOPS has encrypted. In the objects, tokens stand for their values. */
  encrypted?: EncryptedFile[];
  /** Objects that break the schema of their kind. */
  rejected: ReadonlyMap<string, DeclaredObject>;
  /** For each object that is declared more than once, the first finding that says so. */
  duplicates: ReadonlyMap<string, Finding>;
  /** Whether an object of this name may be in a file that has errors. */
  mayBeBroken(name: string): boolean;
  /** Some file or folder could not be read at all, so it may declare any object. */
  hasBlindSpot: boolean;
}

// A cache. Each check asks for a kind or two, and scanning all objects each time would dominate a small commit.
const BY_KIND = new WeakMap<Declared['objects'], Map<string, DeclaredObject<KubeObject>[]>>();

export function declaredOfKind<T extends KubeObject>({ objects }: Declared, kind: Kind<T>): DeclaredObject<T>[] {
  const byKind = remember(BY_KIND, objects, () => groupBy(objects.values(), ({ kind }) => kind));
  return (byKind.get(groupKind(kind)) ?? []).slice() as DeclaredObject<T>[];
}

export function assignmentsIn(declared: Declared): Assignment[] {
  const releases = declaredOfKind(declared, RELEASE).map(({ object }) => object);
  return assignmentsOf(
    releases,
    declaredOfKind(declared, TEMPLATE).map(({ object }) => object),
  );
}

/** A finding at one field of a declared object. */
export function findingAt(
  at: Declaration,
  path: FieldPath,
  finding: Pick<Finding, 'severity' | 'code' | 'message'>,
): Finding {
  return { ...finding, file: at.file, line: at.locate(path).line };
}

/** Finds a live object's declaration. Without its CRD, the reader has taken a cluster-scoped kind for a namespaced one. */
export function declarationOf({ objects }: Declared, ref: ObjectRef): DeclaredObject | undefined {
  const isSame = ({ object }: DeclaredObject): boolean => object.metadata.name === ref.name && sameKind(object, ref);
  return objects.get(idOf(ref)) ?? (ref.namespace ? undefined : [...objects.values()].find(isSame));
}

/** False for an object that is never applied, and so is in no inventory. */
export function isInventoried({ object }: DeclaredObject): boolean {
  return hookOf(object)?.runs.length !== 0 && writeMarksOn(object)?.apply !== 'never';
}

export function declaredAt<T extends KubeObject>(
  { objects }: Declared,
  kind: Kind<T>,
  name: string,
  namespace: string | undefined,
): DeclaredObject<T> | undefined {
  return objects.get(idIn(kind, name, namespace)) as DeclaredObject<T> | undefined;
}
