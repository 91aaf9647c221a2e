import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { ActFailure, lateResults } from '../ui/act.tsx';
import { Card } from '../ui/layout.tsx';
import { Text } from '../ui/text.tsx';

export function LateResults(): ReactNode {
  const results = lateResults.use();
  if (results.length === 0) return null;
  const clear = (
    <button type="button" onClick={() => lateResults.set([])}>
      Clear
    </button>
  );
  return (
    <div className="page late-results">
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
    </div>
  );
}
