import { parseDocument } from 'yaml';
import { CONFIG_MAP, type ConfigMap } from '../api/builtin.ts';
import type { Finding } from '../api/generated/types.ts';
import { EXTENSION } from '../api/kinds.ts';
import { canonicalJson } from '../base/hash.ts';
import { listSome, messageOf, sortedBy } from '../base/text.ts';
import { type Declared, declaredOfKind } from '../config/declared.ts';
import type { StoredVerdicts } from '../crd/tightened.ts';
import { isAllowed } from '../marks/allow.ts';
import { parseVersionRange } from '../olm/ranges/version-range.ts';
import { isWindowPolicy, WINDOWS_KEY, windowsIn } from '../release/pacing.ts';
import type { Baseline } from './baseline.ts';
import { checkCatalogue } from './catalogue.ts';
import { checkCharts } from './charts.ts';
import { checkCrds, checkHubs, checkRemovedConversions } from './crds.ts';
import { checkDependencies } from './dependencies.ts';
import { type FleetState, UNKNOWN_FLEET } from './fleet-state.ts';
import { checkHooks } from './hooks.ts';
import { checkConsents, checkMoves, movesFrom, needsConsent } from './moves.ts';
import { checkPolicies } from './policies.ts';
import { error, type Raised, raise } from './raised.ts';
import { checkSyncOrder } from './sync-order.ts';
import { checkTemplates, templateEdits } from './templates.ts';

function flawOf(configMap: ConfigMap): Pick<Finding, 'severity' | 'message'> | undefined {
  const windows = windowsIn(configMap);
  if ('problem' in windows) return { severity: 'error', message: windows.problem };
  // JSON.parse silently keeps the last of two equal keys.
  const repeat = parseDocument(configMap.data?.[WINDOWS_KEY] ?? '').errors.find(({ code }) => code === 'DUPLICATE_KEY');
  const message = `the policy has a key twice, on its line ${repeat?.linePos?.[0].line}, and only the last counts: keep one`;
  return repeat && { severity: 'warning', message };
}

function checkWindows(declared: Declared): Raised[] {
  return declaredOfKind(declared, CONFIG_MAP).flatMap((configMap) => {
    const flaw = isWindowPolicy(configMap.object) && flawOf(configMap.object);
    return flaw ? [raise(configMap, ['data', WINDOWS_KEY], { ...flaw, code: 'bad-window-policy' })] : [];
  });
}

function checkRanges(declared: Declared): Raised[] {
  return declaredOfKind(declared, EXTENSION).flatMap((extension) => {
    const { version } = extension.object.spec.source.package;
    try {
      if (version) parseVersionRange(version);
      return [];
    } catch (cause) {
      const finding = error('invalid-range', messageOf(cause));
      return [raise(extension, ['spec', 'source', 'package', 'version'], finding)];
    }
  });
}

export const RANK = { error: 0, warning: 1, info: 2 };

export function isError({ severity }: Finding): boolean {
  return severity === 'error';
}

/** `file:line`, as far as it is known. */
export function placeOf({ file, line }: Finding): string {
  return [file, line].filter((part) => part !== undefined).join(':');
}

export function sortFindings(findings: Finding[]): Finding[] {
  const distinct = new Map(findings.map((finding) => [canonicalJson(finding), finding])).values();
  return sortedBy(
    distinct,
    ({ severity, file = '', line = 0, code, message }) =>
      `${RANK[severity]}${file}\0${String(line).padStart(9)}${code}\0${message}`,
  );
}

/** An error is a warning on an object that allows its code. */
export function lowered({ finding, on }: Raised): Finding {
  return isError(finding) && on && isAllowed(on.object, finding.code) ? { ...finding, severity: 'warning' } : finding;
}

/** All findings on a declared state and on the change from a baseline. The preview and sync both use this. */
export function findingsOf(
  declared: Declared,
  baseline: Baseline = new Map(),
  further: Raised[] = [],
  fleet: FleetState = UNKNOWN_FLEET,
  stored?: StoredVerdicts,
): Finding[] {
  const raised = [
    ...checkCatalogue(declared),
    ...checkDependencies(declared),
    ...checkPolicies(declared),
    ...checkWindows(declared),
    ...checkRanges(declared),
    ...checkSyncOrder(declared),
    ...checkConsents(declared),
    ...checkMoves(declared, baseline, fleet),
    ...checkTemplates(declared, baseline, fleet),
    ...checkCharts(declared, baseline),
    ...checkCrds(declared, baseline, stored),
    ...checkRemovedConversions(declared, baseline),
    ...checkHubs(declared, baseline),
    ...checkHooks(declared, baseline),
    ...further,
  ];
  return sortFindings([...declared.errors, ...declared.notes, ...raised.map(lowered)]);
}

/** The modules whose findings depend on what the fleet runs. Most commits have none, so the fleet need not be read. */
export function modulesInQuestion(declared: Declared, baseline: Baseline): { namespace?: string; module: string }[] {
  return [
    ...templateEdits(declared, baseline),
    ...movesFrom(baseline, declared).filter((move) => needsConsent(declared, move)),
  ];
}

/** Throws the first few errors as one, each with its place. */
export function refuseErrors(findings: Finding[]): void {
  const errors = findings.filter(isError).map((finding) => `${placeOf(finding)}: ${finding.message}`);
  if (errors.length > 0) throw new Error(listSome(errors, 3, '; '));
}
