// Generated from schemas/ by `npm run generate`. Do not edit.
import type { ValidateFunction } from 'ajv';

export const GitSync: ValidateFunction;
export const Kyma: ValidateFunction;
export const Manifest: ValidateFunction;
export const ModuleReleaseMeta: ValidateFunction;
export const ModuleTemplate: ValidateFunction;
export const AnyObject: ValidateFunction;
export const RolloutPolicy: ValidateFunction;
export const Rollout: ValidateFunction;
