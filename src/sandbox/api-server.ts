import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { Cluster } from '../kube/cluster.ts';
import { ownAccess } from '../kube/kubeconfig.ts';
import { newSelfSigned } from '../webhook/certificates.ts';
import { Daemon, freePort } from './daemon.ts';

/** One cluster of the sandbox. Plain data, so that it can be handed to another process. */
export interface ApiServer {
  name: string;
  url: string;
  token: string;
  /** The folder of `apiserver.crt` and `apiserver.key`. */
  folder: string;
  /** The path of a kubeconfig for its admin, with everything embedded. */
  kubeconfig: string;
}

export async function writeKubeconfig({ name, url, token, folder, kubeconfig }: ApiServer): Promise<void> {
  const certificate = await readFile(join(folder, 'apiserver.crt'), 'base64');
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server: url, 'certificate-authority-data': certificate } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  };
  await writeFile(kubeconfig, stringify(config, { lineWidth: 0 }), { mode: 0o600 });
}

export function connect({ kubeconfig }: Pick<ApiServer, 'kubeconfig'>): Cluster {
  return new Cluster(ownAccess({ kubeconfig }));
}

const HOST_NAMES = ['localhost', '127.0.0.1', 'kubernetes', 'kubernetes.default', 'kubernetes.default.svc'];
const CERTIFICATE_MS = 365 * 24 * 3600_000;

/** A server that finds no certificate makes a chain of two with RSA keys, which slows its start and every handshake. */
async function writeCertificate(folder: string): Promise<void> {
  const { cert, key } = await newSelfSigned(HOST_NAMES, Date.now(), Date.now() + CERTIFICATE_MS);
  await writeFile(join(folder, 'apiserver.key'), key, { mode: 0o600 });
  await writeFile(join(folder, 'apiserver.crt'), cert);
}

async function isReady(cluster: Cluster): Promise<boolean> {
  const body = await cluster.transport.stream({ method: 'GET', path: '/readyz' }).next();
  return body.done === true;
}

export async function startApiServer(
  program: string,
  etcdUrl: string,
  name: string,
  folder: string,
  extraArgs: string[],
): Promise<{ server: ApiServer; daemon: Daemon }> {
  const [port, token] = [await freePort(), randomBytes(24).toString('hex')];
  const [tokenFile, keyFile] = [join(folder, 'tokens.csv'), join(folder, 'service-accounts.key')];
  await mkdir(folder, { recursive: true });
  await writeCertificate(folder);
  await writeFile(tokenFile, `${token},admin,admin,system:masters\n`, { mode: 0o600 });
  await writeFile(
    keyFile,
    generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' }),
    { mode: 0o600 },
  );
  const args = [
    `--etcd-servers=${etcdUrl}`,
    `--etcd-prefix=/${name}`,
    `--cert-dir=${folder}`,
    `--secure-port=${port}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    '--endpoint-reconciler-type=none',
    // The server dials a webhook at its ClusterIP, so any other range would send traffic off loopback.
    '--service-cluster-ip-range=127.77.0.0/16',
    '--authorization-mode=RBAC',
    `--token-auth-file=${tokenFile}`,
    `--service-account-key-file=${keyFile}`,
    `--service-account-signing-key-file=${keyFile}`,
    '--service-account-issuer=https://127.0.0.1',
    ...extraArgs,
  ];
  const server = { name, token, folder, url: `https://127.0.0.1:${port}`, kubeconfig: join(folder, 'kubeconfig') };
  await writeKubeconfig(server);
  const cluster = connect(server);
  const daemon = new Daemon(program, args, join(folder, 'log'));
  await daemon.waitUntil(() => isReady(cluster)).finally(() => cluster.close());
  return { server, daemon };
}
