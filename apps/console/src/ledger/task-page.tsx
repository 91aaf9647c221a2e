import { useQuery } from '@tanstack/react-query';
import { ScrollText } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { api, byId, read } from '../api/client.ts';
import { useActions } from '../api/queries.ts';
import type { Task } from '../api/types.ts';
import { useViewer } from '../api/viewer.ts';
import { Badge } from '../ui/badge.tsx';
import { Budgets } from '../ui/budget.tsx';
import { Card, Facts, Page } from '../ui/layout.tsx';
import { Empty, Listed, Loaded } from '../ui/states.tsx';
import { termFacts } from '../ui/terms.tsx';
import { AgentLink, Scope, Text } from '../ui/text.tsx';
import { figure, sentence } from '../ui/words.ts';
import { ActionList } from './action-list.tsx';
import { ReceiptButton } from './receipt-button.tsx';
import { Timeline } from './timeline.tsx';

export function TaskPage({ id }: { id: string }): ReactNode {
  const { oversees } = useViewer();
  const query = useQuery({
    queryKey: ['task', id],
    queryFn: () => read(api.GET('/v1/tasks/{id}', byId(id))),
  });
  const purpose = query.data?.intent.purpose;
  const actions = query.data && (
    <>
      <Badge state={query.data.state} />
      {oversees && (
        <Link className="button" href={`/ledger?task_id=${id}`}>
          <ScrollText /> Records
        </Link>
      )}
      <ReceiptButton kind="task" id={id} />
    </>
  );
  return (
    <Page
      title="Task"
      heading={purpose && <Text>{purpose}</Text>}
      lead={<Text>{`Task ${id}`}</Text>}
      actions={actions}
    >
      <Loaded query={query}>
        {(task) => (
          <div className="board">
            <div className="stack">
              <Mandate task={task} />
              <Calls task={task} />
              <Judgement task={task} />
            </div>
            <Card title="From contract to verdict">
              <Timeline task={task} />
            </Card>
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Mandate({ task: { agent_id, intent, authority } }: { task: Task }): ReactNode {
  return (
    <Card title="What was authorized, and by whom">
      <div className="padded">
        <Facts
          of={{
            Person: <Text>{authority.root_principal}</Text>,
            Delegator: authority.delegator && <Text>{authority.delegator}</Text>,
            Agent: <AgentLink id={agent_id} />,
            Scope: intent.terms && <Scope tokens={intent.terms.scope} />,
            ...termFacts(intent.terms ?? {}),
            Spending: <Budgets meters={intent.budget} />,
          }}
        />
      </div>
    </Card>
  );
}

function Calls({ task: { id, execution } }: { task: Task }): ReactNode {
  const { permitted, denied, observed } = execution;
  const gated = `${figure(permitted)} permitted, ${figure(denied)} denied or held`;
  const tally = observed > 0 ? `${gated}, ${figure(observed)} observed` : gated;
  return (
    <Card title="What was run" aside={<span className="muted">{tally}</span>}>
      <Listed
        query={useActions({ task_id: id, limit: 20 })}
        empty={<Empty title="No call has reached the gate" />}
      >
        {(actions) => <ActionList actions={actions} />}
      </Listed>
    </Card>
  );
}

function Judgement({ task: { attestation } }: { task: Task }): ReactNode {
  const last = attestation.attestations.at(-1);
  return (
    <Card title="Who judged it" aside={attestation.verdict && <Badge state={attestation.verdict} />}>
      {!last && <Empty title="No verdict yet" />}
      {last && (
        <ul className="checks padded">
          <li>
            <Text>{last.issuer}</Text>
          </li>
          {last.tuple_data.checks.map(({ name, result, detail }, at) => (
            <li key={at}>
              <div>
                <Text>{sentence(name)}</Text>
                <small>{detail && <Text>{detail}</Text>}</small>
              </div>
              <Badge state={result} />
            </li>
          ))}
        </ul>
      )}
    </Card>
  );
}
