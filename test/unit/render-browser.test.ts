import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { renderHtml } from '../../src/preview/render/html.ts';
import { Tab } from '../support/browser.ts';
import { scratchFolder } from '../support/files.ts';
import { needProgram } from '../support/needs.ts';
import { HOSTILE, previewFilledWith, typicalPreview } from '../support/previews.ts';

const tagsOf = (page) => page.match(/<[a-z]\w*/g);

test('hostile text adds nothing to the DOM of the page, and a search finds any runtime that is hit', async (context) => {
  const tab = await Tab.start(needProgram(context, 'chromium'));
  const folder = scratchFolder({
    'hostile.html': renderHtml(previewFilledWith(HOSTILE[0])),
    'typical.html': renderHtml(typicalPreview()),
  });
  async function open(name) {
    await tab.open(pathToFileURL(join(folder, name)).href);
    await expect
      .poll(() =>
        tab.run(
          (end) => location.href.endsWith(end) && !document.querySelector('.search').hidden && document.readyState,
          name,
        ),
      )
      .toBe('complete');
  }
  await open('hostile.html');
  const dom = await tab.run(() => document.documentElement.outerHTML);
  expect(tagsOf(dom.replace(/ title="[^"]*"/g, ''))).toEqual(
    tagsOf(renderHtml(previewFilledWith('x'.repeat(HOSTILE[0].length)))),
  );
  expect(dom).toContain('<title>Sluice preview</title>');
  expect(dom).toContain(`content="default-src 'none';`);
  expect(dom).toContain('<p>&lt;script&gt;document.title="x"&lt;/script&gt;');

  await open('typical.html');
  await tab.run(() => document.querySelector('input').focus());
  await tab.type('SHOP-1203');
  expect(await tab.texts('.hit:not([hidden])')).toEqual([
    expect.stringMatching(/^54 waiting keda 1.3.0 needs downtime .* more shop-1203$/),
  ]);
  await tab.type('x');
  expect(await tab.text('output')).toBe('This change reaches no runtime of that name.');
  expect(tab.errors).toEqual([]);
});
