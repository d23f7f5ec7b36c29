import type { Lease } from '../api/builtin.ts';
import type { Extension, Kyma, Rollout, RolloutPolicy } from '../api/generated/types.ts';
import { ANNOTATION } from '../api/names.ts';
import { installedVersionOf } from '../release/installed.ts';
import { hasTheirFinalizer } from '../release/management.ts';

export interface FleetExport {
  kymas: Kyma[];
  extensions: Extension[];
  /** The names of the cluster's Catalogs, where they are known. */
  catalogs?: string[];
  rollouts?: Rollout[];
  policies?: RolloutPolicy[];
  /** The agents' Leases in each namespace with a Rollout, where they are known. */
  leases?: Lease[];
  /** When the reading began. A file's own time changes with each copy or checkout. */
  readAt?: string;
}

/** All that the preview reads of a Kyma. */
export function exportedKyma(kyma: Kyma): Kyma {
  const { apiVersion, kind, metadata, spec, status } = kyma;
  const { name, namespace, labels } = metadata;
  const records = Object.entries(metadata.annotations ?? {}).filter(
    ([key]) => key === ANNOTATION.choice || key === ANNOTATION.management,
  );
  const annotations = records.length > 0 ? Object.fromEntries(records) : undefined;
  const finalizers = hasTheirFinalizer(kyma) ? metadata.finalizers : undefined;
  const modules = status?.modules?.map((module) => {
    const { name, channel, version, state } = module;
    return { name, channel, version, installedVersion: installedVersionOf(kyma, module) ?? '', state };
  });
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, labels, annotations, finalizers },
    spec,
    status: status && { activeChannel: status.activeChannel, modules },
  };
}

/** All that the preview reads of an Extension. */
export function exportedExtension({ apiVersion, kind, metadata, spec, status }: Extension): Extension {
  const { name, namespace, annotations: { [ANNOTATION.allow]: allow } = {} } = metadata;
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, annotations: allow ? { [ANNOTATION.allow]: allow } : undefined },
    spec,
    status: status?.installedBundle && { installedBundle: status.installedBundle },
  };
}

/** A Rollout or a RolloutPolicy, without the metadata that the server keeps. */
export function exportedPacing<T extends Rollout | RolloutPolicy>(object: T): T {
  const { name, namespace } = object.metadata;
  return { ...object, metadata: { name, namespace } };
}

/** All that tells whether an agent runs. */
export function exportedLease({ apiVersion, kind, metadata: { name, namespace, annotations }, spec }: Lease): Lease {
  return { apiVersion, kind, metadata: { name, namespace, annotations }, spec };
}

function lines(objects: object[]): string {
  return `[${objects.map((object) => `\n${JSON.stringify(object)}`).join(',')}\n]`;
}

/** A `List` as kubectl prints it, one object a line. Kymas and Extensions are `items`; other kinds have own keys. */
export function exportText(fleet: FleetExport): string {
  const { kymas, extensions, catalogs = [], rollouts = [], policies = [], leases, readAt } = fleet;
  const fields = [
    readAt && `"readAt":${JSON.stringify(readAt)}`,
    leases && `"leases":${lines(leases)}`,
    catalogs.length > 0 && `"catalogs":${JSON.stringify(catalogs)}`,
    policies.length > 0 && `"policies":${lines(policies.map(exportedPacing))}`,
    rollouts.length > 0 && `"rollouts":${lines(rollouts.map(exportedPacing))}`,
    `"items":${lines([...kymas.map(exportedKyma), ...extensions.map(exportedExtension)])}`,
  ];
  return `{"apiVersion":"v1","kind":"List",${fields.filter(Boolean).join(',')}}`;
}
