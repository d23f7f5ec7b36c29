import { ANNOTATION } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';

const NEVER_ALLOWED = /^(channel-downgrade$|invalid-|duplicate-|limit-)/;

/** Whether the object's `sluice.dev/allow` annotation lowers this error to a warning. */
export function isAllowed({ metadata }: KubeObject, code: string): boolean {
  return !NEVER_ALLOWED.test(code) && (metadata.annotations?.[ANNOTATION.allow] ?? '').split(/[\s,]+/).includes(code);
}
