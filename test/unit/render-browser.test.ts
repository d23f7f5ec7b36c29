import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { renderHtml } from '../../src/preview/render/html.ts';
import { CHROMIUM_FLAGS } from '../support/browser.ts';
import { scratchFolder } from '../support/files.ts';
import { needProgram } from '../support/needs.ts';
import { HOSTILE, previewFilledWith } from '../support/previews.ts';

const tagsOf = (page) => page.match(/<[a-z]\w*/g);

test('hostile text adds nothing to the DOM of the page', { timeout: 60_000 }, (context) => {
  const chromium = needProgram(context, 'chromium');
  const folder = scratchFolder({ 'page.html': renderHtml(previewFilledWith(HOSTILE[0])) });
  const page = pathToFileURL(join(folder, 'page.html')).href;
  const args = [...CHROMIUM_FLAGS, `--user-data-dir=${join(folder, 'profile')}`, '--dump-dom', page];
  const dom = execFileSync(chromium, args, { encoding: 'utf8', stdio: 'pipe', timeout: 50_000 });
  expect(tagsOf(dom.replace(/ title="[^"]*"/g, ''))).toEqual(
    tagsOf(renderHtml(previewFilledWith('x'.repeat(HOSTILE[0].length)))),
  );
  expect(dom).toContain('<title>Sluice preview</title>');
  expect(dom).toContain(`content="default-src 'none';`);
  expect(dom).toContain('<p>&lt;script&gt;document.title="x"&lt;/script&gt;');
});
