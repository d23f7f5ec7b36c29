import { expect, test } from 'vitest';
import { idOf, refOf } from '../../src/api/object.ts';
import { contentsWith, withKnownHash } from '../../src/deploy/aliases.ts';
import { keepFollowedChannels } from '../../src/sync/kept-channels.ts';
import { kyma, release } from '../support/objects.ts';

/** Gives the hash under which each object in turn is written. */
function inventory() {
  const entry = {};
  return (item) => {
    const known = withKnownHash(item, entry);
    entry.contents = contentsWith(known, entry);
    return known.hash;
  };
}

test('each plaintext keeps its first hash, also when it returns', () => {
  const hashOf = inventory();
  const hashes = [...'aabab'].map((text, index) => hashOf({ hash: `${index}`, aliases: [`${index}`, text] }));
  expect(hashes.join('')).toBe('00202');
});

test('an encrypted release is written again once its held channel is approved', async () => {
  const inNamespace = (object) => ({ ...object, metadata: { ...object.metadata, namespace: 'n' } });
  const [before, object] = [{ regular: '1.0.0', fast: '1.0.0' }, { regular: '1.0.0' }].map((channels) =>
    inNamespace(release('keda', channels)),
  );
  const item = { id: idOf(refOf(object)), object, memo: {}, hash: 'cipher', aliases: ['cipher', 'plain'] };
  const cluster = { pages: () => [{ items: [inNamespace(kyma('shop', 'fast', ['keda']))] }] };
  const kept = await keepFollowedChannels(cluster, [item], new Map([[item.id, { object: before }]]), new Set());
  expect(kept.held).toHaveLength(1);
  const hashOf = inventory();
  expect(hashOf(kept.desired[0])).not.toBe(hashOf(item));
});
