import type { ModuleEntry } from '../api/generated/types.ts';
import type { LookupFailure, ResolvedTemplate } from './lookup.ts';
import type { Requirements } from './requires.ts';

/** What a Kyma's Manifest for one module says now. */
export interface Installed {
  version: string;
  previous?: string;
  /** The channel that this version came from. */
  channel?: string;
  /** The id of the Rollout that set this version. */
  movedBy?: string;
  /** A Rollout has set this version, and none of it has been written to the runtime yet. */
  isPending?: boolean;
  /** A hash of what the Kyma gave to the chart's values. */
  inputs?: string;
  isFrozen?: boolean;
  isMandatory?: boolean;
  /** Only `installedWithState` gives this and the fields after it. Other versions of which the runtime may have any part. */
  otherVersions?: string[];
  /** Absent while it is Ready on `version`. */
  condition?: 'progressing' | 'failing';
  isLeaving?: boolean;
  /** By version. */
  requirements?: ReadonlyMap<string, Requirements>;
}

export type Decision = { module: string; channel?: string } & (
  | ({
      action: 'set';
      entry: ModuleEntry;
      isMandatory: boolean;
      component?: string;
      movedBy?: string;
      /** A rollback, or a first install in place of an unproven version. */
      isReturn?: boolean;
    } & ResolvedTemplate)
  /** Whatever is installed stays. */
  | ({ action: 'hold'; state: 'Warning' | 'Error'; wanted?: string } & LookupFailure)
  /** The module is to change version, but not yet. */
  | {
      action: 'wait';
      reason: 'Window' | 'Rollout' | 'Frozen' | 'Dependency';
      wanted: string;
      message: string;
      until?: number;
      /** The module that it waits for. */
      on?: string;
    }
  | { action: 'uninstall' }
  /** The Manifest goes, and the module keeps running. */
  | { action: 'unmanage' }
);
export type SetDecision = Extract<Decision, { action: 'set' }>;
export type WaitDecision = Extract<Decision, { action: 'wait' }>;
