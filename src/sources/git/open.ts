import { fileURLToPath } from 'node:url';
import { LocalRepo } from './local.ts';
import { HttpRepo } from './remote.ts';
import type { GitSource } from './source.ts';

export function isLocal(url: string): boolean {
  return url.startsWith('file:') || !/^[^/]+:/.test(url);
}

export function openSource(url: string): GitSource {
  if (isLocal(url)) return new LocalRepo(url.startsWith('file:') ? fileURLToPath(url) : url);
  if (/^https?:\/\//i.test(url)) return new HttpRepo(url);
  throw new Error('only https: and http: URLs, and local folders, are supported');
}
