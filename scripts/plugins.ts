import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Plugin } from 'esbuild';

/** client-node's kubeconfig reader imports its whole generated client, which does nothing on load and can be left out. */
export const withoutGeneratedClient: Plugin = {
  name: 'without-generated-client',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\.?\/.*\.js$/ }, ({ path, resolveDir }) =>
      /client-node.dist.gen\b/.test(resolveDir) ? { path: join(resolveDir, path), sideEffects: false } : undefined,
    ),
};

const GIT_EDITS = {
  // With WebCrypto it waits for the thread pool once for each object.
  'supportsSubtleSHA1 = null': 'supportsSubtleSHA1 = false',
  'return inflateBounded(buffer, maxSize)': `return require('node:zlib').inflateSync(buffer, {
    maxOutputLength: maxSize || 1,
    chunkSize: Math.min(maxSize + 64, 65536),
  })`,
};

function edited(source: string, [from, to]: [string, string]): string {
  if (!source.includes(from)) throw new Error(`isomorphic-git no longer holds "${from}": update scripts/plugins.ts`);
  return source.replace(from, to);
}

/** isomorphic-git hashes and inflates as it would in a browser, and has no option for Node's faster ways. */
export const gitOnNode: Plugin = {
  name: 'git-on-node',
  setup: ({ onLoad }) =>
    onLoad({ filter: /isomorphic-git.index\.cjs$/ }, async ({ path }) => ({
      contents: Object.entries(GIT_EDITS).reduce(edited, await readFile(path, 'utf8')),
    })),
};
