import type { Manifest, ModuleTemplate } from '../../api/generated/types.ts';
import type { KubeObject, ObjectRef, Unstructured } from '../../api/object.ts';
import type { FieldPath } from '../../base/fields.ts';
import type { Raised } from '../../checks/raised.ts';
import type { DeclaredObject } from '../../config/declared.ts';
import type { Secrets } from '../model.ts';

/** One version of a module, with all that decides which objects a runtime gets of it. */
export interface Variant {
  /** Equal for runtimes that get the same objects. */
  key: string;
  template: DeclaredObject<ModuleTemplate>;
  /** As the kyma controller would write it for one of those runtimes. */
  manifest: Manifest;
}

/** A variant's objects, or why there are none to compare. */
export type Content =
  | { objects: Unstructured[] }
  /** Runtimes will fail to get it too. */
  | { failure: string }
  /** It was not looked at. Without a reason, there is nothing to look at. */
  | { unread: string | undefined; isUnexpected?: boolean };

export interface Contents {
  of(variant: Variant): Content;
  /** On variants as they are, whatever came before them. */
  findings: Raised[];
  secrets: Secrets;
}

/** What a runtime has of one module or Extension. */
export interface Deployed {
  objects: Unstructured[];
  /** For objects that name none. */
  namespace: string;
  manager?: ObjectRef;
  /** It is created once, and never updated. */
  defaultResource?: Unstructured;
  /** An Extension's objects that only a plan applies, by plan. */
  plans?: ReadonlyMap<string, Unstructured[]>;
}

/** What some runtimes have, and what they will have. */
export interface ContentPair {
  kind: 'Kyma' | 'Extension';
  module: string;
  from?: string;
  to?: string;
  names: string[];
  before?: Deployed;
  after?: Deployed;
  /** The plans that run. */
  plans?: string[];
  /** Where its findings stand. */
  on?: DeclaredObject<KubeObject>;
  field: FieldPath;
  /** A first install of a version that was handed out already, so that nothing in it is news. */
  isRoutine?: boolean;
  refusal?: string;
}

/** Something in a change of content that a reviewer must see. */
export interface Hazard {
  severity: 'error' | 'warning';
  code: string;
  ref: ObjectRef;
  /** It follows the object's name. */
  text: string;
}
