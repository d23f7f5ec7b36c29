import { CONFIG_MAP, SECRET } from '../api/builtin.ts';
import type { App, TemplateStep, ValuesSource } from '../api/generated/types.ts';
import { hashOf, sha256 } from '../base/hash.ts';
import { digestOfFiles, type Files } from '../files/contents.ts';
import { ageKeysIn } from '../render/sops.ts';
import { type ClusterFacts, downwardValues } from './downward.ts';
import { filesInObject, type Home, readInline } from './inline.ts';

/** A template step, with all that it needs from clusters. */
export interface ReadyStep {
  step: TemplateStep;
  /** Each is a file's content, or its path among the App's files. */
  values: (Uint8Array | string)[];
  inline?: Files;
  ageKeys: string[];
  kubeVersion?: string;
  apiVersions?: string[];
  /** The contents that came from Secrets. */
  secret: Uint8Array[];
}

interface Surroundings extends Home {
  app: App;
  facts: ClusterFacts;
}

async function valuesFrom(
  source: ValuesSource,
  { cluster, namespace, app, facts }: Surroundings,
): Promise<ReadyStep['values']> {
  const { secretRef, configMapRef, path, downwardAPI } = source;
  const name = (secretRef ?? configMapRef)?.name;
  if (name)
    return (await filesInObject(cluster, { ...(secretRef ? SECRET : CONFIG_MAP), namespace, name })).map(
      ([, bytes]) => bytes,
    );
  if (path) return [path];
  if (downwardAPI) return Promise.all((downwardAPI.items ?? []).map((item) => downwardValues(item, app, facts)));
  throw new Error('each of valuesFrom needs a secretRef, a configMapRef, a path or downwardAPI');
}

async function ageKeysOf({ sops }: TemplateStep, { cluster, namespace }: Home): Promise<string[]> {
  if (!sops) return [];
  const name = sops.age?.privateKeysSecretRef?.name;
  if (!name) throw new Error('sops needs age.privateKeysSecretRef.name');
  const keys = ageKeysIn(
    (await filesInObject(cluster, { ...SECRET, namespace, name })).map(([, bytes]) => bytes.toString()),
  );
  if (keys.length === 0) throw new Error(`Secret ${name} holds no age key`);
  return keys;
}

export async function readyStep(step: TemplateStep, around: Surroundings): Promise<ReadyStep> {
  const { ytt, helmTemplate, cue } = step;
  const sources = (ytt ?? helmTemplate ?? cue)?.valuesFrom ?? [];
  const values = await Promise.all(sources.map((source) => valuesFrom(source, around)));
  const inline = ytt?.inline && (await readInline(ytt.inline, around));
  const { kubernetesVersion, kubernetesAPIs } = helmTemplate ?? {};
  const ofSecrets = values.filter((_, index) => sources[index]?.secretRef).flat() as Uint8Array[];
  return {
    step,
    values: values.flat(),
    inline: inline?.files,
    ageKeys: await ageKeysOf(step, around),
    kubeVersion: kubernetesVersion && (kubernetesVersion.version || (await around.facts.version())),
    apiVersions: kubernetesAPIs && (kubernetesAPIs.groupVersions ?? (await around.facts.groupVersions())),
    secret: [...ofSecrets, ...(inline?.secret ?? [])],
  };
}

export function digestOfStep({ values, inline, secret, ...rest }: ReadyStep): string {
  return hashOf([
    rest,
    values.map((one) => (typeof one === 'string' ? one : sha256(one))),
    inline && digestOfFiles(inline),
  ]);
}
