import { Search } from 'lucide-react';
import { useEffect, useRef, type ReactNode } from 'react';
import { useLocation } from 'wouter';

export function SearchBox(): ReactNode {
  const [, navigate] = useLocation();
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const focus = (event: KeyboardEvent): void => {
      if (event.key !== 'k' || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      field.current?.select();
    };
    addEventListener('keydown', focus);
    return () => removeEventListener('keydown', focus);
  }, []);
  return (
    <form
      role="search"
      className="search"
      onSubmit={(event) => {
        event.preventDefault();
        navigate(`/search?${new URLSearchParams({ q: field.current?.value.trim() ?? '' })}`);
      }}
    >
      <Search />
      <input
        ref={field}
        type="search"
        maxLength={1500}
        aria-label="Search"
        aria-keyshortcuts="Control+K Meta+K"
        placeholder="Name, purpose, resource or id"
      />
      <kbd aria-hidden>Ctrl K</kbd>
    </form>
  );
}
