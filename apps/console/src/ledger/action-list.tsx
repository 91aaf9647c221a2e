import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Action } from '../api/types.ts';
import { Badge } from '../ui/badge.tsx';
import { asksForApproval, HeldForApproval } from '../ui/held.tsx';
import { AgentLink, Name, Text } from '../ui/text.tsx';
import { Ago } from '../ui/time.tsx';
import { sentence } from '../ui/words.ts';
import { ReceiptButton } from './receipt-button.tsx';

function observedNote({ decision, would_refuse }: Pick<Action, 'decision' | 'would_refuse'>): string {
  if (decision !== 'OBSERVED') return '';
  return would_refuse
    ? `Only observed, and would be refused: ${sentence(would_refuse.code)}`
    : 'Only observed';
}

export function ActionList({
  actions,
  namesAgents,
}: {
  actions: Action[];
  namesAgents?: boolean;
}): ReactNode {
  return (
    <ul className="rows">
      {actions.map(({ id, task_id, tool, scope, outcome, code, external_id, created_at, ...action }) => (
        <li key={id} className="row">
          <span className="what">
            <Link href={`/tasks/${task_id}`}>
              <Text>{tool}</Text>
            </Link>
            <small>
              <Text>
                {[
                  observedNote(action),
                  code && !asksForApproval(code) && sentence(code),
                  scope.join(', '),
                  external_id,
                ]
                  .filter(Boolean)
                  .join(' · ')}
              </Text>{' '}
              · <Ago time={created_at} />
            </small>
            {namesAgents && (
              <span className="muted">
                By <AgentLink id={action.agent_id} />, for <Name uri={action.root_principal} />
              </span>
            )}
          </span>
          {asksForApproval(code) ? <HeldForApproval /> : <Badge state={outcome} />}
          <ReceiptButton compact kind="action" id={id} />
        </li>
      ))}
    </ul>
  );
}
