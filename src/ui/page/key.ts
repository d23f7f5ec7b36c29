const NAME = 'key';

/** Moves the key from the URL into the browser's storage, so that a link to a search can be passed on without it. */
export function storeKey(): void {
  const url = new URL(location.href);
  const key = url.searchParams.get(NAME);
  if (key === null) return;
  try {
    // A cookie would also go to the servers on other ports of this host.
    localStorage.setItem(NAME, key);
  } catch {
    return;
  }
  url.searchParams.delete(NAME);
  history.replaceState(null, '', url);
}

const KEY_AT_LOAD = new URLSearchParams(location.search).get(NAME);

/** The newest key that any tab was given, or this tab's own if the browser stores nothing. */
export function currentKey(): string {
  try {
    return localStorage.getItem(NAME) ?? KEY_AT_LOAD ?? '';
  } catch {
    return KEY_AT_LOAD ?? '';
  }
}
