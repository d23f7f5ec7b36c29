import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';
import { promisify } from 'node:util';
import pMap from 'p-map';
import { inject, onTestFinished } from 'vitest';
import { installOwnCrds } from '../../src/records/own-crds.ts';
import { privateSandbox, World } from '../support/world.ts';

export const KYMA_API = '/apis/operator.kyma-project.io/v1beta2';

/** Makes a process log its peak memory as it exits. With PROFILE set to a folder, it leaves a CPU profile there. */
export const METERED = {
  nodeArgs: [
    '--import',
    `data:text/javascript,${encodeURIComponent("process.on('exit',()=>console.error(JSON.stringify({peakKiB:process.resourceUsage().maxRSS})))")}`,
    ...(process.env.PROFILE ? ['--cpu-prof', '--cpu-prof-dir', process.env.PROFILE] : []),
  ],
};

const ENTRYPOINT = JSON.parse(/^ENTRYPOINT (.*)/m.exec(readFileSync('Dockerfile', 'utf8'))[1]);

/** `METERED`, with the flags that the image gives Node. */
export const AS_SHIPPED = { nodeArgs: [...METERED.nodeArgs, ...ENTRYPOINT.slice(1, -1)] };

export async function stopAndWeigh(agent) {
  await agent.stop();
  return agent.logs.findLast(({ peakKiB }) => peakKiB).peakKiB / 1024;
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export async function seconds(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** Takes turns between the ways of doing a thing, so that a slow minute weighs on all of them. */
export async function medians(rounds, ways) {
  const times = Object.keys(ways).map(() => []);
  for (let round = 0; round < rounds; round++)
    for (const [index, way] of Object.values(ways).entries()) times[index].push(await way(round));
  return Object.fromEntries(Object.keys(ways).map((name, index) => [name, median(times[index])]));
}

export function report(measure, value, most, details = '') {
  const verdict = most === undefined ? '' : `${value <= most ? 'within' : 'MISSES'} ${Number(most.toPrecision(3))}`;
  console.log(
    `${measure.padEnd(58)} ${String(Number(value.toPrecision(3))).padStart(7)}  ${verdict.padEnd(14)} ${details}`,
  );
}

export function inSeconds(times) {
  return Object.entries(times)
    .map(([name, time]) => `${name} ${time.toFixed(time < 1 ? 3 : 2)} s`)
    .join(', ');
}

/** An empty control plane with Sluice's CRDs, and the tools to measure against it. */
export class Rig {
  static async start() {
    const sandbox = await privateSandbox();
    const server = await sandbox.addCluster('bench');
    const rig = Object.assign(new Rig(), { sandbox, server, world: await World.on(server) });
    rig.client = rig.clientFor(server);
    await installOwnCrds(rig.world.cluster);
    // The server holds each create for 2 s while a CRD is less than 5 s old.
    await new Promise((resolve) => setTimeout(resolve, 5000));
    return rig;
  }

  /** A bare keep-alive client with the server's credentials. */
  clientFor({ folder, token }) {
    const secureContext = createSecureContext({ ca: readFileSync(join(folder, 'apiserver.crt')) });
    const agent = new https.Agent({ keepAlive: true, secureContext });
    onTestFinished(() => agent.destroy());
    function request(method, url, type = 'application/json', body) {
      const headers = { Authorization: `Bearer ${token}`, 'Content-Type': type };
      return new Promise((resolve, reject) => {
        const answer = (response) =>
          text(response).then((said) => (response.statusCode < 300 ? resolve(said) : reject(new Error(said))));
        https.request(url, { method, headers, agent }, answer).on('error', reject).end(JSON.stringify(body));
      });
    }
    return { request, close: () => agent.destroy() };
  }

  request(method, path, type, body) {
    return this.client.request(method, this.server.url + path, type, body);
  }

  /** The floor: a bare keep-alive client, 16 requests at a time. */
  floor(items, write) {
    return pMap(items, write, { concurrency: 16 });
  }

  apply(namespace, object) {
    const plural = `${object.kind.toLowerCase()}s`;
    const path = `${KYMA_API}/namespaces/${namespace}/${plural}/${object.metadata.name}?fieldManager=floor&force=true`;
    return this.request('PATCH', path, 'application/apply-patch+yaml', object);
  }

  kubectl(namespace, ...args) {
    const flags = ['--kubeconfig', this.server.kubeconfig, '--cache-dir', this.server.folder, '--namespace', namespace];
    return promisify(execFile)(inject('programs').kubectl, [...flags, ...args], { maxBuffer: 2 ** 26 });
  }

  /** The server's own count of the writes whose labels match, its housekeeping apart. */
  async writes(pattern = /./) {
    const lines = (await this.request('GET', '/metrics')).split('\n');
    return lines
      .filter((line) => /^apiserver_request_total\{.*dry_run="".*verb="(APPLY|DELETE|PATCH|POST|PUT)"/.test(line))
      .filter((line) => pattern.test(line) && !/resource="(leases|ipaddresses|servicecidrs)"/.test(line))
      .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }

  /** A watch, by which every way of doing a thing is timed. */
  async watch(world, kind, scope) {
    const cache = world.watch(kind, scope);
    await cache.synced;
    let onChange = () => {};
    cache.store.onChange((_, object) => object && onChange(object));
    /** Resolves to the time at which this many objects have changed to be as asked. */
    const until = (amount, isDone) =>
      new Promise((resolve) => {
        const done = new Set();
        onChange = (object) =>
          isDone(object) && done.add(object.metadata.name).size === amount && resolve(performance.now());
      });
    return { store: cache.store, until };
  }
}
