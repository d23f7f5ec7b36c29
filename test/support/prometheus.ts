import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, expect, onTestFinished } from 'vitest';
import { Daemon, freePort, onFreePorts } from '../../src/sandbox/daemon.ts';
import { serveOnLoopback } from '../../src/sandbox/git-server.ts';
import { needProgram } from './needs.ts';
import { loopbackServer } from './repo.ts';

async function startPrometheus(program) {
  const [folder, sources] = [mkdtempSync(join(tmpdir(), 'sluice-prometheus-')), new Set()];
  const exporter = await serveOnLoopback(async (_, response) => {
    const lines = await Promise.all([...sources].map((source) => source().catch(() => [])));
    response.setHeader('Content-Type', 'text/plain; version=0.0.4').end(`${lines.flat().join('\n')}\n`);
  });
  const job = {
    job_name: 'test',
    scrape_interval: '200ms',
    static_configs: [{ targets: [new URL(exporter.url).host] }],
  };
  writeFileSync(join(folder, 'config.yaml'), JSON.stringify({ scrape_configs: [job] }));
  return onFreePorts(async () => {
    const host = `127.0.0.1:${await freePort()}`;
    const args = [
      `--config.file=${folder}/config.yaml`,
      `--storage.tsdb.path=${folder}/data`,
      `--web.listen-address=${host}`,
    ];
    const daemon = new Daemon(program, args, join(folder, 'log'));
    await daemon.waitUntil(async () => (await fetch(`http://${host}/-/ready`)).ok);
    async function stop() {
      await daemon.stop();
      exporter.close();
      rmSync(folder, { recursive: true });
    }
    return { url: `http://${host}`, sources, daemon, stop };
  });
}

/**
 * A real Prometheus for the tests of one file, since it waits five seconds before its first scrape. The function that
 * this returns exports a test's gauge `errors`, by runtime. Its result stands before Prometheus, to count and spoil queries.
 */
export function prometheusForFile() {
  let starting = null;
  afterAll(async () => (await starting)?.stop());
  return async (context, { namespace }, errorsByRuntime) => {
    const program = needProgram(context, 'prometheus');
    starting ??= startPrometheus(program);
    const { url, sources, daemon } = await starting;
    const source = async () =>
      Object.entries(await errorsByRuntime()).map(
        ([runtime, value]) => `errors{test="${namespace}",module="keda",runtime="${runtime}"} ${value}`,
      );
    sources.add(source);
    onTestFinished(() => sources.delete(source));
    const series = `errors{test="${namespace}",module="\${module}"}`;
    const ask = (body) => fetch(`${url}/api/v1/query`, { method: 'POST', body: new URLSearchParams(body) });
    const front = { daemon, series, queries: [], spoil: (body) => body };
    const server = await loopbackServer(async (request, response) => {
      front.queries.push({ authorization: request.headers.authorization });
      const body = front.spoil(await text(request));
      const answer = body && (await ask(body).catch(() => void response.destroy()));
      if (answer) response.writeHead(answer.status).end(await answer.text());
    });
    front.check = (bounds, more) => ({
      name: 'errors',
      prometheus: { address: server.url, query: `sum by (runtime) (${series})`, runtimeLabel: 'runtime', ...more },
      interval: '500ms',
      ...bounds,
    });
    const scraped = async () => (await (await ask({ query: `errors{test="${namespace}"}` })).json()).data.result;
    await expect.poll(scraped).not.toEqual([]);
    return front;
  };
}
