import { randomBytes } from 'node:crypto';
import { once, setMaxListeners } from 'node:events';
import type { AddressInfo } from 'node:net';
import { systemClock } from '../base/clock.ts';
import { withCluster } from '../kube/with-cluster.ts';
import { isLoopback } from '../net/hosts.ts';
import { normalHost } from '../net/ip.ts';
import type { Address } from '../net/server.ts';
import { print } from '../process/output.ts';
import { stopSignal } from '../process/signals.ts';
import { servePage } from '../ui/server.ts';
import { SnapshotCache } from '../ui/snapshot-cache.ts';
import { clusterFlags } from './cluster-flags.ts';
import type { GlobalFlags } from './flags.ts';

// scripts/build.ts fills these in from src/ui/page.
declare const PAGE_SCRIPT: string;
declare const PAGE_STYLE: string;

export async function run(flags: GlobalFlags & { listen: Address }): Promise<number> {
  const { listen, namespace } = flags;
  if (!isLoopback(listen.host))
    throw new Error(
      `the page is not encrypted, so it is served on loopback only, not on ${listen.host}: use --listen 127.0.0.1:${listen.port}`,
    );
  await withCluster(flags, async (cluster) => {
    const stopped = once(stopSignal(), 'abort');
    const watching = new AbortController();
    // Every cache and every request adds a listener to this signal.
    setMaxListeners(0, watching.signal);
    const clock = { ...systemClock, now: () => Date.now() + cluster.transport.skewMs };
    const mirror = new SnapshotCache({ cluster, namespace, clock, signal: watching.signal }, clusterFlags(flags));
    try {
      const key = randomBytes(16).toString('hex');
      const server = await servePage({ ...listen, key }, { script: PAGE_SCRIPT, style: PAGE_STYLE }, () =>
        mirror.snapshot(),
      );
      const { address, port } = server.address() as AddressInfo;
      print(`Serving ${namespace} at http://${normalHost(address)}:${port}/?key=${key} until Ctrl-C.`);
      await stopped;
      server.close().closeAllConnections();
    } finally {
      watching.abort();
    }
  });
  return 0;
}
