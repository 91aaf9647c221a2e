import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Cascade } from '../api/types.ts';
import { Badge } from '../ui/badge.tsx';
import { AgentLink, Name, Text } from '../ui/text.tsx';
import { Ago, Countdown } from '../ui/time.tsx';
import { count } from '../ui/words.ts';
import { PAST_TENSE } from './orders.ts';

export function CascadeRows({ cascades }: { cascades: Cascade[] }): ReactNode {
  return (
    <ul className="rows">
      {cascades.map((cascade) => (
        <CascadeRow key={cascade.id} cascade={cascade} />
      ))}
    </ul>
  );
}

function CascadeRow({ cascade }: { cascade: Cascade }): ReactNode {
  const { kind, agent_id, principal_id, further_reasons = [], withheld } = cascade;
  return (
    <li className="row">
      <span className="what">
        <span>
          {PAST_TENSE[kind]}{' '}
          {agent_id ? (
            <AgentLink id={agent_id} />
          ) : (
            <Link href={`/principals/${principal_id}`}>a principal</Link>
          )}
          {reachOf(cascade)}
          {cascade.undone && ', since reinstated'}
        </span>
        {[cascade, ...further_reasons].map(({ actor, reason }) => (
          <small key={`${actor} ${reason}`} className="reason">
            <Name uri={actor} />: {withheld ? 'the reason needs the forensics role' : <Text>{reason}</Text>}
          </small>
        ))}
      </span>
      {cascade.in_grace ? (
        <Badge state="grace">
          <Countdown to={cascade.deadline} />
        </Badge>
      ) : (
        <small>
          <Ago time={cascade.created_at} />
        </small>
      )}
    </li>
  );
}

/** `affected` counts those that lost authority. A seal and a reinstatement also reach those that had none left. */
function reachOf({ kind, agent_id, affected }: Cascade): string {
  if (affected === null) return ', still spreading';
  if (affected === 0 || kind === 'seal' || kind === 'reinstate') return '';
  const where = agent_id || kind === 'lockdown' ? '' : ' below its roots';
  return `, ${count(affected, 'agent')} hit${where}`;
}
