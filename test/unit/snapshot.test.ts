import { expect, test } from 'vitest';
import { readSnapshot } from '../../src/preview/snapshot.ts';

function list(name) {
  const metadata = `{ name: ${name}, annotations: { note: ${'x'.repeat(600_000)} } }`;
  return `apiVersion: v1\nitems:\n- apiVersion: operator.kyma-project.io/v1beta2\n  kind: Kyma\n  metadata: ${metadata}\nkind: List\n`;
}

test.for(['---\n', ''])('a large fleet file keeps the Kymas of every List in it, joined by %j', (joint) => {
  const kymas = readSnapshot(Buffer.from([list('a'), list('b')].join(joint)), 'kcp-system');
  expect(kymas.map(({ metadata }) => metadata.name)).toEqual(['a', 'b']);
});
