import { readFileSync, rmSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { build } from 'esbuild';
import { globSync } from 'tinyglobby';
import { BUNDLING } from '../../scripts/bundling.ts';

const PROJECT = resolve(import.meta.dirname, '../..');
const OUT = join(PROJECT, '.test-build');

/** The modules of `src/` that any test imports. */
function importedModules() {
  const imports = globSync('test/**/*.ts', { cwd: PROJECT, absolute: true }).flatMap((file) =>
    Array.from(readFileSync(file, 'utf8').matchAll(/ from '((?:\.\.\/)+src\/[^']+\.ts)';$/gm), ([, path]) =>
      resolve(dirname(file), path),
    ),
  );
  return [...new Set(imports)].filter((path) => path.startsWith(join(PROJECT, 'src')));
}

/**
 * Bundles the source as the build does, with an entry for each module that a test imports, and sends the tests' imports
 * there. Node then loads it directly, where Vitest would transform each file and make each import a getter.
 */
export async function bundledSource() {
  const names = new Map(importedModules().map((path) => [path, relative(PROJECT, path).replace(/\.ts$/, '')]));
  names.set('yaml', 'yaml');
  rmSync(OUT, { recursive: true, force: true });
  const entryPoints = Array.from(names, ([path, name]) => ({ in: BUNDLING.alias[path] ?? path, out: name }));
  await build({ ...BUNDLING, entryPoints, outdir: OUT, sourcemap: true, sourcesContent: false });
  function resolveId(id, importer = '') {
    const name = names.get(id.startsWith('.') ? resolve(dirname(importer), id) : id);
    return name && join(OUT, `${name}.js`);
  }
  return { plugin: { name: 'bundled-source', enforce: 'pre', resolveId }, external: [/\/\.test-build\//] };
}
