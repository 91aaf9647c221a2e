import type { ReactNode } from 'react';
import type { Intent } from '../api/types.ts';
import { Bar } from '../ui/budget.tsx';

/** With the third digit, if it has one, so that 0.698 does not read as a threshold of 0.70. */
export function score(value: number): string {
  return value.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: 3 });
}

export function Scores({ intent: { checks, thresholds } }: { intent: Intent }): ReactNode {
  const { similarity, confidence, evaluator, drift, judge } = checks.purpose_coherence;
  if (similarity === null || confidence === null)
    return <p className="muted">No model scored this purpose.</p>;
  return (
    <ul className="budgets">
      <Score name="Similarity" value={similarity} least={thresholds?.threshold} />
      <Score name="Confidence" value={confidence} least={thresholds?.min_confidence} />
      {typeof drift === 'number' && <Score name="Drift from the root" value={drift} least={undefined} />}
      <li>
        <small>
          Scored by {evaluator}
          {judge && `. The judge, ${judge.model}: ${judge.verdict.replace('_', ' ')}`}
        </small>
      </li>
    </ul>
  );
}

function Score({
  name,
  value,
  least,
}: {
  name: string;
  value: number;
  least: number | undefined;
}): ReactNode {
  const isShort = least !== undefined && value < least;
  return (
    <li>
      {name}
      <span>
        <strong>{score(value)}</strong>
        {least !== undefined && (
          <span className="muted">
            , {isShort ? 'below' : 'meets'} {score(least)}
          </span>
        )}
      </span>
      <span className="scale">
        <Bar share={value} tone={isShort ? 'warn' : 'info'} />
        {least !== undefined && <i style={{ left: `${least * 100}%` }} />}
      </span>
    </li>
  );
}
