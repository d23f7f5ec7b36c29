// Generated from schemas/ by `npm run generate`. Do not edit.
import type { ValidateFunction } from 'ajv';

export const App: ValidateFunction;
export const Catalog: ValidateFunction;
export const ChartOverride: ValidateFunction;
export const Conversion: ValidateFunction;
export const Extension: ValidateFunction;
export const GitSync: ValidateFunction;
export const Kyma: ValidateFunction;
export const Manifest: ValidateFunction;
export const ModuleConfig: ValidateFunction;
export const ModuleReleaseMeta: ValidateFunction;
export const ModuleTemplate: ValidateFunction;
export const AnyObject: ValidateFunction;
export const PlanExecution: ValidateFunction;
export const RolloutPolicy: ValidateFunction;
export const Rollout: ValidateFunction;
