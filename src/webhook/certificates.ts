import 'reflect-metadata';
import { createPrivateKey, KeyObject, randomUUID, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';
import type { Authority } from '../crd/rotation.ts';

export interface Leaf {
  cert: string;
  key: string;
  notAfter: number;
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
/** For an API server whose clock is behind ours. */
const BACKDATE_MS = 7 * 24 * 3600_000;

async function newKeys(): Promise<{ keys: webcrypto.CryptoKeyPair; key: string }> {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  return { keys, key: String(KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' })) };
}

function validity(now: number, until: number): { notBefore: Date; notAfter: Date } {
  // A certificate holds whole seconds.
  return { notBefore: new Date(now - BACKDATE_MS), notAfter: new Date(until - (until % 1000)) };
}

function validFor(names: string[]): x509.Extension {
  return new x509.SubjectAlternativeNameExtension(names.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value })));
}

export async function newAuthority(now: number, until: number): Promise<Authority> {
  const { keys, key } = await newKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    ...validity(now, until),
    name: `CN=Sluice CA ${randomUUID()}`,
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });
  return { certificate: certificate.toString('pem'), key, notAfter: certificate.notAfter.getTime() };
}

export async function newLeaf(signer: Authority, name: string, now: number, until: number): Promise<Leaf> {
  const { keys, key } = await newKeys();
  const signingKey = createPrivateKey(signer.key ?? '').export({ type: 'pkcs8', format: 'der' });
  const certificate = await x509.X509CertificateGenerator.create({
    ...validity(now, Math.min(until, signer.notAfter)),
    subject: 'CN=Sluice webhook',
    issuer: new x509.X509Certificate(signer.certificate).subjectName,
    publicKey: keys.publicKey,
    signingKey: await webcrypto.subtle.importKey('pkcs8', signingKey, ALGORITHM, false, ['sign']),
    signingAlgorithm: ALGORITHM,
    extensions: [
      validFor([name]),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
    ],
  });
  return { cert: certificate.toString('pem'), key, notAfter: certificate.notAfter.getTime() };
}

/** A server's certificate that its clients trust as it is, with no CA. */
export async function newSelfSigned(names: string[], now: number, until: number): Promise<Leaf> {
  const { keys, key } = await newKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    ...validity(now, until),
    name: `CN=${names[0]}`,
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: [validFor(names)],
  });
  return { cert: certificate.toString('pem'), key, notAfter: certificate.notAfter.getTime() };
}
