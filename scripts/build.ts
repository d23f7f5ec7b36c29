import { rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';
import { BUNDLING } from './bundling.ts';
import { licenceNotices } from './notices.ts';

await rm('dist', { recursive: true, force: true });
// The status page goes into the program as text, so there is no file to find when it runs.
const page = await build({
  entryPoints: ['src/ui/page/main.ts', 'src/ui/page/page.css'],
  outdir: 'dist',
  write: false,
  bundle: true,
  minify: true,
  target: 'es2023',
  logLevel: 'warning',
});
const [script, style] = ['.js', '.css'].map((end) => page.outputFiles.find(({ path }) => path.endsWith(end))?.text);
const { metafile } = await build({
  ...BUNDLING,
  define: { PAGE_SCRIPT: JSON.stringify(script), PAGE_STYLE: JSON.stringify(style) },
  entryPoints: { sluice: 'src/cli/main.ts' },
  outdir: 'dist',
  metafile: true,
  minifyWhitespace: true,
  minifySyntax: true,
});

await writeFile('dist/THIRD-PARTY-NOTICES.txt', licenceNotices(Object.keys(metafile.inputs)));
