import { createHash } from 'node:crypto';
import { Markup } from './markup.ts';

/** Narrows each list of runtimes to the names that hold the text. Without it, the lists still unfold. */
const SCRIPT = `
const box = document.querySelector('.search');
box.hidden = false;
box.querySelector('input').addEventListener('input', ({ target }) => {
  const text = target.value.trim().toLowerCase();
  const found = new Set();
  for (const list of document.querySelectorAll('details.names')) {
    const names = [...list.querySelectorAll('li')];
    for (const name of names) name.hidden = !name.textContent.toLowerCase().includes(text);
    const hits = names.filter((name) => !name.hidden);
    for (const name of hits) found.add(name.textContent);
    list.open = text !== '' && hits.length > 0;
    list.closest('.hit').hidden = hits.length === 0;
  }
  box.querySelector('output').textContent = text && (found.size ? found.size + ' found' : 'This change reaches no runtime of that name.');
});
`;

export const SEARCH_SCRIPT = new Markup(`<script>${SCRIPT}</script>`);

/** For the page's Content-Security-Policy, which lets no other script run. */
export const SEARCH_HASH = new Markup(`'sha256-${createHash('sha256').update(SCRIPT).digest('base64')}'`);
