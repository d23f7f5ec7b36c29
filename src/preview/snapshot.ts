import type { Extension, Kyma } from '../api/generated/types.ts';
import { ANNOTATION } from '../api/names.ts';

export interface Fleet {
  kymas: Kyma[];
  extensions: Extension[];
  /** The names of the cluster's Catalogs, where they are known. */
  catalogs?: string[];
}

/** All that the preview reads of a Kyma. */
export function snapshotOf({ apiVersion, kind, metadata: { name, namespace, labels }, spec, status }: Kyma): Kyma {
  const modules = status?.modules?.map(({ name, channel, version, state }) => ({ name, channel, version, state }));
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, labels },
    spec,
    status: status && { activeChannel: status.activeChannel, modules },
  };
}

/** All that the preview reads of an Extension. */
export function extensionSnapshot({ apiVersion, kind, metadata, spec, status }: Extension): Extension {
  const { name, namespace, annotations: { [ANNOTATION.allow]: allow } = {} } = metadata;
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, annotations: allow ? { [ANNOTATION.allow]: allow } : undefined },
    spec,
    status: status?.installedBundle && { installedBundle: status.installedBundle },
  };
}

/** A `List`, as kubectl prints one, with an object on each line. Catalogs are no items, since an older Sluice would refuse them. */
export function snapshotText({ kymas, extensions, catalogs = [] }: Fleet): string {
  const items = [...kymas.map(snapshotOf), ...extensions.map(extensionSnapshot)].map(
    (item) => `\n${JSON.stringify(item)}`,
  );
  const names = catalogs.length > 0 ? `"catalogs":${JSON.stringify(catalogs)},` : '';
  return `{"apiVersion":"v1","kind":"List",${names}"items":[${items.join(',')}\n]}`;
}
