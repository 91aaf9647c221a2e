import { useEffect } from 'react';
import { useLocation, type AroundNavHandler } from 'wouter';
import { useSearch } from 'wouter/use-browser-location';
import { CONSOLE_URL } from '../api/client.ts';

function currentView(): string | undefined {
  return location.pathname.slice(CONSOLE_URL.pathname.length).split('/')[0];
}

/** A link to another view starts at its top. Back and Forward keep the browser's own position. */
export const startAtTop: AroundNavHandler = (navigate, to, options) => {
  const left = currentView();
  navigate(to, options);
  if (currentView() !== left) scrollTo(0, 0);
};

/** The router decodes a query before it is parsed, which would decode a typed `%C3%A9` twice. */
export function useEscapedSearch(): string {
  return useSearch().replaceAll('%25', '%2525');
}

/** When a move takes away what had the focus, the keyboard goes on from the tree or the content. */
export function useFocusAfterMoving(): void {
  const [address] = useLocation();
  useEffect(() => {
    if (document.activeElement !== document.body) return;
    const next = document.querySelector<HTMLElement>('[role=tree]') ?? document.querySelector('main');
    next?.focus({ preventScroll: true });
  }, [address]);
}
