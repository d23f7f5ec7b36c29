import { posix } from 'node:path';
import { CONFIG_MAP, type ConfigMap, SECRET, sameKind } from '../api/builtin.ts';
import type { InlineFetch } from '../api/generated/types.ts';
import { describe, type ObjectRef } from '../api/object.ts';
import { hashOf } from '../base/hash.ts';
import { sortedBy } from '../base/text.ts';
import type { Files } from '../files/contents.ts';
import type { Cluster } from '../kube/cluster.ts';

/** Reads the Secrets and ConfigMaps of an App's own namespace, with the agent's rights. */
export interface Home {
  cluster: Cluster;
  namespace: string;
}

export interface InlineFiles {
  files: Files;
  /** The contents of those that came from Secrets. */
  secret: Uint8Array[];
}

function existing<T>(found: T | undefined, ref: ObjectRef): T {
  if (!found) throw new Error(`there is no ${describe(ref)}`);
  return found;
}

function decoded(data: Record<string, string> = {}, encoding: 'utf8' | 'base64'): [string, Buffer][] {
  return Object.entries(data).map(([name, content]) => [name, Buffer.from(content, encoding)]);
}

/** Each key of a Secret or ConfigMap as a file, in the order of their names. */
export async function filesInObject(cluster: Cluster, ref: ObjectRef): Promise<[string, Buffer][]> {
  const { data, binaryData } = existing(await cluster.get<ConfigMap>(ref), ref);
  const files = [...decoded(data, sameKind(ref, SECRET) ? 'base64' : 'utf8'), ...decoded(binaryData, 'base64')];
  return sortedBy(files, ([name]) => name);
}

function sourcesOf({ pathsFrom = [] }: InlineFetch, namespace: string): { ref: ObjectRef; directoryPath?: string }[] {
  return pathsFrom.map(({ secretRef, configMapRef }) => {
    const { name, directoryPath } = secretRef ?? configMapRef ?? {};
    if (!name || (secretRef && configMapRef))
      throw new Error('each of pathsFrom needs the name of one secretRef or one configMapRef');
    return { ref: { ...(secretRef ? SECRET : CONFIG_MAP), namespace, name }, directoryPath };
  });
}

/** A path that an App names, from the root of what was fetched. The root itself is empty. */
export function insidePath(path: string): string {
  const parts = posix
    .normalize(`./${path}`)
    .split('/')
    .filter((part) => part && part !== '.');
  if (parts[0] === '..') throw new Error(`the path ${path} leads out of the App's files`);
  return parts.join('/');
}

export async function readInline(inline: InlineFetch, { cluster, namespace }: Home): Promise<InlineFiles> {
  const [files, secret] = [new Map<string, Uint8Array>(), [] as Uint8Array[]];
  function add(name: string, bytes: Buffer): void {
    const path = insidePath(name);
    // kapp-controller would let files with the same path overwrite each other.
    if (files.has(path)) throw new Error(`two files are named ${path}: rename one, or give its source a directoryPath`);
    files.set(path, bytes);
  }
  for (const [name, bytes] of decoded(inline.paths, 'utf8')) add(name, bytes);
  for (const { ref, directoryPath = '' } of sourcesOf(inline, namespace))
    for (const [name, bytes] of await filesInObject(cluster, ref)) {
      add(posix.join(directoryPath, name), bytes);
      if (sameKind(ref, SECRET)) secret.push(bytes);
    }
  return { files, secret };
}

/** Changes whenever the files do. It reads only the metadata of the Secrets and ConfigMaps. */
export async function inlineDigest(inline: InlineFetch, { cluster, namespace }: Home): Promise<string> {
  const versions: unknown[] = [];
  for (const { ref, directoryPath } of sourcesOf(inline, namespace)) {
    const { uid, resourceVersion } = existing(await cluster.getMetadata(ref), ref).metadata;
    versions.push([uid, resourceVersion, directoryPath]);
  }
  return hashOf([inline.paths, versions]);
}
