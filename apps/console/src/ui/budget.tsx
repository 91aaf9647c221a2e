import type { ReactNode } from 'react';
import type { Meters } from '../api/types.ts';
import { figure } from './words.ts';

interface Use {
  name: string;
  used: number;
  limit: number;
  share: number;
}

/** The meters on which an agent has a limit of its own, fullest first. */
function limitsOf(meters: Meters): Use[] {
  return Object.entries(meters)
    .flatMap(([name, { limit, spent, reserved }]) => {
      const used = spent + reserved;
      return limit === null ? [] : { name, used, limit, share: limit === 0 ? 1 : used / limit };
    })
    .sort((a, b) => b.share - a.share);
}

export function Bar({ share, tone }: { share: number; tone?: string }): ReactNode {
  return (
    <span className={`bar ${tone ?? (share >= 1 ? 'bad' : share >= 0.8 ? 'warn' : 'info')}`} aria-hidden>
      <i style={{ width: `${Math.min(1, Math.max(0, share)) * 100}%` }} />
    </span>
  );
}

export function TightestBudget({ meters }: { meters: Meters }): ReactNode {
  const [use] = limitsOf(meters);
  if (!use) return null;
  return (
    <span className="gauge" title={`${figure(use.used)} of ${figure(use.limit)} ${use.name}`}>
      <Bar share={use.share} />
      {Math.floor(use.share * 100)}%<span className="unseen"> of its budget used</span>
    </span>
  );
}

export function Budgets({ meters }: { meters: Meters }): ReactNode {
  return (
    <ul className="budgets">
      {Object.entries(meters).map(([name, { limit, spent, reserved, available }]) => (
        <li key={name}>
          <code>{name}</code>
          <span className="muted">
            {figure(spent + reserved)} {limit === null ? 'used' : `of ${figure(limit)} used`}
            {reserved > 0 && `, ${figure(reserved)} of it reserved`}
            {available === null ? ', no limit' : `, ${figure(available)} left`}
          </span>
          {limit !== null && <Bar share={limit === 0 ? 1 : (spent + reserved) / limit} />}
        </li>
      ))}
    </ul>
  );
}
