import { isDeepStrictEqual } from 'node:util';
import type { Crd, CrdVersion } from '../api/builtin.ts';
import type { Conversion } from '../api/generated/types.ts';
import { cut } from '../api/text.ts';
import type { FieldPath } from '../config/yaml/locate.ts';
import { show } from './compare-keywords.ts';
import { type SchemaChange, schemaChanges } from './compare-schemas.ts';
import { crdEssence } from './essence.ts';

export interface CrdChange {
  severity: 'error' | 'warning';
  code: string;
  message: string;
  /** The place in the new CRD document. It may not exist there. */
  path: FieldPath;
}

const OF_SHAPE = ['crd-field-removed', 'crd-type-changed'];
const MILD_UNDER_STATUS = [...OF_SHAPE, 'crd-required-added'];

function change(severity: CrdChange['severity'], code: string, path: FieldPath, message: string): CrdChange {
  return { severity, code, message: message.replace(/[\r\n]+/g, ' '), path };
}

function fieldName({ field }: SchemaChange): string {
  return cut(field.join('.').replaceAll('.[*]', '[*]'), 300) || '(root)';
}

function versionIn(crd: Crd, name: string): CrdVersion | undefined {
  return crd.spec.versions.find((version) => version.name === name);
}

function placeOf(crd: Crd, version: CrdVersion): FieldPath {
  return ['spec', 'versions', crd.spec.versions.indexOf(version)];
}

function changesBetween(before: CrdVersion, after: CrdVersion): SchemaChange[] {
  return before.schema ? schemaChanges(before.schema.openAPIV3Schema ?? {}, after.schema?.openAPIV3Schema ?? {}) : [];
}

function identityChanges({ spec: before }: Crd, { spec: after }: Crd): CrdChange[] {
  const fields = [
    { path: ['spec', 'scope'], old: before.scope, next: after.scope },
    { path: ['spec', 'names', 'kind'], old: before.names.kind, next: after.names.kind },
    { path: ['spec', 'names', 'plural'], old: before.names.plural, next: after.names.plural },
  ];
  return fields
    .filter(({ old, next }) => typeof old === 'string' && old !== next)
    .map(({ path, old, next }) =>
      change('error', 'crd-scope-changed', path, `${path.join('.')}: goes from ${show(old)} to ${show(next)}`),
    );
}

function fieldChanges(old: CrdVersion, next: CrdVersion, place: FieldPath): CrdChange[] {
  return changesBetween(old, next).map((found) => {
    const { code, field, path, what } = found;
    const isMild = code === 'crd-behaviour-changed' || (field[0] === 'status' && MILD_UNDER_STATUS.includes(code));
    const message = `${old.name} ${fieldName(found)}: ${what}`;
    return change(isMild ? 'warning' : 'error', code, [...place, 'schema', 'openAPIV3Schema', ...path], message);
  });
}

function subresourceChanges(old: CrdVersion, next: CrdVersion, place: FieldPath): CrdChange[] {
  return ['status', 'scale'].flatMap((name) => {
    const [was, is] = [old, next].map(({ subresources }) => subresources?.[name] ?? undefined);
    if (isDeepStrictEqual(was, is)) return [];
    const message = `${old.name} subresources.${name}: is ${was ? (is ? 'changed' : 'removed') : 'new'}`;
    return [change('warning', 'crd-behaviour-changed', [...place, 'subresources', name], message)];
  });
}

function versionChanges(old: CrdVersion, isStored: boolean, after: Crd): CrdChange[] {
  if (!old.name || (!old.served && !isStored)) return [];
  const next = versionIn(after, old.name);
  if (!next) {
    const message = `${old.name}: is removed, but ${isStored ? 'objects are stored in it' : 'clients may still use it'}`;
    return [change('error', 'crd-version-removed', ['spec', 'versions'], message)];
  }
  const place = placeOf(after, next);
  const changes =
    next.served || isStored ? [...fieldChanges(old, next, place), ...subresourceChanges(old, next, place)] : [];
  if (next.served || !old.served) return changes;
  const message = `${old.name}: is no longer served, but clients may still use it`;
  return [change('error', 'crd-version-removed', [...place, 'served'], message), ...changes];
}

/** The first field that one version holds and the other cannot. */
function difference(a: CrdVersion, b: CrdVersion): SchemaChange | undefined {
  if (!a.schema || !b.schema) return undefined;
  const ofShape = ({ code }: SchemaChange) => OF_SHAPE.includes(code);
  return changesBetween(a, b).find(ofShape) ?? changesBetween(b, a).find(ofShape);
}

/** Whether all of a CRD's versions hold the same fields, so that it is safe with no conversion. */
export function versionsAgree(crd: Crd): boolean {
  const { versions } = crdEssence(crd).spec;
  return versions.every((a, index) => versions.slice(0, index).every((b) => !difference(a, b)));
}

/** The first field in which two versions differ, if the CRD has both. */
export function differingField(crd: Crd, names: [string, string]): string | undefined {
  const essence = crdEssence(crd);
  const [a, b] = names.map((name) => versionIn(essence, name));
  const found = a && b && difference(a, b);
  return found && fieldName(found);
}

export function hasWebhook(crd: Crd): boolean {
  return crd.spec.conversion?.strategy === 'Webhook';
}

function differedUnconverted(crd: Crd, names: string[]): boolean {
  const [a, b] = names.map((name) => versionIn(crd, name));
  return !hasWebhook(crd) && a?.served === true && b?.served === true && difference(a, b) !== undefined;
}

function conversionChanges(before: Crd, after: Crd, converted: string[]): CrdChange[] {
  const served = after.spec.versions.filter((version) => version.served && version.name);
  const hub = served.find((version) => version.storage) ?? served[0];
  if (!hub || hasWebhook(after)) return [];
  return served.flatMap((version) => {
    if (converted.includes(version.name) && converted.includes(hub.name)) return [];
    const found = version !== hub && difference(version, hub);
    if (!found || differedUnconverted(before, [version.name, hub.name])) return [];
    const message = `${version.name} ${fieldName(found)}: differs from ${hub.name}, and nothing converts between them`;
    return [change('warning', 'crd-needs-conversion', placeOf(after, version), message)];
  });
}

/**
 * What could break clients or stored objects when one CRD replaces another. Either may be malformed. `converted` are
 * the versions that a Conversion covers.
 */
export function compareCrds(before: Crd, after: Crd, converted: string[] = []): CrdChange[] {
  const [old, next] = [crdEssence(before), crdEssence(after)];
  const isStored = ({ name, storage }: CrdVersion) => storage || (old.status?.storedVersions?.includes(name) ?? false);
  return [
    ...identityChanges(old, next),
    ...old.spec.versions.flatMap((version) => versionChanges(version, isStored(version), next)),
    ...conversionChanges(old, next, converted),
  ];
}

/** Versions with the same schema differ too if rules say so: a unit may change, or the schema may name no field. */
export function isConversionNeeded({ spec }: Conversion, crd: Crd): boolean {
  const names = crd.spec.versions.map(({ name }) => name);
  const hasRules = spec.versions?.some(({ name, rules }) => names.includes(name) && rules?.length) ?? false;
  return !versionsAgree(crd) || (hasRules && names.includes(spec.hub));
}
