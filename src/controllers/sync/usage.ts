import { sameKind } from '../../api/builtin.ts';
import { KYMA, MANIFEST, ROLLOUT, TEMPLATE } from '../../api/kinds.ts';
import { ANNOTATION } from '../../api/names.ts';
import type { ObjectRef } from '../../api/object.ts';
import { Usage } from '../../checks/holds.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { moduleNameOf } from '../../release/manifest.ts';
import { templateName } from '../../release/template.ts';
import { payloadPrefix } from '../../sources/payload-store.ts';

function namespacesOf(refs: ObjectRef[]): Set<string | undefined> {
  return new Set(refs.map(({ namespace }) => namespace));
}

async function addTemplateUse(usage: Usage, cluster: Cluster, namespace: string | undefined): Promise<void> {
  if (await cluster.discovery.find(ROLLOUT))
    for (const rollout of await cluster.list(ROLLOUT, { namespace })) usage.addRollout(rollout);
  for await (const { items } of cluster.pages(MANIFEST, { namespace })) {
    for (const manifest of items) {
      // lifecycle-manager's Manifests do not name their template.
      const template =
        manifest.spec?.install.source.template ?? templateName(moduleNameOf(manifest), manifest.spec?.version ?? '');
      usage.addInstalled(namespace, String(template));
    }
  }
}

/** What the fleet uses of these releases and templates, read from the server and not from a cache. */
export async function readUsage(cluster: Cluster, refs: ObjectRef[]): Promise<Usage> {
  const usage = new Usage();
  for (const namespace of namespacesOf(refs)) {
    for await (const { items } of cluster.pages(KYMA, { namespace })) for (const kyma of items) usage.addKyma(kyma);
  }
  for (const namespace of namespacesOf(refs.filter((ref) => sameKind(ref, TEMPLATE))))
    await addTemplateUse(usage, cluster, namespace);
  return usage;
}

/** Tells which of these payload Secrets a Manifest, or a template that `stays`, still names. */
export async function readPayloadUse(
  cluster: Cluster,
  payloads: ObjectRef[],
  stays: (template: ObjectRef) => boolean,
): Promise<(payload: ObjectRef) => boolean> {
  const used = new Set<string>();
  for (const namespace of namespacesOf(payloads)) {
    const add = (text = ''): void => {
      for (const [digest] of text.matchAll(/sha256:\w+/g)) used.add(`${namespace} ${payloadPrefix(digest)}`);
    };
    for await (const { items } of cluster.pages(MANIFEST, { namespace }))
      for (const { spec } of items) add(String(spec?.install.source.digest));
    for (const { metadata } of await cluster.list(TEMPLATE, { namespace, metadataOnly: true })) {
      if (stays({ ...TEMPLATE, namespace, name: metadata.name })) add(metadata.annotations?.[ANNOTATION.payloads]);
    }
  }
  return ({ namespace, name }) => used.has(`${namespace} ${name.replace(/\d+$/, '')}`);
}
