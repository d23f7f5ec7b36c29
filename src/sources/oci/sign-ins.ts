import { LRUCache } from 'lru-cache';
import type { Challenge } from './challenge.ts';
import { InvalidImages } from './invalid-images.ts';

/** With `max` instead, each cache would allocate all its slots at once, and every App has two. */
const LIMIT = { maxSize: 1000, sizeCalculation: () => 1 };

/** What earlier requests have learnt about signing in, and about images. Keep one between polls, so that a poll is one request. */
export class SignIns {
  /** By the repository's URL. */
  readonly challenges = new LRUCache<string, Challenge>(LIMIT);
  /** By a hash of the repository's URL and the credentials, so that a token serves only those who could get it. */
  readonly tokens = new LRUCache<string, { authorization: string; expiresAt: number }>(LIMIT);
  readonly invalid = new InvalidImages();
}
