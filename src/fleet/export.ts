import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { Kind, Lease } from '../api/builtin.ts';
import { CATALOG, EXTENSION, KYMA, ROLLOUT, ROLLOUT_POLICY } from '../api/kinds.ts';
import { leaseName } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { mebibytes, messageOf } from '../base/text.ts';
import type { Cluster } from '../kube/cluster.ts';
import { ignoring } from '../kube/errors.ts';
import { LEASE } from '../kube/lease.ts';
import {
  exportedExtension,
  exportedKyma,
  exportedLease,
  exportedPacing,
  type FleetExport,
} from '../preview/fleet-export.ts';
import { MAX_EXPORT_BYTES, parseFleetExport } from '../preview/read-export.ts';

/** The objects of every namespace. A cluster that lacks their CRD has none. */
async function listAll<T extends KubeObject, R>(cluster: Cluster, kind: Kind<T>, keep: (object: T) => R): Promise<R[]> {
  const kept: R[] = [];
  if (!(await cluster.discovery.find(kind))) return kept;
  for await (const { items } of cluster.pages(kind, {})) kept.push(...items.map(keep));
  return kept;
}

async function agentLeases(cluster: Cluster, rollouts: KubeObject[]): Promise<Lease[]> {
  const namespaces = [...new Set(rollouts.map(({ metadata }) => metadata.namespace))];
  const lists = await Promise.all(namespaces.map((namespace) => cluster.list(LEASE, { namespace })));
  return lists
    .flat()
    .filter(({ metadata }) => metadata.name.startsWith(leaseName()))
    .map(exportedLease);
}

/** `omission` says what was left out: an account that may list only Kymas still gets those. */
export async function listFleet(cluster: Cluster): Promise<FleetExport & { omission?: string }> {
  const readAt = new Date().toISOString();
  const kymas = await listAll(cluster, KYMA, exportedKyma);
  const extensions = await listAll(cluster, EXTENSION, exportedExtension).catch(ignoring(403));
  const catalogs = await listAll(cluster, CATALOG, ({ metadata }) => metadata.name).catch(ignoring(403));
  const rollouts = await listAll(cluster, ROLLOUT, exportedPacing).catch(ignoring(403));
  const policies = await listAll(cluster, ROLLOUT_POLICY, exportedPacing).catch(ignoring(403));
  const lists = { Extensions: extensions, Catalogs: catalogs, Rollouts: rollouts, RolloutPolicies: policies };
  const forbidden = new Intl.ListFormat('en-GB').format(
    Object.entries(lists).flatMap(([kind, list]) => (list ? [] : [kind])),
  );
  return {
    kymas,
    // Another project's CRD of this name allows an Extension with no package.
    extensions: extensions?.filter(({ spec }) => spec?.source?.package) ?? [],
    catalogs,
    rollouts,
    policies,
    leases: rollouts && (await agentLeases(cluster, rollouts).catch(ignoring(403))),
    readAt,
    omission: forbidden ? `the cluster's ${forbidden} are left out, since this account may not list them` : undefined,
  };
}

export async function readFleetFile(file: string, namespace: string): Promise<FleetExport> {
  try {
    // A stream, because the file may be a pipe.
    const bytes = await buffer(createReadStream(file, { end: MAX_EXPORT_BYTES }));
    if (bytes.length > MAX_EXPORT_BYTES) throw new Error(`it is past the limit of ${mebibytes(MAX_EXPORT_BYTES)}`);
    return parseFleetExport(bytes, namespace);
  } catch (error) {
    throw new Error(`cannot read the fleet in ${file} (${messageOf(error)}): make it with sluice fleet export`);
  }
}
