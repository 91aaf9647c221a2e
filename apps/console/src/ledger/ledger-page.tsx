import { ScrollText } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useSearchParams } from 'wouter';
import { useLedger } from '../api/queries.ts';
import type { LedgerItem } from '../api/types.ts';
import { Badge } from '../ui/badge.tsx';
import { Expandable } from '../ui/expandable.tsx';
import { Page, Table } from '../ui/layout.tsx';
import { Empty, Listed } from '../ui/states.tsx';
import { AgentLink, Text } from '../ui/text.tsx';
import { Instant } from '../ui/time.tsx';
import { filtersIn, LedgerFilters } from './ledger-filters.tsx';
import { summaryOfItem } from './summary.ts';
import { TuplePanel } from './tuple-panel.tsx';

export function LedgerPage({ index }: { index: string | undefined }): ReactNode {
  const [search] = useSearchParams();
  const ledger = useLedger({ ...filtersIn(search), order: 'desc', limit: 50 });
  const suffix = search.size > 0 ? `?${search}` : '';
  return (
    <Page
      title="Ledger"
      lead="Every decision, signed and in order. Newest first."
      panel={index && <TuplePanel key={index} index={index} back={`/ledger${suffix}`} />}
    >
      <LedgerFilters key={suffix} />
      <div className="card">
        <Listed query={ledger} empty={<Empty title="No record matches" icon={ScrollText} />}>
          {(items) => (
            <Table columns={['Index', 'Time (UTC)', 'Record', 'Agent', 'About', 'Outcome']}>
              {items.map((item) => (
                <Row key={item.index} item={item} suffix={suffix} isOpen={String(item.index) === index} />
              ))}
            </Table>
          )}
        </Listed>
      </div>
    </Page>
  );
}

function Row({ item, suffix, isOpen }: { item: LedgerItem; suffix: string; isOpen: boolean }): ReactNode {
  const { title, detail, state } = summaryOfItem(item);
  const agentId = item.tuple?.tuple_data.agent_id;
  return (
    <tr aria-current={isOpen || undefined}>
      <td className="muted">{item.index}</td>
      <td className="muted">{item.tuple && <Instant time={item.tuple.time} />}</td>
      <td>
        <Link href={`/ledger/${item.index}${suffix}`}>{title}</Link>
      </td>
      <td className="aside">{agentId && <AgentLink id={agentId} />}</td>
      <td className="main muted">
        <Expandable>
          <Text>{detail}</Text>
        </Expandable>
      </td>
      <td>{state && <Badge state={state} />}</td>
    </tr>
  );
}
