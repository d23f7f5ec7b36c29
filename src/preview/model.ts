import type { ContentEntry, ContentObject, Finding, ObjectChange, Report } from '../api/generated/types.ts';
import type { Unstructured } from '../api/object.ts';
import type { DeclaredObject } from '../config/declared.ts';

/** One entry of the report's `objects`, with both sides. They hold Secrets' values, which no output may show. */
export interface ChangedObject {
  change: ObjectChange;
  before?: DeclaredObject;
  after?: DeclaredObject;
}

/** How many Kymas or Extensions have one version of a module, once the fleet has reached the base, or the head. */
export interface VersionCount {
  /** Default: Kyma. */
  kind?: string;
  module: string;
  version: string;
  before: number;
  after: number;
}

export interface FleetVersions {
  /** How many Kymas are known. */
  size: number;
  /** How many Extensions are known. */
  extensions?: number;
  /** Every version of every module that any of them has, by module and then from the lowest version up. */
  versions: VersionCount[];
}

/** One object that a runtime gets, with both sides as they are sent. They may be Secrets. */
export interface ChangedContent {
  change: ContentObject;
  before?: Unstructured;
  after?: Unstructured;
  /** It is deleted and created again. */
  isReplaced?: boolean;
}

/** A finding on a change of content. */
export interface Risk {
  finding: Finding;
  /** The message, without the module and version that it starts with. */
  text: string;
  /** The object that it is about, as an id and in words. */
  id?: string;
  subject: string;
}

/** One entry of the report's `content`, with what its diffs need. */
export interface ContentChange {
  entry: ContentEntry;
  objects: ChangedContent[];
  risks: Risk[];
}

/** What the objects of modules tell about secret text. */
export interface Secrets {
  /** What stands in their Secrets. It is hidden wherever else it stands. */
  values: ReadonlySet<string>;
  /** Whether one of a chart's values was seen to end up in the open, and in no Secret. */
  isOpen(text: string): boolean;
}

/** All that a renderer gets. The report is also the JSON output. */
export interface Preview {
  report: Report;
  /** The folder that was read, from the root of the repository. */
  path: string;
  objects: ChangedObject[];
  content: ContentChange[];
  secrets?: Secrets;
  fleet: FleetVersions;
}
