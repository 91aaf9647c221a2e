import { useQuery } from '@tanstack/react-query';
import { Download, Eye, RotateCw, TriangleAlert } from 'lucide-react';
import { useMemo, useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import { ActivityFrame, NoCalls, OBSERVED } from '../activity/activity-frame.tsx';
import { useSelection, type FilterName, type Selection } from '../activity/selection.ts';
import { ONCE } from '../api/cache.ts';
import { useViewer } from '../api/viewer.ts';
import { save } from '../ui/download.ts';
import { Card } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { Instant } from '../ui/time.tsx';
import { count, figure } from '../ui/words.ts';
import { Proposals } from './proposals.tsx';
import { HeldCalls, RefusedCalls } from './refused-calls.tsx';
import { study, type Study } from './study.ts';

/** A proposal from some of an agent's calls would be too small, so no filter may split a chain. */
const FILTERS: FilterName[] = ['root_principal', 'chain_id'];
const USUAL_MOST = 10_000;
const USUAL_HEADROOM = 50;

export function ObservedPage(): ReactNode {
  const [selection, viewer] = [useSelection(FILTERS), useViewer()];
  const { filter, get } = selection;
  const most = get('read') === 'all' ? Infinity : wholeNumber(get('read')) || USUAL_MOST;
  const [progress, onProgress] = useState(0);
  const query = useQuery({
    ...ONCE,
    queryKey: ['study', filter, String(most)],
    queryFn: ({ signal }) => {
      onProgress(0);
      return study({ viewer, filter, most, signal, onProgress });
    },
  });
  const actions = (
    <>
      <span className="muted">
        {query.isFetching
          ? `Reading… ${count(progress, 'call')}`
          : query.data && `${count(query.data.calls, 'call')} read`}
      </span>
      <button type="button" onClick={() => query.isFetching || query.refetch()}>
        <RotateCw /> Read again
      </button>
    </>
  );
  return (
    <ActivityFrame selection={selection} actions={actions} options={<Options selection={selection} />}>
      <Loaded query={query}>
        {(found) =>
          found.calls > 0 ? (
            <Findings found={found} selection={selection} />
          ) : (
            <div className="card">
              <NoCalls selection={selection} />
            </div>
          )
        }
      </Loaded>
    </ActivityFrame>
  );
}

function Options({ selection: { get, change } }: { selection: Selection }): ReactNode {
  const headroom = wholeNumber(get('headroom')) ?? USUAL_HEADROOM;
  return (
    <>
      <label>
        Headroom in budgets
        <select value={headroom} onChange={({ target }) => change({ headroom: target.value })}>
          {[...new Set([0, 10, 25, USUAL_HEADROOM, 100, 200, headroom])].map((percent) => (
            <option key={percent} value={percent}>
              {percent}%
            </option>
          ))}
        </select>
      </label>
      <label>
        Roots
        <select value={get('roots')} onChange={({ target }) => change({ roots: target.value })}>
          <option value="">One for each person</option>
          <option value="one">One for everyone</option>
        </select>
      </label>
    </>
  );
}

function Findings({ found, selection }: { found: Study; selection: Selection }): ReactNode {
  const { filter, get, link } = selection;
  const [headroomPercent, oneRoot] = [wholeNumber(get('headroom')) ?? USUAL_HEADROOM, get('roots') === 'one'];
  const proposal = useMemo(
    () => found.propose({ headroomPercent, oneRoot }),
    [found, headroomPercent, oneRoot],
  );
  const refused = found.refused.reduce((sum, { calls }) => sum + calls.length, 0);
  const download = (): void => {
    const cut = found.cutAt ? [`Only the newest ${count(found.calls, 'call')} were read.`] : [];
    const saved = {
      since: found.cutAt ?? filter.since,
      until: filter.until,
      notes: [...cut, ...found.notes],
      ...proposal,
    };
    save('suggestion.json', new Blob([JSON.stringify(saved, null, 2)], { type: 'application/json' }));
  };
  return (
    <>
      {found.cutAt && (
        <div className="callout warn" role="status">
          <TriangleAlert />
          <div>
            <strong>Only the newest {count(found.calls, 'call')} were read</strong>
            <p>
              Those before <Instant time={found.cutAt} /> UTC are left out, so the counts and the suggestions
              may be too small. <Link href={link(OBSERVED, { read: 'all' })}>Read them all</Link>
            </p>
          </div>
        </div>
      )}
      <Card
        title="What the gate would have refused"
        aside={
          found.observed > 0 && (
            <span className="muted">
              {figure(refused)} of {count(found.observed, 'observed call')}
            </span>
          )
        }
      >
        {refused > 0 ? (
          <RefusedCalls groups={found.refused} selection={selection} />
        ) : found.observed > 0 ? (
          <Empty title="The gate would have let every observed call through" icon={Eye} />
        ) : (
          <Empty title="No call was only observed" icon={Eye}>
            Run your agents with <code>ORACLE_OBSERVE=1</code> to see what enforcing would stop.
          </Empty>
        )}
      </Card>
      {proposal.would_hold.length > 0 && <HeldCalls held={proposal.would_hold} />}
      <Card
        title="Suggested scopes"
        aside={
          proposal.agents.length > 0 && (
            <button type="button" onClick={download}>
              <Download /> Save as JSON
            </button>
          )
        }
      >
        <Proposals proposal={proposal} notes={found.notes} />
      </Card>
    </>
  );
}

function wholeNumber(text: string): number | undefined {
  return /^\d{1,6}$/.test(text) ? Number(text) : undefined;
}
