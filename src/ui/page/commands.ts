import type { Advice } from '../../explain/advice.ts';
import { type Child, el } from './dom.ts';

const COPIED_MS = 1500;

/** A command, with a button that copies it. */
export function command(line: string): HTMLElement {
  // A line breaks between words, and not at a flag's hyphens.
  const words = line.split(' ').map((word, index) => [index > 0 && ' ', el('span', word)]);
  return el('div.command', el('code', words), el('button.copy', { 'aria-label': `Copy ${line}` }, 'Copy'));
}

export function nextSteps(next: Advice[]): Child {
  const items = next.map(({ text, command: line }, index) =>
    el('li', el('span.quiet', index === 0 ? el('b', 'Next: ') : 'or ', text), line && command(line)),
  );
  return items.length > 0 && el('ul.next', items);
}

/** Where the browser refuses the clipboard, the command is selected, for the reader to copy. */
export async function copy(button: Element): Promise<void> {
  const code = button.previousElementSibling ?? button;
  try {
    await navigator.clipboard.writeText(code.textContent ?? '');
    button.textContent = 'Copied';
    window.setTimeout(() => button.replaceChildren('Copy'), COPIED_MS);
  } catch {
    getSelection()?.selectAllChildren(code);
  }
}
