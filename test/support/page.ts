import { build } from 'esbuild';
import { expect, onTestFinished } from 'vitest';
import { servePage } from '../../src/ui/server.ts';
import { contentOf } from '../../src/ui/snapshot-cache.ts';
import { NOW, snapshot } from './snapshots.ts';

/** Serves the status page from plain data. The result opens it in a tab, on the lists of a snapshot. */
export async function pageIn(tab, clusterFlags = '') {
  const entryPoints = ['src/ui/page/main.ts', 'src/ui/page/page.css'];
  const { outputFiles } = await build({ entryPoints, outdir: 'dist', write: false, bundle: true });
  const [script, style] = ['.js', '.css'].map((end) => outputFiles.find(({ path }) => path.endsWith(end)).text);
  let [state, visits] = [undefined, 0];
  const server = await servePage({ host: '127.0.0.1', port: 0, key: 'k' }, { script, style }, () => state);
  onTestFinished(() => server.close().closeAllConnections());
  return async (lists, search = '') => {
    const content = contentOf(snapshot(lists), NOW, clusterFlags);
    const { namespace, gaps } = content.overview;
    // The server's name tells this visit's page from the one before.
    const link = { namespace, gaps, state: 'live', server: `https://cp-${++visits}.example.com` };
    state = { link, ...content };
    const url = `http://127.0.0.1:${server.address().port}/${search}`;
    // A page that is shown again asks for the whole state, which is much quicker than loading it anew.
    const isShown = !search && (await tab.run(() => location.href)) === url;
    await (isShown
      ? tab.run(() => document.dispatchEvent(new Event('visibilitychange')))
      : tab.open(`${url}${search ? '&' : '?'}key=k`));
    await expect.poll(() => tab.text('#place'), { interval: 10 }).toContain(link.server);
  };
}
