import { isDeepStrictEqual } from 'node:util';
import { type Crd, type CrdVersion, hasWebhook } from '../api/builtin.ts';
import { type FieldPath, valueAt } from '../base/fields.ts';
import { show } from './compare-keywords.ts';
import { normalisedCrd } from './normalise.ts';
import { changesBetween, fieldName, OF_SHAPE, shapeDifference, versionIn } from './versions.ts';

export interface CrdChange {
  severity: 'error' | 'warning';
  code: string;
  message: string;
  /** The place in the new CRD document. It may not exist there. */
  path: FieldPath;
  /** Set for a change within one version's schema. */
  version?: string;
  field?: string;
}

const MILD_UNDER_STATUS = [...OF_SHAPE, 'crd-required-added'];

function change(severity: CrdChange['severity'], code: string, path: FieldPath, message: string): CrdChange {
  return { severity, code, message: message.replace(/[\r\n]+/g, ' '), path };
}

function placeOf(crd: Crd, version: CrdVersion): FieldPath {
  return ['spec', 'versions', crd.spec.versions.indexOf(version)];
}

function identityChanges(before: Crd, after: Crd): CrdChange[] {
  return ['spec.scope', 'spec.names.kind', 'spec.names.plural'].flatMap((field) => {
    const path = field.split('.');
    const [old, next] = [valueAt(before, path), valueAt(after, path)];
    if (typeof old !== 'string' || old === next) return [];
    return [change('error', 'crd-scope-changed', path, `${field}: goes from ${show(old)} to ${show(next)}`)];
  });
}

function fieldChanges(old: CrdVersion, next: CrdVersion, place: FieldPath): CrdChange[] {
  return changesBetween(old, next).map((found) => {
    const { code, field, path, what } = found;
    const isMild = code === 'crd-behaviour-changed' || (field[0] === 'status' && MILD_UNDER_STATUS.includes(code));
    const message = `${old.name} ${fieldName(found)}: ${what}`;
    const at = [...place, 'schema', 'openAPIV3Schema', ...path];
    return { ...change(isMild ? 'warning' : 'error', code, at, message), version: old.name, field: fieldName(found) };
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

function differedUnconverted(crd: Crd, names: string[]): boolean {
  const [a, b] = names.map((name) => versionIn(crd, name));
  return !hasWebhook(crd) && a?.served === true && b?.served === true && shapeDifference(a, b) !== undefined;
}

function conversionChanges(before: Crd, after: Crd, converted: string[]): CrdChange[] {
  const served = after.spec.versions.filter((version) => version.served && version.name);
  const hub = served.find((version) => version.storage) ?? served[0];
  if (!hub || hasWebhook(after)) return [];
  return served.flatMap((version) => {
    if (converted.includes(version.name) && converted.includes(hub.name)) return [];
    const found = version !== hub && shapeDifference(version, hub);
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
  const [old, next] = [normalisedCrd(before), normalisedCrd(after)];
  const isStored = ({ name, storage }: CrdVersion) => storage || (old.status?.storedVersions?.includes(name) ?? false);
  return [
    ...identityChanges(old, next),
    ...old.spec.versions.flatMap((version) => versionChanges(version, isStored(version), next)),
    ...conversionChanges(old, next, converted),
  ];
}
