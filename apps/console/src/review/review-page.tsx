import { ArrowRight, CircleCheckBig } from 'lucide-react';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { Link, Redirect, useLocation, useSearchParams } from 'wouter';
import { Page } from '../ui/layout.tsx';
import { Segments } from '../ui/segments.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { ApprovalCase } from './approval-case.tsx';
import { CaseList } from './case-list.tsx';
import { FindingCase } from './finding-case.tsx';
import { IntentCase } from './intent-case.tsx';
import { hrefOf, useDecided, useQueue, type Case, type Queue } from './queue.ts';
import { useShortcuts } from './shortcuts.ts';

const VIEWS: Record<string, typeof IntentCase> = {
  intents: IntentCase,
  approvals: ApprovalCase,
  findings: FindingCase,
};

const [WAITING, DECIDED] = ['/review', '/review?list=decided'];
const LISTS = [
  [WAITING, 'Waiting'],
  [DECIDED, 'Decided'],
] as const;

/** The address names the open case, so nothing but the viewer's own move puts another in its place. */
export function ReviewPage({ kind = '', id }: { kind?: string; id?: string }): ReactNode {
  const [, navigate] = useLocation();
  const showsDecided = useSearchParams()[0].get('list') === 'decided';
  const [waiting, decided] = [useQueue(), useDecided(showsDecided)];
  const queue = showsDecided ? decided : waiting;
  const { first, previous, next } = useNeighbours(queue.data ?? [], kind, id);
  const open = (item: Case | undefined): void => item && navigate(hrefOf(item), { replace: true });
  useShortcuts({ j: () => open(next), k: () => open(previous) });

  const detail = useRef<HTMLDivElement>(null);
  useEffect(() => detail.current?.focus({ preventScroll: true }), [kind, id]);

  if (!id && first) return <Redirect replace to={hrefOf(first)} />;
  const View = Object.hasOwn(VIEWS, kind) ? VIEWS[kind] : undefined;
  const onward = next && (
    <Link className="button" href={hrefOf(next)} replace>
      Next case <ArrowRight />
    </Link>
  );
  return (
    <Page
      title="Review"
      lead="What the Oracle would not decide alone."
      actions={
        <>
          <span className="keys muted">
            <kbd>J</kbd> next <kbd>K</kbd> previous
          </span>
          <Segments
            label="Cases to list"
            options={LISTS}
            value={showsDecided ? DECIDED : WAITING}
            onChange={(href) => navigate(href)}
          />
        </>
      }
    >
      <div className={id ? 'review' : undefined}>
        <nav className="card" aria-label={showsDecided ? 'Decided cases' : 'The queue'}>
          <Cases queue={queue} areDecided={showsDecided} current={{ kind, id }} />
        </nav>
        {id && (
          <div className="card case" ref={detail} tabIndex={-1}>
            {View ? <View key={id} id={id} onward={onward} /> : <Empty title="No such case" />}
          </div>
        )}
      </div>
    </Page>
  );
}

/** A case leaves the queue once it is decided, and its neighbours are then those of the place that it had. */
function useNeighbours(
  cases: Case[],
  kind: string,
  id: string | undefined,
): Record<'first' | 'previous' | 'next', Case | undefined> {
  const at = cases.findIndex((item) => item.kind === kind && item.id === id);
  const [place, setPlace] = useState(0);
  if (at >= 0 && at !== place) setPlace(at);
  const others = cases.filter((_, index) => index !== at);
  return { first: others[0], previous: others[place - 1], next: others[place] ?? others[0] };
}

interface CasesProps {
  queue: Queue;
  areDecided: boolean;
  current: { kind: string; id: string | undefined };
}

function Cases({ queue, areDecided, current }: CasesProps): ReactNode {
  const { unfinished } = queue;
  const none = areDecided ? (
    <Empty title="Nothing has been decided" />
  ) : (
    <Empty title="Nothing waits for you" icon={CircleCheckBig}>
      Held intents, approvals and findings appear here as they happen.
    </Empty>
  );
  return (
    <>
      <Loaded query={queue}>
        {(cases) =>
          cases.length > 0 ? <CaseList cases={cases} current={current} /> : unfinished.length === 0 && none
        }
      </Loaded>
      {unfinished.length > 0 && (
        <button
          type="button"
          className="more"
          onClick={() => unfinished.forEach((source) => source.fetchNextPage())}
        >
          {unfinished.some((source) => source.isFetchingNextPage) ? 'Loading…' : 'Show more'}
        </button>
      )}
    </>
  );
}
