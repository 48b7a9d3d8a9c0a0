import { useSyncExternalStore } from 'react';

const KEY = 'threadhost.token';

export function storeToken(token: string | null): void {
  if (token === null) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, token);
  // The browser tells only the other tabs.
  dispatchEvent(new StorageEvent('storage', { key: KEY }));
}

/** Takes the token from a `#token=…` link, and out of the address bar and the tab's history. */
export function adoptLinkToken(): void {
  const adopt = () => {
    const token = new URLSearchParams(location.hash.slice(1)).get('token');
    if (!token) return;
    history.replaceState(null, '', '#/');
    storeToken(token);
  };
  adopt();
  addEventListener('hashchange', adopt);
}

function watchStorage(listener: () => void) {
  addEventListener('storage', listener);
  return () => removeEventListener('storage', listener);
}

export const useStoredToken = (): string | null => useSyncExternalStore(watchStorage, () => localStorage.getItem(KEY));
