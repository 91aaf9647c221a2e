import { FlaskConical, RotateCw } from 'lucide-react';
import type { ReactNode } from 'react';
import { useAgentUri } from '../api/names.ts';
import type { Impact, Outcome } from '../api/types.ts';
import { Failure, Loading } from '../ui/states.tsx';
import { Name } from '../ui/text.tsx';
import { count, figure, shortId } from '../ui/words.ts';
import type { DryRun } from './dry-run.ts';
import { OUTCOMES } from './outcomes.ts';

const NAMED = 8;

interface Props {
  dryRun: DryRun;
  /** The order is a warning by itself, whoever it reaches. */
  isAlarming?: boolean;
  /** What it does to its target, where there is more to say than to count. */
  children?: ReactNode;
}

/** What a dry run says would happen, or why the order would be refused. */
export function Preview({ dryRun: { query, answer }, isAlarming, children }: Props): ReactNode {
  const impact = answer?.impact;
  const harms = (impact?.total ?? 0) > (impact?.outcomes.reinstated ?? 0);
  return (
    <div aria-live="polite">
      <Failure error={query.error} retry={query.refetch} />
      {!impact && !query.error && <Loading />}
      {impact && (
        <div className={`impact ${harms || isAlarming ? 'bad' : 'plain'}`}>
          <small>
            <FlaskConical /> A dry run. Nothing has changed.
            <button
              type="button"
              className="quiet icon"
              aria-label="Run it again"
              title="Run it again"
              onClick={() => query.refetch()}
            >
              <RotateCw />
            </button>
          </small>
          {children}
          <Reach impact={impact} />
        </div>
      )}
    </div>
  );
}

/** The same, for an edit whose dry run is asked for with a button. `children` say what it does if nobody loses by it. */
export function Foreseen({
  impact,
  children,
}: {
  impact: Impact | undefined;
  children: ReactNode;
}): ReactNode {
  if (!impact) return null;
  const isHarmless = impact.total === 0 && impact.exact;
  return (
    <div className={`impact ${impact.total > 0 ? 'bad' : 'plain'}`} role="status">
      <small>
        <FlaskConical /> A dry run. Nothing has changed.
      </small>
      {isHarmless ? children : <Reach impact={impact} />}
    </div>
  );
}

function Reach({ impact }: { impact: Impact }): ReactNode {
  const { total, agents, exact, co_sponsored } = impact;
  const coSponsored = agents.filter((agent) => agent.co_sponsored);
  return (
    <>
      <strong>
        {!exact && 'At least '}
        {total > 0 || !exact ? count(total, 'agent') : 'No agent'} would be affected
      </strong>
      {(Object.keys(OUTCOMES) as Outcome[]).map((outcome) => (
        <Group
          key={outcome}
          size={impact.outcomes[outcome] ?? 0}
          agents={agents.filter((agent) => agent.outcome === outcome)}
        >
          would {OUTCOMES[outcome].fate}
        </Group>
      ))}
      <Group size={co_sponsored} agents={coSponsored}>
        of them {co_sponsored === 1 ? 'is' : 'are'} in another branch, and reached through a co-sponsor
      </Group>
      {!exact && <small>There are too many different agents to judge them all.</small>}
      {total > agents.length && (
        <small>
          Past the first {figure(agents.length)}, an agent is marked only if its whole branch is hit.
        </small>
      )}
    </>
  );
}

function Group({
  size,
  agents,
  children,
}: {
  size: number;
  agents: Impact['agents'];
  children: ReactNode;
}): ReactNode {
  if (size === 0) return null;
  const named = agents.slice(0, NAMED);
  return (
    <div className="fates">
      <span>
        {figure(size)} {children}
      </span>
      {named.length > 0 && (
        <ul className="tokens">
          {named.map(({ id }) => (
            <Named key={id} id={id} />
          ))}
          {size > named.length && <li>and {figure(size - named.length)} more</li>}
        </ul>
      )}
    </div>
  );
}

function Named({ id }: { id: string }): ReactNode {
  const uri = useAgentUri(id);
  return <li>{uri ? <Name uri={uri} /> : shortId(id)}</li>;
}
