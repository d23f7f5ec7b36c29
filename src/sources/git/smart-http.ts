import { type HttpRequest, type HttpResponse, httpRequest } from '../../net/http.ts';
import { MAX_DOWNLOAD_BYTES } from './mirror.ts';
import {
  type Advertisement,
  type PackRequest,
  readAdvertisement,
  readPack,
  writePackRequest,
} from './pack-protocol.ts';

/** The server does not accept the credentials that it was sent. */
export class Unauthorized extends Error {}

function refusal(status: number): string {
  if ([203, 401, 403].includes(status)) return `the server refused access (HTTP ${status}): check the credentials`;
  if (status === 407) return 'the proxy refused access (HTTP 407): check the credentials in its URL';
  return status === 404
    ? 'there is no such repository (HTTP 404): check the URL and the credentials'
    : `the server answered HTTP ${status}`;
}

const REFS_PATH = '/info/refs?service=git-upload-pack';

/** Why an answer is not Git's, if it is not. `origin` is the one that the user named. */
function failure({ url, status, headers }: HttpResponse, asked: string, origin: string): Error | undefined {
  if (status === 200 && headers['content-type']?.startsWith('application/x-git-')) return undefined;
  const answered = new URL(url);
  if (status === 401 && answered.origin !== origin)
    return new Error(`it redirects to ${answered.origin}, and credentials do not follow: name the new URL`);
  // Azure DevOps sends its sign-in page with 203.
  if (status === 401 || status === 203) return new Unauthorized(refusal(status));
  if (status !== 200) return new Error(refusal(status));
  return new Error(
    url === asked || url.endsWith(REFS_PATH)
      ? 'the server does not speak Git there: check the URL'
      : `it redirects to a web page on ${answered.origin}, perhaps to sign in: check the URL and the credentials`,
  );
}

const PACK_HEADERS = {
  'Content-Type': 'application/x-git-upload-pack-request',
  Accept: 'application/x-git-upload-pack-result',
};

/** The requests of one fetch over HTTP(S). See gitprotocol-http(5). */
export class SmartHttp {
  private base: string;
  private offer?: Advertisement;

  constructor(
    private readonly repository: string,
    private readonly settings: Pick<HttpRequest, 'authorization' | 'hosts' | 'ca' | 'timeoutMs' | 'signal'>,
  ) {
    this.base = repository;
  }

  async advertisement(): Promise<Advertisement> {
    if (this.offer) return this.offer;
    const { url, body } = await this.send(REFS_PATH);
    // As in Git, a redirect of the list of refs moves the later requests too. GitLab redirects no other request.
    if (url.endsWith(REFS_PATH)) this.base = url.slice(0, -REFS_PATH.length);
    this.offer = readAdvertisement(body);
    return this.offer;
  }

  async pack(request: PackRequest): Promise<ReturnType<typeof readPack>> {
    const body = writePackRequest(await this.advertisement(), request);
    return readPack((await this.send('/git-upload-pack', { method: 'POST', headers: PACK_HEADERS, body })).body);
  }

  private async send(path: string, request?: Pick<HttpRequest, 'method' | 'headers' | 'body'>): Promise<HttpResponse> {
    const [url, { origin }] = [this.base + path, new URL(this.repository)];
    const response = await httpRequest({
      ...this.settings,
      ...request,
      url,
      authorization: new URL(url).origin === origin ? this.settings.authorization : undefined,
      // Hosts serve the smart protocol only to a user agent that starts with "git/".
      headers: { ...request?.headers, 'User-Agent': 'git/sluice' },
      maxBytes: MAX_DOWNLOAD_BYTES,
    });
    const error = failure(response, url, origin);
    if (error) throw error;
    return response;
  }
}
