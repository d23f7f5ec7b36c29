import { CRD, type Crd, isKind } from '../../api/builtin.ts';
import type { Conversion } from '../../api/generated/types.ts';
import { CONVERSION } from '../../api/kinds.ts';
import { describe, idIn, refOf } from '../../api/object.ts';
import { count, listSome } from '../../base/text.ts';
import type { Previous } from '../../checks/baseline.ts';
import { conversionFor, crdsInQuestion } from '../../checks/crds.ts';
import { modulesInQuestion } from '../../checks/findings.ts';
import { notChecked, type Raised, raise, warning } from '../../checks/raised.ts';
import type { Declared, DeclaredObject } from '../../config/declared.ts';
import { isBuiltinCrd } from '../../crd/own.ts';
import { storedObjects, storedVerdicts } from '../../deploy/stored.ts';
import { holdsToken } from '../../files/sops/tokens.ts';
import { listFleet } from '../../fleet/export.ts';
import { readFleetState } from '../../fleet/state.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { ApiError, ignoring } from '../../kube/errors.ts';
import type { KubeconfigFlags } from '../../kube/kubeconfig.ts';
import { withCluster } from '../../kube/with-cluster.ts';
import { changedObjects, type Outside } from '../../preview/report.ts';
import type { ProposedChange } from './change.ts';
import { dryRunOf, type SyncFlags } from './pass.ts';

/** Names the stored objects that are fine under the live CRD, and would fail or lose data under the declared one. */
async function storedObjectFindings(
  cluster: Cluster,
  entry: DeclaredObject,
  live: Crd,
  declared: Crd,
  conversion: Conversion | undefined,
): Promise<Raised[]> {
  const { newHarm } = await import('../../crd/conversion/stored.ts');
  const served = live.spec.versions.filter(({ served }) => served);
  const version = served.find(({ storage }) => storage) ?? served[0];
  if (!version) return [];
  const harmTo = newHarm(live, declared, version.name, conversion);
  const harmed: string[] = [];
  try {
    for await (const object of storedObjects(cluster, live, version.name)) {
      const harm = harmTo(object);
      if (harm) harmed.push(`${describe(refOf(object))} (${harm})`);
    }
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return [notChecked(`the stored objects of ${live.metadata.name} cannot be listed: ${error.message}`)];
  }
  const message = `this change harms ${count(harmed.length, 'stored object')}: ${listSome(harmed, 10)}`;
  return harmed.length > 0 ? [raise(entry, ['spec', 'versions'], warning('crd-stored-objects', message))] : [];
}

/** An account that may not read Conversions gets the findings of a CRD that has none. */
async function addOutsideConversion(cluster: Cluster, name: string, baseline: Map<string, Previous>): Promise<void> {
  const id = idIn(CONVERSION, name);
  if (baseline.has(id) || !(await cluster.discovery.find(CONVERSION))) return;
  const object = await cluster.get({ ...CONVERSION, name }).catch(ignoring(403));
  if (object) baseline.set(id, { object, isOutside: true });
}

async function fleetIn(cluster: Cluster): Promise<Outside & { findings: Raised[] }> {
  const { omission, ...fleet } = await listFleet(cluster);
  return { ...fleet, findings: omission ? [notChecked(omission)] : [] };
}

export function askFleet(flags: KubeconfigFlags): Promise<Outside> {
  return withCluster(flags, fleetIn);
}

function sealedFindings({ encrypted = [] }: Declared, changed: DeclaredObject[]): Raised[] {
  const amount = encrypted.length > 0 ? changed.filter(({ object }) => holdsToken(object)).length : 0;
  const message = `${count(amount, 'object')} with encrypted values had no dry run, since a preview decrypts nothing`;
  return amount > 0 ? [notChecked(message)] : [];
}

/** What `--cluster` adds to a preview. It writes nothing. */
export function askCluster(flags: KubeconfigFlags & SyncFlags, change: ProposedChange): Promise<Outside> {
  const { base, head } = change;
  return withCluster(flags, async (cluster) => {
    const changed = changedObjects(base, head).flatMap(({ after }) =>
      after && head.objects.has(after.id) ? [after] : [],
    );
    const baseline = new Map<string, Previous>(base.objects);
    const { findings, ...dryRun } = await dryRunOf(cluster, flags, change, changed);
    for (const entry of changed) {
      const { object } = entry;
      if (!isKind(object, CRD)) continue;
      const { name } = object.metadata;
      const live = await cluster.get({ ...CRD, name });
      if (!live) continue;
      // As sync does, compare with the earlier declaration, or with the live CRD if there was none.
      const before = baseline.get(entry.id)?.object ?? (isBuiltinCrd(live) ? undefined : live);
      if (before) baseline.set(entry.id, { object: Object.assign({}, before, { status: live.status }) });
      await addOutsideConversion(cluster, name, baseline);
      findings.push(...(await storedObjectFindings(cluster, entry, live, object, conversionFor(name, head, baseline))));
    }
    const stored = await storedVerdicts(cluster, crdsInQuestion(head, baseline), 'preview');
    const fleet = await fleetIn(cluster);
    // Only the Manifests know the content of a template that the base no longer has.
    const state = await readFleetState(cluster, modulesInQuestion(head, baseline)).catch(ignoring(403));
    return {
      ...fleet,
      ...dryRun,
      running: state?.running,
      baseline,
      stored,
      findings: [...findings, ...sealedFindings(head, changed), ...fleet.findings],
    };
  });
}
