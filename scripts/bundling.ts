import { join, resolve } from 'node:path';
import type { BuildOptions, Plugin } from 'esbuild';

/** client-node's kubeconfig reader imports its whole generated client, which does nothing on load and can be left out. */
const withoutGeneratedClient: Plugin = {
  name: 'without-generated-client',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\.?\/.*\.js$/ }, ({ path, resolveDir }) =>
      /client-node.dist.gen\b/.test(resolveDir) ? { path: join(resolveDir, path), sideEffects: false } : undefined,
    ),
};

/** The tests are bundled in the same way, so that they run the code that ships. */
export const BUNDLING = {
  bundle: true,
  // Each command is a chunk, so an offline command never loads the Kubernetes client.
  splitting: true,
  // LGPL: it stays a package of its own, which a user can replace.
  external: ['openpgp'],
  alias: {
    // Its build for Node reads the environment once for each token, which is slow.
    yaml: resolve(import.meta.dirname, '../node_modules/yaml/browser/index.js'),
    // node-fetch loads this large stand-in for Node's own URL, and never uses it.
    'whatwg-url': 'node:url',
  },
  plugins: [withoutGeneratedClient],
  format: 'esm',
  platform: 'node',
  target: 'node20',
  // CommonJS dependencies call require() for Node's own modules.
  banner: {
    js: "import { createRequire as bundleRequire } from 'node:module'; const require = bundleRequire(import.meta.url);",
  },
  logLevel: 'warning',
} satisfies BuildOptions;
