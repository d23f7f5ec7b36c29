import type { Link, Row, Summary, Update } from '../protocol.ts';
import { narrowed } from '../search.ts';
import { keepInAddress, viewInAddress } from './address.ts';
import { copy } from './commands.ts';
import { follow, type Loss } from './connection.ts';
import { byId, show } from './dom.ts';
import { failing } from './failing.ts';
import { inOrder, PAGE_SIZE, showFleet } from './fleet.ts';
import { storeKey } from './key.ts';
import { showLink } from './link.ts';
import { agents, apps, extensions, history } from './lists.ts';
import { modules } from './modules.ts';
import { showSection } from './parts.ts';
import { rollouts } from './rollouts.ts';
import { tiles } from './tiles.ts';

const SECTIONS = { failing, rollouts, modules, agents, history, extensions, apps };

/** Typing reaches the URL after this pause, since browsers limit how often a page may write its history. */
const TYPING_MS = 300;

class Page {
  private link?: Link;
  private readonly input = byId('search') as HTMLInputElement;
  private readonly fleet = new Map<string, Row>();
  private rows: Row[] = [];
  private overview?: Summary;
  private limit = PAGE_SIZE;
  private open: string[] = [];
  /** One stretch of typing is one entry in the history. */
  private isTyping = false;
  private typingTimer?: number;

  constructor() {
    this.restore();
    this.input.addEventListener('input', () => this.typed());
    this.input.addEventListener('change', () => this.endTyping());
    window.addEventListener('popstate', () => this.restore());
    document.addEventListener('click', (event) => event.target instanceof Element && this.click(event.target, event));
    document.addEventListener('keydown', (event) => {
      if (event.key !== '/' || event.target === this.input || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      this.input.focus();
      this.input.select();
    });
  }

  update({ link, overview, changed, gone }: Update, isFirst: boolean): void {
    const wasHidden = byId('main').hidden;
    if (isFirst) this.fleet.clear();
    if (isFirst || overview) this.overview = overview;
    for (const name of gone) this.fleet.delete(name);
    for (const row of changed) this.fleet.set(row.name, row);
    byId('main').hidden = !this.overview;
    if (overview) {
      show('tiles', tiles(overview));
      for (const [id, render] of Object.entries(SECTIONS)) showSection(id, render(overview));
    }
    if (isFirst || overview || changed.length + gone.length > 0) {
      this.rows = inOrder(this.fleet.values());
      this.drawFleet();
    }
    this.link = link;
    this.drawLink();
    if (wasHidden && overview && (this.input.value || this.open.length > 0))
      (document.querySelector('#fleet details[open]') ?? byId('fleet-title')).scrollIntoView();
  }

  drawLink(serverLost?: Loss): void {
    showLink(this.link, this.overview, serverLost);
  }

  private click(target: Element, event: Event): void {
    const { query, narrows } = target.closest<HTMLElement>('[data-query]')?.dataset ?? {};
    const row = target.closest('#fleet summary')?.parentElement?.dataset.key;
    if (query) this.find(narrows ? narrowed(this.input.value, query) : query);
    else if (row) {
      event.preventDefault();
      this.toggle(row);
    } else if (target.matches('button.copy')) void copy(target);
    else if (target.matches('button.more')) {
      const firstNew = this.limit;
      this.limit += PAGE_SIZE;
      this.drawFleet();
      byId('fleet').querySelectorAll('summary')[firstNew]?.focus();
    }
  }

  private find(query: string): void {
    this.endTyping();
    this.input.value = query;
    this.limit = PAGE_SIZE;
    this.remember();
    this.drawFleet();
    byId('fleet-title').scrollIntoView();
    this.input.focus({ preventScroll: true });
  }

  private toggle(name: string): void {
    this.endTyping();
    this.open = this.open.includes(name) ? this.open.filter((other) => other !== name) : [...this.open, name];
    this.remember();
    this.drawFleet();
  }

  private typed(): void {
    window.clearTimeout(this.typingTimer);
    if (this.isTyping) this.typingTimer = window.setTimeout(() => this.remember(), TYPING_MS);
    else this.remember();
    this.isTyping = true;
    this.limit = PAGE_SIZE;
    this.drawFleet();
  }

  private endTyping(): void {
    window.clearTimeout(this.typingTimer);
    if (this.isTyping) this.remember();
    this.isTyping = false;
  }

  private remember(): void {
    keepInAddress({ query: this.input.value, open: this.open }, this.isTyping);
  }

  private restore(): void {
    const { query, open } = viewInAddress();
    window.clearTimeout(this.typingTimer);
    if (query !== this.input.value) this.limit = PAGE_SIZE;
    [this.input.value, this.open, this.isTyping] = [query, open, false];
    this.drawFleet();
  }

  private drawFleet(): void {
    if (this.overview) showFleet(this.overview, this.rows, { query: this.input.value, open: this.open }, this.limit);
  }
}

storeKey();
const page = new Page();
page.drawLink();
follow({
  update: (update, isFirst) => page.update(update, isFirst),
  lost: (loss) => page.drawLink(loss),
  paused: () => showLink(undefined, undefined),
});
