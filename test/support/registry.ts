import { writeFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { create } from 'tar';
import { expect, onTestFinished } from 'vitest';
import { basicAuthorization } from '../../src/net/http.ts';
import { Daemon, freePort, onFreePorts } from '../../src/sandbox/daemon.ts';
import { digestOf } from '../../src/sources/oci/digest.ts';
import { scratchFolder } from './files.ts';
import { needProgram } from './needs.ts';
import { loopbackServer } from './repo.ts';

const MANIFEST_TYPE = 'application/vnd.oci.image.manifest.v1+json';
const CONFIG_TYPE = 'application/vnd.oci.image.config.v1+json';
const LAYER_TYPE = 'application/vnd.oci.image.layer.v1.tar+gzip';

export function tarOf(files) {
  return create({ cwd: scratchFolder(files), sync: true }, ['.']).read();
}

export function dockerConfig(key, entry) {
  return { '.dockerconfigjson': JSON.stringify({ auths: { [key]: entry } }) };
}

/** A real docker-registry. Pushes go straight to it; pulls go to `url`, a front that can ask for credentials. */
export class Registry {
  /** Undefined, 'basic' or 'bearer'. */
  auth;
  /** Undefined gives tokens to anyone. */
  password = 'open:sesame';
  token = 'first-token';
  /** The seconds that the token service promises. */
  expiresIn;
  /** The path and query of each request to the front. */
  requests = [];
  /** The same requests, each with its method. */
  calls = [];
  /** Set it to answer in the registry's place: it returns true for the requests that it took. */
  intercept;

  static async start(context) {
    const program = needProgram(context, 'docker-registry');
    const registry = Object.assign(new Registry(), { folder: scratchFolder() });
    await onFreePorts(() => registry.#run(program));
    registry.url = (await loopbackServer((request, response) => registry.#answer(request, response))).url;
    return registry;
  }

  async #run(program) {
    const addr = `127.0.0.1:${await freePort()}`;
    const config = join(this.folder, 'config.yaml');
    const storage = { filesystem: { rootdirectory: this.folder } };
    writeFileSync(config, JSON.stringify({ version: '0.1', storage, http: { addr } }));
    const daemon = new Daemon(program, ['serve', config], join(this.folder, 'log'));
    onTestFinished(() => daemon.stop());
    this.direct = `http://${addr}`;
    await daemon.waitUntil(async () => (await fetch(`${this.direct}/v2/`)).ok);
  }

  #answer(request, response) {
    this.requests.push(request.url);
    this.calls.push(`${request.method} ${request.url.split('?')[0]}`);
    if (this.intercept?.(request, response)) return;
    const { authorization, ...headers } = request.headers;
    const knowsPassword = !this.password || authorization === basicAuthorization('robot', this.password);
    if (request.url.startsWith('/token'))
      return response
        .writeHead(knowsPassword ? 200 : 401)
        .end(knowsPassword ? JSON.stringify({ token: this.token, expires_in: this.expiresIn }) : '');
    if (this.auth === 'basic' && !knowsPassword)
      return response.writeHead(401, { 'WWW-Authenticate': 'Basic realm="test"' }).end();
    if (this.auth === 'bearer' && authorization !== `Bearer ${this.token}`)
      return response.writeHead(401, { 'WWW-Authenticate': `Bearer realm="${this.url}/token",service="test"` }).end();
    httpRequest(this.direct + request.url, { method: request.method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    )
      .on('error', () => response.destroy())
      .end();
  }

  async pushBlob(repository, content, mediaType = 'application/octet-stream') {
    const body = Buffer.from(content);
    const digest = digestOf(body);
    const upload = await fetch(`${this.direct}/v2/${repository}/blobs/uploads/`, { method: 'POST' });
    const put = await fetch(`${upload.headers.get('location')}&digest=${digest}`, { method: 'PUT', body });
    expect(put.status).toBe(201);
    return { mediaType, digest, size: body.length };
  }

  pushManifest(repository, tag, config, layers = []) {
    return this.pushDocument(repository, tag, { mediaType: MANIFEST_TYPE, config, layers });
  }

  /** Each layer is `{path: content}`, or the bytes of a blob. Returns the reference. */
  async pushImage(name, tag, layers, labels = {}) {
    const config = JSON.stringify({ architecture: 'amd64', os: 'linux', config: { Labels: labels } });
    const blobs = [];
    for (const layer of layers)
      blobs.push(await this.pushBlob(name, Buffer.isBuffer(layer) ? layer : gzipSync(tarOf(layer)), LAYER_TYPE));
    await this.pushManifest(name, tag, await this.pushBlob(name, config, CONFIG_TYPE), blobs);
    return `${new URL(this.url).host}/${name}:${tag}`;
  }

  /** Pushes a manifest or an index, and returns its digest. */
  async pushDocument(repository, tag, document) {
    const body = JSON.stringify({ schemaVersion: 2, ...document });
    const headers = { 'Content-Type': document.mediaType };
    const put = await fetch(`${this.direct}/v2/${repository}/manifests/${tag}`, { method: 'PUT', headers, body });
    expect(put.status).toBe(201);
    return put.headers.get('docker-content-digest');
  }

  /** Publishes an OCM component under the path `modules`, and returns the digest of its raw-manifest blob. */
  async pushComponent(
    name,
    tag,
    content,
    pack = (text) => tarOf({ 'component-descriptor.yaml': text }),
    { images = [], mediaType } = {},
  ) {
    const repository = `modules/component-descriptors/${name}`;
    const blob = await this.pushBlob(repository, content);
    const resources = [
      ...images.map((imageReference, index) => ({
        name: `image-${index}`,
        access: { type: 'ociArtifact', imageReference },
      })),
      { name: 'raw-manifest', access: { type: 'localBlob', localReference: blob.digest, mediaType } },
    ];
    const descriptor = JSON.stringify({ meta: { schemaVersion: 'v2' }, component: { name, resources } });
    const layer = await this.pushBlob(repository, pack(descriptor));
    const config = await this.pushBlob(
      repository,
      JSON.stringify({ componentDescriptorLayer: layer }),
      'application/vnd.ocm.software.component.config.v1+json',
    );
    await this.pushManifest(repository, tag, config, [layer, blob]);
    return blob.digest;
  }

  /** Replaces stored bytes on the registry's disk, which it then serves unchecked. */
  corrupt(digest, content) {
    const hex = digest.replace('sha256:', '');
    writeFileSync(join(this.folder, 'docker/registry/v2/blobs/sha256', hex.slice(0, 2), hex, 'data'), content);
  }

  requestsFor(text) {
    return this.requests.filter((url) => url.includes(text));
  }
}
