import { useState, type ReactNode } from 'react';
import { Scope } from './text.tsx';
import { figure } from './words.ts';

const TOKENS_SHOWN = 8;
const ITEMS_SHOWN = 20;

export function Tokens({ tokens }: { tokens: readonly string[] }): ReactNode {
  const [isWhole, setWhole] = useState(false);
  const distinct = [...new Set(tokens)];
  const rest = isWhole ? 0 : distinct.length - TOKENS_SHOWN;
  return (
    <div className="abridged">
      <Scope tokens={rest > 0 ? distinct.slice(0, TOKENS_SHOWN) : distinct} />
      {rest > 0 && (
        <button type="button" className="quiet" onClick={() => setWhole(true)}>
          and {figure(rest)} more
        </button>
      )}
    </div>
  );
}

export function Abridged<Item>({
  items,
  children,
}: {
  items: Item[];
  children(shown: Item[]): ReactNode;
}): ReactNode {
  const [most, setMost] = useState(ITEMS_SHOWN);
  return (
    <>
      {children(items.slice(0, most))}
      {items.length > most && (
        <button type="button" className="more" onClick={() => setMost(most * 4)}>
          Show more of the {figure(items.length)}
        </button>
      )}
    </>
  );
}
