import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { CRD } from '../../src/api/builtin.ts';
import { currentReady } from '../../src/api/conditions.ts';
import { CONVERSION } from '../../src/api/kinds.ts';
import { freePort } from '../../src/sandbox/daemon.ts';
import { needLoopbackRange } from './needs.ts';
import { crd } from './objects.ts';

/** A Widget CRD whose `spec.size` is `spec.replicas` in v2, the storage version, and its Conversion. */
export function convertedWidgets(group, rules = [{ from: 'spec.size', to: 'spec.replicas' }]) {
  const version = (field) =>
    crd(group, { type: 'object', properties: { [field]: { type: 'integer' } } }).spec.versions[0];
  const definition = crd(group);
  definition.spec.versions = [
    { ...version('size'), storage: false },
    { ...version('replicas'), name: 'v2' },
  ];
  return [
    { ...CONVERSION, metadata: definition.metadata, spec: { hub: 'v2', versions: [{ name: 'v1', rules }] } },
    definition,
  ];
}

/** A Service, whose address the API server dials. The sandbox gives out loopback addresses. */
export async function service(world, name, context) {
  await needLoopbackRange(context);
  const port = await freePort();
  const { spec } = await world.cluster.create({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace: world.namespace, name },
    spec: { ports: [{ port }] },
  });
  return { host: spec.clusterIP, port, flags: ['--service-name', name] };
}

export async function clientConfig(world, name) {
  return (await world.cluster.get({ ...CRD, name })).spec.conversion.webhook?.clientConfig;
}

export async function conversionBecomes(world, name, expected) {
  await expect
    .poll(async () => currentReady((await world.cluster.get({ ...CONVERSION, name })) ?? {}))
    .toMatchObject(expected);
}

/** Calls the webhook on a new connection, and trusts it as the API server would. */
export async function callWebhook({ host, port }, { caBundle, service, url }, body) {
  const request = https.request({
    ...{ host, port, method: 'POST', agent: false, ca: atob(caBundle) },
    ...(service
      ? { path: service.path, servername: `${service.name}.${service.namespace}.svc` }
      : { path: new URL(url).pathname }),
  });
  const [response] = await once(
    request.end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body)),
    'response',
  );
  const leaf = new X509Certificate(response.socket.getPeerCertificate().raw);
  const raw = await text(response);
  return { status: response.statusCode, leaf, raw, ...JSON.parse(raw).response };
}

export function review(desiredAPIVersion, ...objects) {
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'ConversionReview',
    request: { uid: 'u', desiredAPIVersion, objects },
  };
}

/** Repeats a step until the returned function is called, which resolves to the messages of the failures. */
export function keepDoing(step, pauseMs = 25) {
  const failures = [];
  let isOver = false;
  const loop = (async () => {
    for (let turn = 1; !isOver; turn++) {
      await step(turn).catch((error) => failures.push(error.message));
      await new Promise((resolve) => setTimeout(resolve, pauseMs));
    }
  })();
  async function stop() {
    isOver = true;
    await loop;
    return failures;
  }
  onTestFinished(stop);
  return stop;
}
