import type { RuntimePullSecret } from '../fleet/copies.ts';
import type { Runtimes } from '../fleet/runtimes.ts';
import type { Context } from '../kube/context.ts';
import { secretsOf } from '../kube/secrets.ts';
import { loadPayload } from '../records/payloads.ts';
import { pullSecret } from '../sources/oci/pull-secret.ts';
import type { OcmSettings } from './content.ts';
import { ModuleContents } from './content.ts';

/** The agent reads payloads and the registry's Secret from its own namespace. */
export function contentsInCluster(context: Context, ocm: OcmSettings | undefined): ModuleContents {
  const { cluster, namespace } = context;
  const credentials = ocm?.secret ? pullSecret(secretsOf(cluster, namespace), ocm.secret) : undefined;
  return new ModuleContents(
    { ...context, credentials, payload: (digest) => loadPayload(cluster, namespace, digest) },
    ocm,
  );
}

/** What the controllers that work on runtimes share. */
export interface ModuleAccess {
  runtimes: Runtimes;
  contents: ModuleContents;
  pullSecret?: RuntimePullSecret;
}
