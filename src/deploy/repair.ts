import type { KubeObject } from '../api/object.ts';
import { isRecord, valueAt, withValue } from '../base/fields.ts';
import { ApiError, type Cause, hasCode } from '../kube/errors.ts';
import { type Path, parsePath } from '../marks/paths.ts';
import { overlaid } from './adopt.ts';
import type { Target } from './target.ts';
import type { Writes } from './writes.ts';

// Some valid declarations cannot be reached by a server-side apply alone, which merges with what is there.

/** This manager's `managedFields` entry is removed after a repair, or no apply could remove the fields that it set. */
const REPAIR_MANAGER = 'sluice-repair';

type Patch = Record<string, unknown>;

function pointerTo(path: Path): string {
  return path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

function isEmptyMap(value: unknown): boolean {
  return isRecord(value) && Object.keys(value).length === 0;
}

/** A patch that removes other managers' list items that collide with a declared item, such as a hand-edited port. */
function withoutDuplicates(live: KubeObject, body: KubeObject, path: Path): Patch | undefined {
  const [list, field = ''] = [path.slice(0, -2), path.at(-1)];
  const [theirs, ours] = [valueAt(live, list), valueAt(body, list)];
  if (!Array.isArray(theirs) || !Array.isArray(ours)) return undefined;
  const declared = new Set(ours.map((item) => valueAt(item, [field])));
  const others = theirs.filter((item) => !declared.has(valueAt(item, [field])));
  return { [pointerTo(list)]: [...ours, ...others] };
}

function patchFor({ reason, field = '' }: Cause, live: KubeObject, body: KubeObject): Patch | undefined {
  const path = parsePath(field)?.map((step) => (/^\d+$/.test(String(step)) ? Number(step) : String(step)));
  if (!path || valueAt(live, path.slice(0, 1)) === undefined) return undefined;
  if (reason === 'FieldValueDuplicate') return withoutDuplicates(live, body, path);
  const [declared, parent] = [valueAt(body, path), path.slice(0, -1)];
  // Server-side apply turns a mapping into null when it removes the mapping's last field.
  if (reason === 'FieldValueTypeInvalid' && isEmptyMap(declared) && valueAt(live, path))
    return { [pointerTo(path)]: {} };
  // A defaulted or foreign field that the declaration forbids, such as `rollingUpdate` beside `type: Recreate`.
  const isLeftover = reason === 'FieldValueForbidden' && declared === undefined && valueAt(live, path) !== undefined;
  if (!isLeftover || parent.length < 2 || valueAt(body, parent) === undefined) return undefined;
  const merged = overlaid(valueAt(live, parent), valueAt(body, parent));
  return { [pointerTo(parent)]: withValue(merged, path.slice(-1), undefined) };
}

/** An apply converts the object to each `managedFields` entry's version. If that fails, move all to the live one. */
function movedFields(error: ApiError, live: KubeObject): Patch | undefined {
  const { managedFields = [] } = live.metadata;
  const isStuck = error.code === 500 && /^failed to (prune fields|convert|update object)/.test(error.message);
  if (!isStuck || managedFields.every(({ apiVersion }) => apiVersion === live.apiVersion)) return undefined;
  return { '/metadata/managedFields': managedFields.map((entry) => ({ ...entry, apiVersion: live.apiVersion })) };
}

/** The patch after which the server can be expected to take the apply that it has just refused. */
export function repairFor(error: unknown, live: KubeObject, body: KubeObject): Patch | undefined {
  if (!hasCode(error, 422)) return error instanceof ApiError ? movedFields(error, live) : undefined;
  const patches = error.causes.filter(({ field }) => field !== '<nil>').map((cause) => patchFor(cause, live, body));
  return patches.length > 0 && patches.every(Boolean) ? Object.assign({}, ...patches) : undefined;
}

function hasNullFor(declared: unknown, written: unknown): boolean {
  if (!isRecord(declared) && !Array.isArray(declared)) return false;
  if (written === null) return isEmptyMap(declared);
  return Object.entries(declared).some(([name, value]) => hasNullFor(value, valueAt(written, [name])));
}

/** Applies, and gets past the refusals that come from merging alone. `live` is absent for an object that is new. */
export async function applyWithRepairs(
  writes: Writes,
  body: KubeObject,
  live: KubeObject | undefined,
): Promise<KubeObject | undefined> {
  const unconditional = withValue(body, ['metadata', 'resourceVersion'], undefined);
  const written = await writes.apply(body).catch(async (error: unknown) => {
    const patch = live && repairFor(error, live, body);
    const repaired =
      patch &&
      (await writes
        .patch(live, patch, REPAIR_MANAGER)
        .catch((other: unknown) => Promise.reject(hasCode(other, 409) ? other : error)));
    if (!patch) throw error;
    return writes.isDryRun ? repaired && overlaid(repaired, body) : writes.apply(unconditional);
  });
  // An apply can store null for an emptied mapping if no schema forbids it. A second apply restores the mapping.
  return live && !writes.isDryRun && hasNullFor(body, written) ? writes.apply(unconditional) : written;
}

/** After an apply, trims a `wholeList` to the declared items and removes the repair manager's entry. */
export async function tidied(
  { kinds }: Target,
  writes: Writes,
  body: KubeObject,
  applied: KubeObject,
): Promise<KubeObject> {
  let written = applied;
  const { wholeList } = kinds(body) ?? {};
  const [declared, found] = [body, written].map((object) => wholeList && valueAt(object, ['spec', wholeList]));
  if (wholeList && Array.isArray(declared) && Array.isArray(found) && declared.length !== found.length)
    written = writes.isDryRun
      ? withValue(written, ['spec', wholeList], declared)
      : ((await writes.patch(written, { [`/spec/${wholeList}`]: declared }, REPAIR_MANAGER)) ?? written);
  const managedFields = written.metadata.managedFields?.filter(({ manager }) => manager !== REPAIR_MANAGER);
  if (writes.isDryRun || managedFields?.length === written.metadata.managedFields?.length) return written;
  return (await writes.patch(written, { '/metadata/managedFields': managedFields })) ?? written;
}
