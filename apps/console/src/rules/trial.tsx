import { FlaskConical } from 'lucide-react';
import type { ReactNode } from 'react';
import type { RuleTrial } from '../api/types.ts';
import { Abridged } from '../ui/abridged.tsx';
import { Badge } from '../ui/badge.tsx';
import { Card } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { AgentLink, Text } from '../ui/text.tsx';
import { Ago } from '../ui/time.tsx';
import { count, figure } from '../ui/words.ts';

type Match = RuleTrial['matches'][number];

const DONE: Record<Match['outcome'], string> = {
  denied: 'denied',
  held: 'held',
  narrowed: 'narrowed',
  unchanged: 'matched, but left whole,',
};

export function Trial({
  trial,
  isEnforced,
}: {
  trial: RuleTrial | undefined;
  isEnforced: boolean;
}): ReactNode {
  return (
    <Card title="Trial">
      <div aria-live="polite">
        {trial ? (
          <Summary {...trial} isEnforced={isEnforced} />
        ) : (
          <Empty title="Not tried as it stands" icon={FlaskConical}>
            A trial shows which intents it would have stopped, and changes nothing.
          </Empty>
        )}
      </div>
      {trial && (
        <Abridged items={trial.matches}>
          {(shown) => (
            <ul className="rows matches">
              {shown.map((match) => (
                <Row key={match.intent_id} {...match} />
              ))}
            </ul>
          )}
        </Abridged>
      )}
    </Card>
  );
}

function Summary({ examined, matches, isEnforced }: RuleTrial & { isEnforced: boolean }): ReactNode {
  if (examined === 0)
    return <Empty title="There is no declaration to try it on">Its expression is sound.</Empty>;
  const outcomes = Map.groupBy(matches, ({ outcome }) => outcome);
  const done = Array.from(outcomes, ([outcome, { length }]) => `${DONE[outcome]} ${figure(length)}`);
  const failed = matches.filter(({ error }) => error).length;
  return (
    <div className="padded" ref={bringIntoView}>
      <div className={`impact ${matches.length > 0 ? 'warn' : 'plain'}`}>
        <strong>
          {isEnforced ? 'It' : 'Enforced, it'} would have{' '}
          {new Intl.ListFormat('en').format(done) || 'matched none'} of the latest{' '}
          {count(examined, 'declaration')}
        </strong>
        {failed > 0 && (
          <span>It could not be evaluated on {figure(failed)} of them, which holds those for review.</span>
        )}
        <small>By itself, and with their agents as they stand now. Nothing has changed.</small>
      </div>
    </div>
  );
}

/** On a narrow screen it is below the button that saves the rule. */
function bringIntoView(summary: HTMLElement | null): void {
  summary?.scrollIntoView({ block: 'nearest' });
}

function Row({ agent_id, purpose, created_at, outcome, error }: Match): ReactNode {
  return (
    <li className="row">
      <div className="what">
        <Text>{purpose}</Text>
        <small>
          <AgentLink id={agent_id} /> · <Ago time={created_at} /> {error && <Text>{`· ${error}`}</Text>}
        </small>
      </div>
      <Badge state={outcome} />
    </li>
  );
}
