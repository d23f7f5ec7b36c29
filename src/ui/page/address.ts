/** What the reader has chosen. It is kept in the URL, so that a reload, a link and Back all restore it. */
export interface View {
  query: string;
  /** The Kymas whose rows are open. */
  open: string[];
}

/** docs/ui.md states these limits, which keep the URL short enough for the server. */
const [LONGEST_QUERY, MOST_OPEN] = [500, 20];

export function viewInAddress(): View {
  const parameters = new URLSearchParams(location.search);
  return {
    query: (parameters.get('q') ?? '').slice(0, LONGEST_QUERY),
    open: parameters.getAll('open').slice(-MOST_OPEN),
  };
}

/** Makes a new entry in the history, unless the view only amends the current one. */
export function keepInAddress({ query, open }: View, isAmendment = false): void {
  const url = new URL(location.pathname, location.href);
  if (query) url.searchParams.set('q', query);
  for (const name of open.slice(-MOST_OPEN)) url.searchParams.append('open', name);
  if (url.href !== location.href) history[isAmendment ? 'replaceState' : 'pushState'](null, '', url);
}
