import { GitCompareArrows, ShieldAlert, Signature, Timer, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useViewer } from '../api/viewer.ts';
import { hrefOf, type Case, type Queue } from '../review/queue.ts';
import type { Tone } from '../ui/badge.tsx';
import { useGracePeriods } from './grace-periods.tsx';

export function Tiles({ queue }: { queue: Queue }): ReactNode {
  const { oversees, reviews } = useViewer();
  const waiting = useGracePeriods();
  const graced = waiting.data?.find(({ agent_id }) => agent_id)?.agent_id;
  const cases = (kind: Case['kind']): Pick<TileProps, 'value' | 'hasMore' | 'href'> => {
    const items = queue.data?.filter((item) => item.kind === kind);
    return {
      value: items?.length,
      hasMore: queue.hasMore(kind),
      href: items?.[0] ? hrefOf(items[0]) : '/review',
    };
  };
  return (
    <ul className="tiles">
      <Tile label="Held intents" tone="info" icon={GitCompareArrows} {...cases('intents')} />
      <Tile label="Pending approvals" tone="warn" icon={Signature} {...cases('approvals')} />
      {(oversees || reviews) && (
        <Tile label="Swarm findings" tone="bad" icon={ShieldAlert} {...cases('findings')} />
      )}
      <Tile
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

interface TileProps {
  label: string;
  tone: Tone;
  icon: LucideIcon;
  value: number | undefined;
  hasMore: boolean;
  href: string;
}

function Tile({ label, tone, icon: Icon, value, hasMore, href }: TileProps): ReactNode {
  return (
    <li>
      <Link href={href} className="card">
        <span className="muted">{label}</span>
        <strong>
          {value ?? '–'}
          {hasMore && '+'}
        </strong>
        <span className={`glyph ${value ? tone : 'plain'}`}>
          <Icon />
        </span>
      </Link>
    </li>
  );
}
