import { useQuery } from '@tanstack/react-query';
import { Check, Info, LoaderCircle, Timer, TriangleAlert, Undo2, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { api, byId, read } from '../api/client.ts';
import type { Cascade } from '../api/types.ts';
import { AgentLink } from '../ui/text.tsx';
import { Countdown } from '../ui/time.tsx';
import { count } from '../ui/words.ts';
import { PAST_TENSE } from './orders.ts';

/** `started` is the answer to an order that was given on this page. */
export function CascadeProgress({ started, onDismiss }: { started: Cascade; onDismiss(): void }): ReactNode {
  const id = started.id as string;
  const { data = started, isError } = useQuery({
    queryKey: ['cascade', id],
    queryFn: () => read(api.GET('/v1/cascades/{id}', byId(id))),
    refetchInterval: ({ state }) => (state.data?.status === 'propagating' ? 1000 : 5000),
  });
  return (
    <div className="progress">
      <ol aria-label="The cascade" aria-live="polite">
        {started.agent_id && (
          <li>
            <AgentLink id={started.agent_id} />
          </li>
        )}
        {data.undone ? (
          <li className="plain">
            <Undo2 /> Revoked, and since reinstated
          </li>
        ) : started.repeated ? (
          <Repeated answer={started} />
        ) : (
          <Steps cascade={data} />
        )}
        {isError && (
          <li className="warn">
            <TriangleAlert /> This may be out of date
          </li>
        )}
      </ol>
      <button type="button" className="quiet icon" aria-label="Dismiss" onClick={onDismiss}>
        <X />
      </button>
    </div>
  );
}

function Repeated({ answer: { kind, reason_recorded } }: { answer: Cascade }): ReactNode {
  return (
    <li className={reason_recorded ? 'info' : 'warn'}>
      <Info /> It was {PAST_TENSE[kind].toLowerCase()} already, so nothing changed.{' '}
      {reason_recorded
        ? 'Your reason is on record.'
        : 'Your reason was not recorded: you have added too many.'}
    </li>
  );
}

function Steps({
  cascade: { kind, agent_id, affected, in_grace, deadline },
}: {
  cascade: Cascade;
}): ReactNode {
  return (
    <>
      <li className="good">
        <Check /> {PAST_TENSE[kind]}
        {/* A principal can be enabled again, which its own badge shows. */}
        {agent_id && ', and in force'}
      </li>
      {affected === null ? (
        <li className="info">
          <LoaderCircle className="spin" /> Telling each agent
        </li>
      ) : (
        <li className="good">
          <Check />{' '}
          {kind === 'seal'
            ? 'All below it are sealed'
            : `Stopped ${count(affected, 'agent')}${agent_id ? ' below it' : ''}`}
        </li>
      )}
      {in_grace && (
        <li className="warn">
          <Timer /> Grace ends in <Countdown to={deadline} />
        </li>
      )}
    </>
  );
}
