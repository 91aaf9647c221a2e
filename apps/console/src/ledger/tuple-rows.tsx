import { ShieldAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { LedgerItem } from '../api/types.ts';
import { Badge } from '../ui/badge.tsx';
import { Text } from '../ui/text.tsx';
import { Ago } from '../ui/time.tsx';
import { summaryOfItem } from './summary.ts';

export function TupleRows({ items }: { items: LedgerItem[] }): ReactNode {
  return (
    <ul className="rows">
      {items.map((item) => {
        const { title, detail, state } = summaryOfItem(item);
        return (
          <li key={item.index}>
            <Link className="row" href={`/ledger/${item.index}?category=security`}>
              <span className="glyph bad">
                <ShieldAlert />
              </span>
              <span className="what">
                {title}
                <small className="clamp">
                  <Text>{detail}</Text>
                </small>
              </span>
              {state && <Badge state={state} />}
              <small>{item.tuple && <Ago time={item.tuple.time} />}</small>
            </Link>
          </li>
        );
      })}
    </ul>
  );
}
