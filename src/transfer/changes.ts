import type { Kyma, Manifest } from '../api/generated/types.ts';
import { MANIFEST } from '../api/kinds.ts';
import { KLM_ANNOTATION, KLM_LABEL } from '../api/lifecycle-manager.ts';
import { LABEL, MODULE_NAMESPACE } from '../api/names.ts';
import type { ObjectRef } from '../api/object.ts';
import { describe } from '../api/object.ts';
import { messageOf } from '../base/text.ts';
import { describeChanges } from '../deploy/changes.ts';
import type { FieldChange } from '../deploy/model.ts';
import type { Fleet } from '../fleet/caches.ts';
import type { Runtime } from '../fleet/runtimes.ts';
import type { Context } from '../kube/context.ts';
import { isTransient } from '../kube/errors.ts';
import type { ModuleAccess } from '../modules/access.ts';
import type { Decision, Installed } from '../release/decision.ts';
import { isLabelledTheirs } from '../release/management.ts';
import { isManagedBySluice, isRemote } from '../release/manifest.ts';

export interface TransferDeps extends Fleet, ModuleAccess {
  signal: AbortSignal;
}

const OWNERSHIP = [
  ...[LABEL.managedBy, LABEL.partOf, KLM_LABEL.component].map((name) => `metadata.labels["${name}"]`),
  ...[KLM_ANNOTATION.ownedBy, KLM_ANNOTATION.disclaimer].map((name) => `metadata.annotations["${name}"]`),
];

/** A line for an object whose fields would change, unless they only say who owns it. */
export function fieldChanges(ref: ObjectRef, fields: FieldChange[] = []): string[] {
  const telling = fields.filter(({ path }) => !OWNERSHIP.includes(path));
  return telling.length > 0 ? [`change ${describe(ref)}: ${describeChanges(telling)}`] : [];
}

/** A line for each module that the new manager would at once install, move or remove. */
export function versionChanges(decisions: Decision[], installed: ReadonlyMap<string, Installed>): string[] {
  return decisions.flatMap((decision) => {
    const [{ module }, from] = [decision, installed.get(decision.module)?.version];
    if (decision.action === 'uninstall') return from === undefined ? [] : [`${module}: uninstall ${from}`];
    if (decision.action !== 'set' || decision.version === from) return [];
    return [`${module}: ${from === undefined ? 'install' : `move from ${from} to`} ${decision.version}`];
  });
}

/** All Manifests of a Kyma, from the server: a shard's cache lacks lifecycle-manager's. */
export async function manifestsOf(
  { cluster, namespace }: Context,
  kyma: Kyma,
): Promise<{ ours: Manifest[]; theirs: Manifest[] }> {
  const all = await cluster.list(MANIFEST, { namespace, labelSelector: `${LABEL.kymaName}=${kyma.metadata.name}` });
  return { ours: all.filter(isManagedBySluice), theirs: all.filter(isLabelledTheirs) };
}

export async function runtimeOf({ runtimes, signal }: TransferDeps, kyma: Kyma): Promise<Runtime> {
  if (!isRemote(kyma)) throw new Error(`lifecycle-manager knows no label ${LABEL.runtime}=local`);
  return { cluster: (await runtimes.clientOf(kyma.metadata.name)).until(signal), recordsNamespace: MODULE_NAMESPACE };
}

/** Names the module in an error, and keeps the kind of an error that may pass. */
export function aboutModule(module: string): (error: unknown) => never {
  return (error) => {
    throw isTransient(error) ? error : new Error(`${module}: ${messageOf(error)}`);
  };
}

/** Each line is `<module>: <verb> …`. */
export function isDelete(change: string): boolean {
  return /^\S+: (delete|replace|uninstall)\b/.test(change);
}
