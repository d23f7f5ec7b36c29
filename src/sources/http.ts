import { sha256 } from '../base/hash.ts';
import type { Folder } from '../files/tree.ts';
import type { HttpRequest } from '../net/http.ts';
import { httpRequest } from '../net/http.ts';
import { unpack } from './archive.ts';
import type { Artifact } from './artifact.ts';
import { folderOf } from './artifact.ts';
import { digestOf } from './oci/digest.ts';

export interface Download extends Pick<HttpRequest, 'url' | 'hosts' | 'signal' | 'maxBytes'> {
  /** Resolves to the Authorization header. It is called only if there is a request to make. */
  authorize?(): Promise<string>;
  /** The expected checksum, in hex. It pins the content, so the download waits until the files are needed. */
  sha256?: string;
  /** Whether the URL may hold an archive, or must. Otherwise it is one file of YAML. */
  archive?: 'allowed' | 'required';
}

const TIMEOUT_MS = 60_000;

export async function download({ authorize, sha256: expected, ...request }: Download): Promise<Buffer> {
  const { status, body } = await httpRequest({ ...request, authorization: await authorize?.(), timeoutMs: TIMEOUT_MS });
  if (status !== 200) throw new Error(`the server answered HTTP ${status}`);
  if (expected && sha256(body) !== expected)
    throw new Error(`the download has sha256 ${sha256(body)}, and http.sha256 expects ${expected}`);
  return body;
}

async function filesIn(bytes: Buffer, { archive, url }: Download): Promise<Folder> {
  const folder = archive && (await unpack(bytes));
  if (folder) return folder;
  if (archive === 'required') throw new Error('http.subPath is set, but the download is no tar, tar.gz or zip');
  // A template step may name the file.
  const name = /[\w.-]+\.(ya?ml|json)$/.exec(new URL(url).pathname)?.[0];
  return folderOf([[name ?? 'download.yaml', bytes]]);
}

export async function openUrl(source: Download): Promise<Artifact> {
  if (source.sha256)
    return { digest: `sha256:${source.sha256}`, files: async () => filesIn(await download(source), source) };
  const bytes = await download(source);
  return { digest: digestOf(bytes), files: () => filesIn(bytes, source) };
}
