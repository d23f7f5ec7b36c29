import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { fetcherOf } from '../support/git-fetcher.ts';
import { loopbackServer, Repo } from '../support/repo.ts';

const packet = (content) => (content.length + 4).toString(16).padStart(4, '0') + content;
const SERVICE = `${packet('# service=git-upload-pack\n')}0000`;

/** A served repo whose real answers to `method` pass through `edit`, as text with one character for each byte. */
async function edited(method, edit, files = { a: 'text' }) {
  const repo = await new Repo(files).serve();
  repo.intercept = (request, response, backend) =>
    backend(request, {
      destroy: () => response.destroy(),
      writeHead: (...head) => ({
        end: (body) =>
          response.writeHead(...head).end(request.method === method ? edit(body.toString('latin1')) : body, 'latin1'),
      }),
    });
  return repo;
}

function withFlippedBit(body) {
  const at = body.indexOf('PACK') + 40;
  return body.slice(0, at) + String.fromCharCode(body.charCodeAt(at) ^ 1) + body.slice(at + 1);
}

test.for([
  ['a list of refs without its end', 'GET', (body) => body.slice(0, -4), /list of refs is cut off/],
  ['a list of refs that ends in a line', 'GET', (body) => body.slice(0, -10), /cut off/],
  ['an answer that has no packets', 'GET', () => '<html>', /is not Git's/],
  ['a packet that is shorter than its own header', 'GET', () => `${SERVICE}0001`, /is not Git's/],
  ['a server with no shallow fetches', 'GET', (body) => body.replace(' shallow', ' shallot'), /lacks.*"shallow"/],
  ['a pack that is cut off', 'POST', (body) => body.slice(0, -30), /cut off/],
  ['an answer with no pack', 'POST', () => packet('NAK\n'), /sent no pack/],
  ['a damaged pack', 'POST', withFlippedBit, /inflate|corrupt/],
  ['an error in place of the pack', 'POST', () => packet('ERR over quota\n'), /the server says: over quota\)/],
  ['an error beside the pack', 'POST', (body) => body.slice(0, -4) + packet('\x03disk full\n'), /says: disk full\)/],
])('%s gives no commit', async ([, method, edit, message]) => {
  const result = await fetcherOf(await edited(method, edit)).result();
  expect(result).toMatch(/^unfetched/);
  expect(result).toMatch(message);
});

test.for([
  ['no name of the service', 'GET', (body) => body.slice(SERVICE.length)],
  ['a version line', 'GET', (body) => body.replace(SERVICE, SERVICE + packet('version 1\n'))],
  ['a line break after the refs', 'GET', (body) => `${body}\n`],
  ['a line break after the pack', 'POST', (body) => `${body}\n`],
  ['no flush after the pack', 'POST', (body) => body.slice(0, -4)],
])('an answer with %s is read', async ([, method, edit]) => {
  const repo = await edited(method, edit);
  expect(await fetcherOf(repo).result()).toBe(repo.head);
});

test('the first pack has no history, and a later one only what has changed', async () => {
  const objects = [];
  const repo = await edited('POST', (body) => {
    const bytes = Buffer.from(body, 'latin1');
    objects.push(bytes.readUInt32BE(bytes.indexOf('PACK') + 8));
    return body;
  });
  const first = repo.commit({ a: 'second', b: 'b', c: 'c' });
  const { result } = fetcherOf(repo);
  expect(await result()).toBe(first);
  expect([repo.commit({ a: 'third' }), await result(), await result({ ref: { commit: first } })]).toEqual([
    repo.head,
    repo.head,
    first,
  ]);
  expect(objects).toEqual([5, 3, 0]);
});

test('a file that is sent as a change to an earlier one is read whole, with no new mirror', async () => {
  const lines = Array.from({ length: 2000 }, (_, index) => `${Math.sin(index)}\n`).join('');
  const sizes = [];
  const repo = await edited('POST', (body) => sizes.push(body.length) && body, { a: lines });
  const { fetch } = fetcherOf(repo);
  await fetch();
  repo.commit({ a: `${lines}more` });
  const files = await (await fetch()).commit.root.list();
  expect(String(await files.get('a').read(2 ** 20))).toBe(`${lines}more`);
  expect(sizes.map((size) => size > 2000)).toEqual([true, false]);
});

test('a request names multi_ack where it is offered, as Azure DevOps demands, and nothing that is not offered', async () => {
  const id = 'a'.repeat(40);
  let asked = '';
  const { url } = await loopbackServer(async (request, response) => {
    asked = await text(request);
    const refs = packet(`${id} HEAD\0multi_ack multi_ack_detailed thin-pack side-band-64k shallow\n`);
    response.writeHead(200, { 'content-type': 'application/x-git-upload-pack-result' }).end(`${SERVICE}${refs}0000`);
  });
  await fetcherOf({ url }).result();
  expect(asked).toBe(
    `${packet(`want ${id} multi_ack_detailed side-band-64k thin-pack\n`)}000ddeepen 1\n00000009done\n`,
  );
});

test('an empty repository has no commit of any name', async () => {
  const { result } = fetcherOf(await new Repo().serve());
  expect(await result()).toMatch(/no default branch/);
  for (const ref of [{ branch: 'abc1234' }, { commit: 'a'.repeat(40) }])
    expect(await result({ ref })).toMatch(/it is empty/);
});
