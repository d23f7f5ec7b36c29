import type { Link, Row, Summary, Update } from '../protocol.ts';
import { follow } from './connection.ts';
import { byId, show } from './dom.ts';
import { inOrder, PAGE_SIZE, showFleet } from './fleet.ts';
import { showLink } from './link.ts';
import { extensions, failing, history } from './lists.ts';
import { modules } from './modules.ts';
import { rollouts } from './rollouts.ts';
import { tiles } from './tiles.ts';

const SECTIONS = { tiles, failing, rollouts, modules, history, extensions };

class Page {
  link?: Link;
  private readonly input = byId('search') as HTMLInputElement;
  private readonly fleet = new Map<string, Row>();
  private rows: Row[] = [];
  private overview?: Summary;
  private limit = PAGE_SIZE;

  constructor() {
    this.input.addEventListener('input', () => this.search());
    document.addEventListener('click', ({ target }) => target instanceof Element && this.click(target));
    document.addEventListener('keydown', (event) => {
      if (event.key !== '/' || event.target === this.input || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      this.input.focus();
      this.input.select();
    });
  }

  update({ link, overview, changed, gone }: Update, isFirst: boolean): void {
    if (isFirst) this.fleet.clear();
    if (isFirst || overview) this.overview = overview;
    for (const name of gone) this.fleet.delete(name);
    for (const row of changed) this.fleet.set(row.name, row);
    byId('main').hidden = !this.overview;
    if (overview) for (const [id, render] of Object.entries(SECTIONS)) show(id, render(overview));
    if (isFirst || overview || changed.length + gone.length > 0) {
      this.rows = inOrder(this.fleet.values());
      this.drawFleet();
    }
    this.link = link;
    showLink(link);
  }

  private click(target: Element): void {
    const query = target.closest<HTMLElement>('[data-query]')?.dataset.query;
    if (query) {
      this.input.value = query;
      this.search();
      byId('fleet-title').scrollIntoView();
      this.input.focus({ preventScroll: true });
    } else if (target.matches('.more')) {
      const firstNew = this.limit;
      this.limit += PAGE_SIZE;
      this.drawFleet();
      document.querySelectorAll('summary')[firstNew]?.focus();
    }
  }

  private search(): void {
    this.limit = PAGE_SIZE;
    this.drawFleet();
  }

  private drawFleet(): void {
    if (this.overview) showFleet(this.overview, this.rows, this.input.value, this.limit);
  }
}

const page = new Page();
showLink(undefined);
follow({
  update: (update, isFirst) => page.update(update, isFirst),
  lost: (heardAt) => showLink(page.link, { heardAt }),
  paused: () => showLink(undefined),
});
