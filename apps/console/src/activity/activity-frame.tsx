import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { useViewer } from '../api/viewer.ts';
import { Page } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { Filters } from './filters.tsx';
import { during, type Selection } from './selection.ts';

export const [TOTALS, CALLS_PATH, OBSERVED] = ['/activity', '/activity/calls', '/activity/observed'];

const TABS = { [TOTALS]: 'Totals', [CALLS_PATH]: 'Calls', [OBSERVED]: 'Observed' };

interface Props {
  selection: Selection;
  actions?: ReactNode;
  /** Fields that stand beside the filters. */
  options?: ReactNode;
  children: ReactNode;
}

export function ActivityFrame({ selection, actions, options, children }: Props): ReactNode {
  const [location] = useLocation();
  const { oversees, me } = useViewer();
  const whose = oversees || me.roles.includes('verifier') ? 'agents' : 'your agents';
  return (
    <Page title="Activity" lead={`What ${whose} did, and what it cost. Days are in UTC.`} actions={actions}>
      <nav className="tabs" aria-label="Activity">
        {Object.entries(TABS).map(([path, label]) => (
          <Link key={path} href={selection.link(path)} aria-current={location === path ? 'page' : undefined}>
            {label}
          </Link>
        ))}
      </nav>
      <Filters selection={selection}>{options}</Filters>
      {children}
    </Page>
  );
}

export function NoCalls({ selection: { days, period, link } }: { selection: Selection }): ReactNode {
  const [location] = useLocation();
  if (days.from && days.to && days.from > days.to) return <Empty title="The period ends before it begins" />;
  return (
    <Empty title="No call matches">
      Only calls that came to the gate are recorded.{' '}
      {period !== 'all' && (
        <Link href={link(location, { ...during({}), period: 'all' })}>Look at all time</Link>
      )}
    </Empty>
  );
}
