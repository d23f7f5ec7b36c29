import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { Daemon, freePort } from './daemon.ts';

export interface Etcd {
  url: string;
  daemon: Daemon;
}

export async function startEtcd(program: string, folder: string): Promise<Etcd> {
  const [url, peerUrl] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const args = [
    `--data-dir=${await mkdtemp(join(folder, 'etcd-'))}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    `--initial-cluster=default=${peerUrl}`,
    '--unsafe-no-fsync',
  ];
  const daemon = new Daemon(program, args, join(folder, 'etcd.log'));
  await daemon.waitUntil(async () => (await fetch(`${url}/health`)).ok);
  return { url, daemon };
}
