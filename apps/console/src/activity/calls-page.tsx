import { Eye } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useActions } from '../api/queries.ts';
import type { Action } from '../api/types.ts';
import { Badge } from '../ui/badge.tsx';
import { asksForApproval, HeldForApproval } from '../ui/held.tsx';
import { Table } from '../ui/layout.tsx';
import { Listed } from '../ui/states.tsx';
import { amounts } from '../ui/terms.tsx';
import { Name, Scope, Text } from '../ui/text.tsx';
import { Instant } from '../ui/time.tsx';
import { sentence, shortId, UUID } from '../ui/words.ts';
import { ActivityFrame, NoCalls } from './activity-frame.tsx';
import { ExportButton } from './export.tsx';
import { useSelection } from './selection.ts';

export function CallsPage(): ReactNode {
  const selection = useSelection();
  const calls = useActions({ ...selection.filter, order: 'desc', limit: 50 });
  return (
    <ActivityFrame selection={selection} actions={<ExportButton selection={selection} />}>
      <div className="card calls">
        <Listed query={calls} empty={<NoCalls selection={selection} />}>
          {(items) => (
            <Table columns={['Time (UTC)', 'Agent', 'Call', 'Decision', 'Cost']}>
              {items.map((call) => (
                <Call key={call.id} {...call} />
              ))}
            </Table>
          )}
        </Listed>
      </div>
    </ActivityFrame>
  );
}

function Call(call: Action): ReactNode {
  const { created_at, agent_id, agent_name, root_principal, task_id, tool, scope, spent, reserved } = call;
  const isRoot = agent_name === root_principal;
  return (
    <tr>
      <td className="muted">
        <Instant time={created_at} />
      </td>
      <td className="wraps">
        <Link href={`/agents/${agent_id}`}>
          {isRoot ? 'The root' : <Text>{UUID.test(agent_name) ? shortId(agent_name) : agent_name}</Text>}
        </Link>
        <small>
          for <Name uri={root_principal} />
        </small>
      </td>
      <td className="main">
        <Link href={`/tasks/${task_id}`}>
          <Text>{tool}</Text>
        </Link>
        {scope.length > 0 && <Scope tokens={scope} />}
      </td>
      <td>
        <Decision {...call} />
      </td>
      <td className="wraps">
        {amounts(spent ?? reserved)}
        {!spent && amounts(reserved) && <small>Reserved</small>}
      </td>
    </tr>
  );
}

function Decision({ decision, code, would_refuse, outcome }: Action): ReactNode {
  const result =
    { pending: 'No evidence yet', unknown: 'No evidence came' }[String(outcome)] ?? sentence(outcome);
  if (decision === 'DENIED' && asksForApproval(code)) return <HeldForApproval />;
  if (decision !== 'OBSERVED') {
    return (
      <>
        <Badge state={decision} />
        <small>{code ? sentence(code) : result}</small>
      </>
    );
  }
  return (
    <>
      <span className={`badge ${would_refuse ? 'warn' : 'info'}`}>
        <Eye /> {would_refuse ? 'Would be refused' : 'Observed'}
      </span>
      <small>{would_refuse ? sentence(would_refuse.code) : result}</small>
    </>
  );
}
