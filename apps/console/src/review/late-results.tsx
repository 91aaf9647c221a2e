import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { secret } from '../api/session.ts';
import { Store } from '../api/store.ts';
import { ActFailure } from '../ui/act.tsx';
import { Card } from '../ui/layout.tsx';
import { Text } from '../ui/text.tsx';

/** The answers that came after the viewer had left their cases. They stay until the next decision. */
export const lateResults = new Store<{ title: string; href: string; result: string | Error }[]>([]);

secret.subscribe(() => lateResults.set([]));

export function LateResults(): ReactNode {
  const results = lateResults.use();
  if (results.length === 0) return null;
  const clear = (
    <button type="button" onClick={() => lateResults.set([])}>
      Clear
    </button>
  );
  return (
    <Card title="Answered after you moved on" aside={clear}>
      <div className="padded stack">
        {results.map(({ title, href, result }, at) => (
          <div key={at} className="section">
            <Link href={href}>
              <Text>{title}</Text>
            </Link>
            {result instanceof Error ? <ActFailure error={result} /> : <p role="status">{result}</p>}
          </div>
        ))}
      </div>
    </Card>
  );
}
