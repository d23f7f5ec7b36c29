import { CRD, type Crd, definedKind, hasWebhook, isKind } from '../api/builtin.ts';
import type { Conversion } from '../api/generated/types.ts';
import { CONVERSION } from '../api/kinds.ts';
import { idIn } from '../api/object.ts';
import { listSome } from '../base/text.ts';
import { type Declared, type DeclaredObject, declaredOfKind } from '../config/declared.ts';
import { compareCrds } from '../crd/compare.ts';
import { coveredVersions } from '../crd/conversion/rules.ts';
import { howToAllow } from '../crd/gate.ts';
import {
  type CrdPair,
  type StoredVerdicts,
  TIGHTENED,
  type Tightening,
  tighteningsIn,
  withTightenedJudged,
} from '../crd/tightened.ts';
import { isConversionNeeded, versionIn } from '../crd/versions.ts';
import { isAllowed } from '../marks/allow.ts';
import type { Baseline } from './baseline.ts';
import { error, notChecked, type Raised, raise } from './raised.ts';

/** The Conversion that a CRD will have: the declared one, or one that only the cluster has. */
export function conversionFor(name: string, declared: Declared, baseline: Baseline): Conversion | undefined {
  const id = idIn(CONVERSION, name);
  const previous = baseline.get(id);
  const found = declared.objects.get(id) ?? (previous?.isOutside ? previous : undefined);
  return found && isKind(found.object, CONVERSION) ? found.object : undefined;
}

function changedCrds(declared: Declared, baseline: Baseline): (CrdPair & { crd: DeclaredObject<Crd> })[] {
  return declaredOfKind(declared, CRD).flatMap((crd) => {
    const before = baseline.get(crd.id);
    if (!before || before.hash === crd.hash || !isKind(before.object, CRD)) return [];
    return [{ crd, before: before.object, after: crd.object }];
  });
}

/** The CRDs whose findings depend on their stored objects. Most commits have none, so nothing need be listed. */
export function crdsInQuestion(declared: Declared, baseline: Baseline): Tightening[] {
  const pairs = changedCrds(declared, baseline).filter(({ after }) => !isAllowed(after, TIGHTENED));
  return tighteningsIn(pairs).map((tightening) => {
    const defined = definedKind(tightening.after);
    return { ...tightening, declared: new Map([...declared.objects].filter(([, { kind }]) => kind === defined)) };
  });
}

export function checkCrds(declared: Declared, baseline: Baseline, stored?: StoredVerdicts): Raised[] {
  return changedCrds(declared, baseline).flatMap(({ crd, before, after }) => {
    const { name } = after.metadata;
    const conversion = conversionFor(name, declared, baseline);
    const changes = compareCrds(before, after, conversion && coveredVersions(conversion));
    return withTightenedJudged(changes, stored?.get(name)).map(({ path, severity, code, message }) => {
      const wayOut = severity === 'error' && !isAllowed(after, code) ? `. ${howToAllow('the CRD', [code])}` : '';
      return raise(crd, path, { severity, code, message: `${name} ${message}${wayOut}` });
    });
  });
}

/** With no Conversion the API server only relabels an object, and drops the fields that the other version lacks. */
export function checkRemovedConversions(declared: Declared, baseline: Baseline): Raised[] {
  const crds = declaredOfKind(declared, CRD);
  return [...baseline].flatMap(([id, { object, isOutside }]): Raised[] => {
    const { name } = object.metadata;
    if (!isKind(object, CONVERSION) || isOutside || declared.objects.has(id) || declared.mayBeBroken(name)) return [];
    const crd = crds.find((entry) => entry.object.metadata.name === name);
    if (!crd) {
      const message = `the Conversion ${name} is removed, and its CRD is not in the repo to show that it is no longer needed`;
      return baseline.has(idIn(CRD, name)) ? [] : [notChecked(message)];
    }
    if (hasWebhook(crd.object) || !isConversionNeeded(object, crd.object)) return [];
    const message = `the Conversion ${name} is removed while the CRD's versions still differ, so objects would lose fields: keep it until the old versions are dropped`;
    return [raise(crd, ['spec', 'versions'], error('conversion-removed', message))];
  });
}

/** What a conversion keeps in an object's annotation is for the step between one version and the hub of that time. */
export function checkHubs(declared: Declared, baseline: Baseline): Raised[] {
  return declaredOfKind(declared, CONVERSION).flatMap((conversion) => {
    const [before, { metadata, spec }] = [baseline.get(conversion.id)?.object, conversion.object];
    if (!before || !isKind(before, CONVERSION) || before.spec.hub === spec.hub) return [];
    const crd = declaredOfKind(declared, CRD).find(({ object }) => object.metadata.name === metadata.name)?.object;
    const remains = (name: string): boolean =>
      crd ? versionIn(crd, name) !== undefined : coveredVersions(conversion.object).includes(name);
    const third = (before.spec.versions ?? [])
      .map(({ name }) => name)
      .filter((name) => name !== spec.hub && remains(name));
    if (third.length === 0) return [];
    const message = `the hub goes from ${before.spec.hub} to ${spec.hub}, so what objects keep of their conversions with ${listSome(third)} would not be restored: keep the hub until ${listSome(third)} is dropped`;
    return [raise(conversion, ['spec', 'hub'], error('hub-changed', message))];
  });
}
