import type { InventoryEntry } from './entry.ts';
import type { Desired } from './model.ts';

// The hash of an encrypted object is that of its ciphertext, which changes each time that a file is encrypted. The
// object keeps the first hash of the same plaintext, or encrypting it again would count as an upgrade and run hooks.

/** Earlier contents are kept so that a revert is recognised too. */
const MOST_CONTENTS = 4;

/** The object with the hash under which the inventory knows its content. */
export function withKnownHash(item: Desired, entry: InventoryEntry | undefined): Desired {
  const known = entry?.contents?.find(({ aliases }) => aliases.some((alias) => item.aliases?.includes(alias)));
  return known ? { ...item, hash: known.hash } : item;
}

/** What the entry is to remember once this object is declared. */
export function contentsWith(
  { hash, aliases }: Desired,
  entry: InventoryEntry | undefined,
): InventoryEntry['contents'] {
  const earlier = entry?.contents?.filter((content) => content.hash !== hash) ?? [];
  return aliases && [{ hash, aliases }, ...earlier].slice(0, MOST_CONTENTS);
}
