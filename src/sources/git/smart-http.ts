import { buffer } from 'node:stream/consumers';
import type { GitHttpRequest, GitHttpResponse, HttpClient } from 'isomorphic-git';
import { type HttpRequest, httpRequest } from '../http.ts';

const MAX_PACK_BYTES = 256 * 2 ** 20;

function refusal(status: number): string {
  if (status === 401 || status === 403) return `the server refused access (HTTP ${status}): check the credentials`;
  return status === 404
    ? 'there is no such repository (HTTP 404): check the URL and the credentials'
    : `the server answered HTTP ${status}`;
}

/** isomorphic-git's way to the network, with our limits and our handling of credentials. */
export function gitHttp(settings: Pick<HttpRequest, 'authorization' | 'timeoutMs' | 'signal'>): HttpClient {
  return {
    async request({ url, method, headers, body }: GitHttpRequest): Promise<GitHttpResponse> {
      // Hosts serve the smart protocol only to a user agent that starts with "git/".
      const request = {
        ...settings,
        url,
        method,
        headers: { ...headers, 'User-Agent': 'git/sluice' },
        maxBytes: MAX_PACK_BYTES,
      };
      // The body is read whole first, because isomorphic-git takes a broken stream for a finished one.
      const response = await httpRequest({ ...request, body: body && (await buffer(body)) });
      if (response.status !== 200) throw new Error(refusal(response.status));
      const type = response.headers['content-type'] ?? '';
      if (!type.startsWith('application/x-git-')) throw new Error('the server does not speak Git there: check the URL');
      return {
        url,
        statusCode: 200,
        statusMessage: 'OK',
        headers: { 'content-type': type },
        body: asStream(response.body),
      };
    },
  };
}

async function* asStream(bytes: Uint8Array): AsyncGenerator<Uint8Array> {
  yield bytes;
}
