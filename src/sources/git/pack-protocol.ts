// The messages of a fetch in version 0 of Git's protocol, which every host speaks. See gitprotocol-pack(5).

/** What a server offers. */
export interface Advertisement {
  /** The id of each ref. That of an annotated tag is its commit's. */
  refs: Map<string, string>;
  /** The ids that HEAD, the branches and the tags hold. */
  tips: Set<string>;
  capabilities: string[];
  /** The branch that HEAD names. */
  head?: string;
}

export interface PackRequest {
  wants: Iterable<string>;
  /** A commit that we have. The pack leaves out its history and files. */
  have?: string;
  /** The commits that we have without their parents. */
  shallow?: string[];
  depth?: number;
}

const FLUSH = '0000';
const BAND = { pack: 1, error: 3 };
const NEEDED = ['side-band-64k', 'shallow'];
/** Azure DevOps refuses a client that names no kind of `multi_ack`, and Dulwich one without `thin-pack`. */
const ASKED_FOR = ['multi_ack_detailed', 'no-done', 'side-band-64k', 'thin-pack', 'ofs-delta'];

/** The text stays whole, since a credential that is cut short would no longer be redacted. */
function complaint(text: Buffer): Error {
  return new Error(`the server says: ${text.toString().trim()}`);
}

/** The content of each packet, and undefined for a flush. A packet starts with its length, in four hexadecimal digits. */
function* packetsIn(body: Buffer): Generator<Buffer | undefined> {
  for (let start = 0; start < body.length; ) {
    const header = body.toString('latin1', start, start + 4);
    const end = start + (header === FLUSH ? 4 : Number(`0x${header}`));
    if (!(end >= start + 4 && end <= body.length)) throw new Error("the server's answer is cut off, or is not Git's");
    const packet = body.subarray(start + 4, end);
    if (packet.toString('latin1', 0, 4) === 'ERR ') throw complaint(packet.subarray(4));
    if (packet[0] === BAND.error) throw complaint(packet.subarray(1));
    yield header === FLUSH ? undefined : packet;
    start = end;
  }
}

/** The lines of the list of refs. The name of the service may come first, with a flush of its own. */
function refLines(body: Buffer): string[] {
  const lines: string[] = [];
  for (const packet of packetsIn(body)) {
    if (packet) lines.push(packet.toString());
    else if (lines[0]?.startsWith('# service=')) lines.shift();
    else return lines;
  }
  // A list that lacks its end may lack the highest tag.
  throw new Error("the server's list of refs is cut off");
}

export function readAdvertisement(body: Buffer): Advertisement {
  const offer: Advertisement = { refs: new Map(), tips: new Set(), capabilities: [] };
  for (const line of refLines(body)) {
    const [, id, name, peeled, capabilities] = /^([\da-f]{40,64}) ([^\0\n^]+)(\^\{\})?(?:\0(.*))?/i.exec(line) ?? [];
    if (capabilities) offer.capabilities = capabilities.split(' ');
    // An empty repository lists a made-up ref, to have a place for the capabilities.
    if (!id || !name || name === 'capabilities') continue;
    offer.refs.set(name, id.toLowerCase());
    if (!peeled && /^(HEAD$|refs\/(heads|tags)\/)/.test(name)) offer.tips.add(id.toLowerCase());
  }
  const head = offer.capabilities.flatMap((one) => /^symref=HEAD:(.+)/.exec(one)?.[1] ?? []);
  return { ...offer, head: head[0] };
}

function packetOf(line: string): string {
  return `${(line.length + 5).toString(16).padStart(4, '0')}${line}\n`;
}

/** A whole negotiation in one message. */
export function writePackRequest({ refs, capabilities }: Advertisement, request: PackRequest): Buffer {
  const { wants, have, shallow = [], depth } = request;
  if (refs.size === 0) throw new Error('it is empty: push a commit');
  const lacking = NEEDED.find((name) => !capabilities.includes(name));
  if (lacking) throw new Error(`the server lacks Git's capability "${lacking}"`);
  const chosen = ASKED_FOR.filter((name) => capabilities.includes(name));
  const wanted = [
    ...Array.from(wants, (id, index) => ['want', id, ...(index === 0 ? chosen : [])].join(' ')),
    ...shallow.map((id) => `shallow ${id}`),
    ...(depth ? [`deepen ${depth}`] : []),
  ];
  const known = [...(have ? [`have ${have}`] : []), 'done'];
  return Buffer.from([wanted, known].map((lines) => lines.map(packetOf).join('')).join(FLUSH));
}

/** The pack in an answer, and the commits that it has without their parents. */
export function readPack(body: Buffer): { pack: Buffer; shallow: string[] } {
  const parts: Buffer[] = [];
  const shallow: string[] = [];
  for (const packet of packetsIn(body)) {
    if (!packet && parts.length > 0) break;
    if (packet?.[0] === BAND.pack) parts.push(packet.subarray(1));
    else shallow.push(...(/^shallow ([\da-f]{40})/.exec(String(packet))?.slice(1) ?? []));
  }
  if (parts.length === 0) throw new Error('the server sent no pack');
  return { pack: Buffer.concat(parts), shallow };
}
