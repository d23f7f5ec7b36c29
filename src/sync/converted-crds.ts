import { CRD, isKind, sameKind } from '../api/builtin.ts';
import { CONVERSION } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import { idIn, withMetadata } from '../api/object.ts';
import { hashOf } from '../base/hash.ts';
import { webhookFor, whoConverts } from '../crd/conversion/webhook.ts';
import type { Desired } from '../deploy/model.ts';
import type { Cluster } from '../kube/cluster.ts';
import { ignoring } from '../kube/errors.ts';
import { readPublication } from '../records/publication.ts';

const NO_WEBHOOK =
  'it has a Conversion, and waits for the webhook: run the agent with its crd controller and --service-name or --webhook-url';

/** An agent that may not look at Conversions serves none. */
async function liveConversions(cluster: Cluster): Promise<string[]> {
  const list =
    (await cluster.discovery.find(CONVERSION)) &&
    (await cluster.list(CONVERSION, { metadataOnly: true }).catch(ignoring(403)));
  return (list ?? []).map(({ metadata }) => metadata.name);
}

/** A CRD that has a Conversion must never be served without its webhook, since the server would drop fields. */
export async function withWebhooks(cluster: Cluster, namespace: string, desired: Desired[]): Promise<Desired[]> {
  if (!desired.some(({ ref }) => sameKind(ref, CRD))) return desired;
  const declared = desired.filter(({ object }) => isKind(object, CONVERSION)).map(({ object }) => object.metadata.name);
  const converted = new Set([...declared, ...(await liveConversions(cluster))]);
  if (!desired.some(({ object }) => isKind(object, CRD) && converted.has(object.metadata.name))) return desired;
  const publication = await readPublication(cluster, namespace);
  return desired.map((item) => {
    const { object } = item;
    const { name } = object.metadata;
    if (!isKind(object, CRD) || !converted.has(name) || whoConverts(object) === 'another') return item;
    if (!publication) return { ...item, refusal: NO_WEBHOOK };
    // The CRD maintainer writes each new CA to the CRD, so a new CA must not change the hash.
    const withPublication = (hash: string): string => hashOf([hash, publication.isMaintained || publication]);
    const spec = { ...object.spec, conversion: webhookFor(name, publication) };
    return {
      ...item,
      object: withMetadata({ ...object, spec }, { annotations: { [ANNOTATION.converted]: 'true' } }),
      hash: withPublication(item.hash),
      aliases: item.aliases?.map(withPublication),
      needs: [idIn(CONVERSION, name)],
    };
  });
}
