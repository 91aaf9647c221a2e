import { GitCompareArrows, ShieldAlert, Signature, Timer } from 'lucide-react';
import type { ReactNode } from 'react';
import { useViewer } from '../api/viewer.ts';
import { hrefOf, type Case, type Queue } from '../review/queue.ts';
import { Tile, type TileProps } from '../ui/tile.tsx';
import { useGracePeriods } from './grace-periods.tsx';

export function Tiles({ queue }: { queue: Queue }): ReactNode {
  const { oversees, reviews } = useViewer();
  const waiting = useGracePeriods();
  const graced = waiting.data?.find(({ agent_id }) => agent_id)?.agent_id;
  const cases = (kind: Case['kind']): Pick<CountProps, 'value' | 'hasMore' | 'href'> => {
    const items = queue.data?.filter((item) => item.kind === kind);
    return {
      value: items?.length,
      hasMore: queue.hasMore(kind),
      href: items?.[0] ? hrefOf(items[0]) : '/review',
    };
  };
  return (
    <ul className="tiles">
      <Count label="Held intents" tone="info" icon={GitCompareArrows} {...cases('intents')} />
      <Count label="Pending approvals" tone="warn" icon={Signature} {...cases('approvals')} />
      {(oversees || reviews) && (
        <Count label="Swarm findings" tone="bad" icon={ShieldAlert} {...cases('findings')} />
      )}
      <Count
        label="Grace periods"
        tone="warn"
        icon={Timer}
        value={waiting.data?.length}
        hasMore={waiting.hasNextPage}
        href={graced ? `/agents/${graced}` : '/chains'}
      />
    </ul>
  );
}

interface CountProps extends Omit<TileProps, 'value'> {
  value: number | undefined;
  hasMore: boolean;
}

function Count({ value, hasMore, tone, ...tile }: CountProps): ReactNode {
  return <Tile {...tile} value={`${value ?? '–'}${hasMore ? '+' : ''}`} tone={value ? tone : 'plain'} />;
}
