import { expect, test } from 'vitest';
import { fetcherOf, hostOf } from '../support/git-fetcher.ts';
import { pgpSigner, sshSigner, tamper } from '../support/git-signing.ts';
import { Repo } from '../support/repo.ts';

const SIGNERS = { OpenPGP: pgpSigner, SSH: sshSigner };
const verify = { secretRef: { name: 'keys' } };

function verifier(host) {
  const { result, secrets } = fetcherOf(host);
  return (...keys) => {
    secrets.set('keys', { ...keys });
    return result({ verify });
  };
}

test.for(Object.keys(SIGNERS).flatMap((format) => ['local', 'http', 'ssh'].map((kind) => [format, kind])))(
  'only a commit signed by a listed %s key passes over %s',
  async ([format, kind], context) => {
    const repo = new Repo({ a: 'unsigned' });
    const [signer, stranger] = [SIGNERS[format](context), SIGNERS[format](context)];
    const check = verifier(await hostOf(context, kind, repo));
    expect(await check(signer.publicKey)).toMatch(/^unverified.*not signed/);
    signer.commit(repo, { a: 'signed' });
    expect(await check(signer.publicKey)).toBe(repo.head);
    expect(await check(stranger.publicKey)).toMatch(/^unverified.*no listed/);
    expect(await check('notes', (stranger.publicKey + signer.publicKey).replaceAll('\n', '\r\n'))).toBe(repo.head);
    tamper(repo);
    expect(await check(signer.publicKey)).toMatch(/^unverified/);
  },
);

test.for(['rsa2048', 'nistp256', 'nistp521', 'brainpoolP256r1'])(
  'an OpenPGP key of kind %s vouches for what it signed',
  async (algorithm, context) => {
    const [repo, signer] = [new Repo(), pgpSigner(context, { algorithm })];
    const check = verifier({ url: repo.folder });
    signer.commit(repo);
    expect(await check(signer.publicKey)).toBe(repo.head);
    tamper(repo);
    expect(await check(signer.publicKey)).toMatch(/^unverified/);
  },
);

test('without the Secret, or a key in it, nothing passes', async (context) => {
  const repo = new Repo();
  sshSigner(context).commit(repo);
  expect(await fetcherOf({ url: repo.folder }).result({ verify })).toMatch(/^unverified.*no Secret keys/);
  expect(await verifier({ url: repo.folder })('notes')).toMatch(/^unverified.*holds no OpenPGP or SSH public key/);
});

test('an expired or revoked OpenPGP key vouches for nothing', async (context) => {
  const repo = new Repo();
  const check = verifier({ url: repo.folder });
  const [old, signer] = [pgpSigner(context, { isExpired: true }), pgpSigner(context)];
  old.commit(repo);
  expect(await check(old.publicKey)).toMatch(/^unverified.*expired/);
  signer.commit(repo);
  const revoked = signer.revoke();
  expect(await check(signer.publicKey, revoked)).toMatch(/^unverified.*revoked/);
  expect(await check(revoked, signer.publicKey)).toMatch(/^unverified.*revoked/);
});

test('the line of an SSH key keeps its limits', async (context) => {
  const repo = new Repo();
  const signer = sshSigner(context);
  signer.commit(repo);
  const check = verifier({ url: repo.folder });
  for (const start of ['test@example.com', 'test@example.com namespaces="file,git"', 'no-pty,command="a b"'])
    expect(await check(`${start} ${signer.publicKey}`)).toBe(repo.head);
  for (const start of [
    '#',
    '@revoked *',
    'a namespaces="file"',
    'a valid-before="20200101"',
    'expiry-time="20200101"',
    'a cert-authority',
  ])
    expect(await check(`${start} ${signer.publicKey}`)).toMatch(/^unverified/);
});

test('an object that does not hash to its id is refused', async (context) => {
  const repo = new Repo({ a: 'unsigned' });
  const unsigned = repo.head;
  const signer = sshSigner(context);
  const signed = signer.commit(repo, { a: 'signed' });
  repo.git('replace', repo.git('rev-parse', 'HEAD:a'), repo.git('rev-parse', `${unsigned}:a`));
  const { commit } = await fetcherOf({ url: repo.folder }).fetch();
  await expect((await commit.root.list()).get('a').read(100)).rejects.toThrow(/was replaced/);
  repo.git('update-ref', 'HEAD', unsigned);
  repo.git('replace', unsigned, signed);
  expect(await verifier({ url: repo.folder })(signer.publicKey)).toMatch(/^unverified.*does not match its id/);
});
