import { GitCompareArrows, ShieldAlert, Signature } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { Badge } from '../ui/badge.tsx';
import { Text } from '../ui/text.tsx';
import { Ago } from '../ui/time.tsx';
import { hrefOf, type Case } from './queue.ts';

const LOOKS = {
  intents: ['info', <GitCompareArrows key="icon" />],
  approvals: ['warn', <Signature key="icon" />],
  findings: ['bad', <ShieldAlert key="icon" />],
} as const;

function keepInSight(row: HTMLElement | null): void {
  row?.scrollIntoView({ block: 'nearest' });
}

interface Props {
  cases: Case[];
  current?: { kind: string; id: string | undefined };
}

export function CaseList({ cases, current }: Props): ReactNode {
  // An intent and its approval have one id.
  const isCurrent = ({ kind, id }: Case): boolean => kind === current?.kind && id === current.id;
  return (
    <ul className="rows">
      {cases.map((item) => (
        <li key={`${item.kind} ${item.id}`} ref={isCurrent(item) ? keepInSight : undefined}>
          <Link href={hrefOf(item)} className="row" aria-current={isCurrent(item) || undefined}>
            <span className={`glyph ${LOOKS[item.kind][0]}`}>{LOOKS[item.kind][1]}</span>
            <span className="what">
              <span className="clamp">
                <Text>{item.title}</Text>
              </span>
              {item.who && (
                <small className="clamp">
                  <Text>{`From ${item.who}`}</Text>
                </small>
              )}
              <small>
                <Text>{item.why}</Text> · <Ago time={item.time} />
              </small>
              {item.outcome && <Badge state={item.outcome.state}>{item.outcome.label}</Badge>}
            </span>
          </Link>
        </li>
      ))}
    </ul>
  );
}
