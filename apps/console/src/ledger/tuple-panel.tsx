import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLedger } from '../api/queries.ts';
import type { LedgerItem, Tuple } from '../api/types.ts';
import { Badge } from '../ui/badge.tsx';
import { Facts, Panel, Section } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { AgentLink, Json, Text } from '../ui/text.tsx';
import { Instant } from '../ui/time.tsx';
import { ReceiptButton } from './receipt-button.tsx';
import { summaryOfItem } from './summary.ts';

export function TuplePanel({ index, back }: { index: string; back: string }): ReactNode {
  return (
    <Panel title={<Text>{`Record ${index}`}</Text>} back={back}>
      <Loaded query={useLedger({ index })}>
        {([item]) => (item ? <Opened item={item} /> : <Empty title="The ledger has no such record" />)}
      </Loaded>
    </Panel>
  );
}

function Opened({ item }: { item: LedgerItem }): ReactNode {
  const { tuple, digest, leaf_hash } = item;
  const { title, detail, state } = summaryOfItem(item);
  const { agent_id } = tuple?.tuple_data ?? {};
  const actor = tuple?.tuple_type === 'SYSTEM' && tuple.tuple_data.actor;
  return (
    <>
      <Section title={title} aside={state && <Badge state={state} />}>
        <Text>{detail}</Text>
      </Section>
      {tuple && <Onward tuple={tuple} />}
      <Facts
        of={{
          Class: tuple && <code>{tuple.tuple_type}</code>,
          'Time (UTC)': tuple && <Instant time={tuple.time} />,
          'Signed by': tuple && <Text>{tuple.issuer}</Text>,
          Actor: actor && <Text>{actor.principal}</Text>,
          Agent: agent_id && <AgentLink id={agent_id} />,
          Digest: digest && <code>{digest}</code>,
          'Leaf hash': leaf_hash && <code>{leaf_hash}</code>,
        }}
      />
      {tuple && (
        <Section title="The signed tuple">
          <Json label="The signed tuple" value={tuple} />
        </Section>
      )}
    </>
  );
}

function Onward({ tuple }: { tuple: Tuple }): ReactNode {
  const { task_id, tuple_data: data } = tuple;
  const about: Record<string, unknown> = 'details' in data ? data.details : data;
  const onward = {
    'Follow the task': task_id && `/tasks/${task_id}`,
    "This agent's records": data.agent_id && `/ledger?agent_id=${data.agent_id}`,
    'Open the principal': typeof about.principal_id === 'string' && `/principals/${about.principal_id}`,
  };
  if (!Object.values(onward).some(Boolean)) return null;
  return (
    <div className="buttons">
      {Object.entries(onward).map(
        ([label, href]) =>
          href && (
            <Link key={label} className="button" href={href}>
              {label}
            </Link>
          ),
      )}
      {task_id &&
        (typeof about.action_id === 'string' ? (
          <ReceiptButton kind="action" id={about.action_id} />
        ) : (
          <ReceiptButton kind="task" id={task_id} />
        ))}
    </div>
  );
}
