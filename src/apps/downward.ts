import type { App, DownwardItem } from '../api/generated/types.ts';
import { lazy } from '../base/collections.ts';
import { valueAt } from '../base/fields.ts';
import { asValuesFile } from '../files/yaml/print.ts';
import type { Cluster } from '../kube/cluster.ts';
import { parsePath, pathsOf } from '../marks/paths.ts';

/** The release of kapp-controller whose Apps Sluice follows, for templates that ask. */
const KAPP_CONTROLLER_VERSION = '0.53.0';

/** What the cluster that an App deploys to says about itself. Each is asked for at most once. */
export interface ClusterFacts {
  version(): Promise<string>;
  groupVersions(): Promise<string[]>;
}

export function clusterFacts(cluster: Cluster): ClusterFacts {
  const get = <T>(path: string): Promise<T> => cluster.transport.request<T>({ method: 'GET', path });
  return {
    version: lazy(async () => (await get<{ gitVersion: string }>('/version')).gitVersion.replace(/^v|[-+].*/g, '')),
    groupVersions: lazy(async () => {
      const { groups } = await get<{ groups: { versions: { groupVersion: string }[] }[] }>('/apis');
      return ['v1', ...groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion))].sort();
    }),
  };
}

function fieldAt({ metadata: { name, namespace, uid, labels, annotations } }: App, fieldPath: string): unknown {
  const visible = { metadata: { name, namespace, uid, labels, annotations } };
  const pattern = parsePath(fieldPath.replace(/^\{(.*)\}$/, '$1').replaceAll('\\.', '.'));
  const [path, second] = pattern ? pathsOf(visible, pattern) : [];
  const value = path && !second ? valueAt(visible, path) : undefined;
  if (value !== undefined) return value;
  throw new Error(`fieldPath ${fieldPath} must name one of the App's name, namespace, uid, labels or annotations`);
}

async function itemValue(item: DownwardItem, app: App, facts: ClusterFacts): Promise<unknown> {
  const { fieldPath, kubernetesVersion, kappControllerVersion, kubernetesAPIs } = item;
  if (fieldPath) return fieldAt(app, fieldPath);
  if (kubernetesVersion) return kubernetesVersion.version || facts.version();
  if (kappControllerVersion) return kappControllerVersion.version || KAPP_CONTROLLER_VERSION;
  if (kubernetesAPIs) return kubernetesAPIs.groupVersions ?? facts.groupVersions();
  throw new Error(`the item ${item.name} needs fieldPath, kubernetesVersion, kappControllerVersion or kubernetesAPIs`);
}

/** One item as a values file. Dots in its name nest it, unless a backslash comes first. */
export async function downwardValues(item: DownwardItem, app: App, facts: ClusterFacts): Promise<Uint8Array> {
  const keys = (item.name ?? '').split(/(?<!\\)\./).map((key) => key.replaceAll('\\.', '.'));
  if (keys.includes(''))
    throw new Error(`"${item.name ?? ''}" is no name for a value: write one such as app.namespace`);
  const nested = keys.reduceRight((value, key) => ({ [key]: value }), await itemValue(item, app, facts));
  return asValuesFile(nested);
}
