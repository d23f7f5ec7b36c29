import { once, setMaxListeners } from 'node:events';
import { dirname } from 'node:path';
import { runAgent } from '../agent/agent.ts';
import { CONTROLLER_NAMES } from '../agent/options.ts';
import { MAINTAINER_FIELD_MANAGER } from '../api/names.ts';
import { systemClock } from '../base/clock.ts';
import { type Log, silentLog } from '../base/log.ts';
import { ownAccess } from '../kube/kubeconfig.ts';
import { DEFAULT_HOSTS } from '../net/hosts.ts';
import { colors, print, progress } from '../process/output.ts';
import { stopSignal } from '../process/signals.ts';
import { installOwnCrds } from '../records/own-crds.ts';
import { findPrograms } from '../sandbox/programs.ts';
import { Sandbox } from '../sandbox/sandbox.ts';
import { FleetView } from './fleet.ts';
import { tellOfSelfService } from './self-service.ts';
import { LANDSCAPE, type Stage, setStage } from './stage.ts';
import { heading, indented, RELEASE_FILE, tellOfBrokenRelease, tellOfExtension, tellStory } from './story.ts';

function startAgent(
  { controlPlane, namespace, repoUrl }: Stage,
  woken: Set<string>,
  signal: AbortSignal,
): Promise<void> {
  const log: Log = {
    ...silentLog,
    debug: (fields) =>
      void ('controller' in fields && fields.controller === 'kyma' && 'key' in fields && woken.add(String(fields.key))),
  };
  const defaultSync = { url: repoUrl, path: LANDSCAPE, interval: '1s' };
  const options = {
    namespace,
    defaultSync,
    leaseMs: 15_000,
    selfServiceInterval: '1s',
    crds: { isMaintained: true, fieldManager: MAINTAINER_FIELD_MANAGER, leftToOthers: [] },
    controllers: CONTROLLER_NAMES,
    listen: { host: '127.0.0.1', port: 0 },
    hosts: DEFAULT_HOSTS,
  };
  return runAgent(ownAccess(controlPlane.server), options, { log, signal, clock: systemClock });
}

function printNextSteps({ controlPlane, runtimes, checkout, namespace }: Stage, kubectl: string): void {
  heading('It is all still running. In another terminal:');
  indented([
    `export KUBECONFIG=${controlPlane.server.kubeconfig}`,
    `export PATH=${dirname(kubectl)}:$PATH`,
    `sluice() { "${process.execPath}" "${process.argv[1]}" "$@"; }`,
    `cd ${checkout}`,
    '',
    colors.dim('# Look around. docs/tutorial.md goes on from here.'),
    `sluice status -n ${namespace}`,
    `sluice explain kyma/shop-us -n ${namespace}`,
    `kubectl -n ${namespace} get gitsyncs,modulereleasemetas,rollouts,kymas,manifests,extensions,apps`,
    `kubectl --kubeconfig ${runtimes.get('shop-eu')?.server.kubeconfig} -n kyma-system get deployments -o wide`,
    '',
    colors.dim('# Move regular on to 1.2.0. The agent polls every second.'),
    `sed -i.old 's/version: 1.1.1/version: 1.2.0/' ${RELEASE_FILE}`,
    `sluice diff --path ${LANDSCAPE}`,
    "git commit -am 'keda: regular 1.1.1 → 1.2.0'",
    '',
    'Press Ctrl-C here to stop it and delete its files.',
  ]);
}

/** Starts a sandbox and tells the whole story on it. With `keep`, the sandbox runs on until Ctrl-C. */
export async function run({ keep, namespace }: { keep?: boolean; namespace: string }): Promise<number> {
  const interrupted = stopSignal();
  const stop = new AbortController();
  const { signal } = stop;
  setMaxListeners(0, signal);
  interrupted.addEventListener('abort', () => stop.abort(interrupted.reason));
  const programs = await findPrograms({ env: process.env, say: progress });
  // The agent would send its requests to our Git server through the user's proxy.
  process.env.no_proxy = '127.0.0.1';
  const startedAt = Date.now();
  heading('1. Starting a control plane and four runtime clusters');
  indented(['Each is a real kube-apiserver on loopback. No pod runs: a stand-in marks workloads as rolled out.']);
  const sandbox = await Sandbox.start(programs);
  let agent: Promise<void> | undefined;
  try {
    const stage = await setStage(sandbox, namespace, signal);
    await installOwnCrds(stage.controlPlane.cluster);
    const woken = new Set<string>();
    agent = startAgent(stage, woken, signal).catch((error: unknown) => stop.abort(error));
    const fleet = new FleetView(stage, signal);
    await tellStory(stage, fleet, woken);
    await tellOfBrokenRelease(stage, fleet);
    await tellOfExtension(stage, fleet);
    await tellOfSelfService(stage, fleet);
    print(
      `\nDone in ${Math.round((Date.now() - startedAt) / 1000)} s.${keep ? '' : ' To leave it running and try it yourself: npm start -- --keep'}`,
    );
    if (keep) printNextSteps(stage, programs.kubectl);
    if (keep && !signal.aborted) await once(signal, 'abort');
    return 0;
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    stop.abort();
    await agent;
    await sandbox.stop();
  }
}
