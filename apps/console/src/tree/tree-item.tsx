import { ChevronDown, ChevronRight, Crosshair, Ellipsis, UserRound, Zap } from 'lucide-react';
import { useState, type CSSProperties, type ReactNode } from 'react';
import type { Outcome, TreeNode } from '../api/types.ts';
import { OUTCOMES } from '../orders/outcomes.ts';
import { AgentStatus, Badge, lookOf, stateOf } from '../ui/badge.tsx';
import { TightestBudget } from '../ui/budget.tsx';
import { Name, Purpose } from '../ui/text.tsx';
import { figure } from '../ui/words.ts';
import type { Fate } from './hits.ts';
import type { Placed } from './layout.ts';

interface Props {
  place: Placed;
  isSelected: boolean;
  /** Where the keyboard is. */
  isCurrent: boolean;
  fate: Fate | undefined;
  outcome: Outcome | undefined;
  hitBelow: number;
  onChoose(): void;
  onToggle(isOpen: boolean): void;
}

export function TreeItem({
  place,
  isSelected,
  isCurrent,
  fate,
  outcome,
  hitBelow,
  onChoose,
  onToggle,
}: Props): ReactNode {
  const { twig, x, y, width, height, level, position, parent } = place;
  const { node } = twig;
  const item = {
    id: `twig-${twig.key}`,
    role: 'treeitem',
    'aria-level': level,
    'aria-selected': isSelected,
    'data-current': isCurrent || undefined,
    style: { left: x, top: y, width, height, '--level': level } as CSSProperties,
    onClick: onChoose,
  };
  if (twig.kind === 'more') {
    return (
      <div {...item} className="twig rest">
        <Ellipsis /> {twig.isLoading ? 'Loading…' : `Show more (${figure(twig.left)} left)`}
      </div>
    );
  }
  return (
    <div
      {...item}
      className={`twig ${lookOf(stateOf(node)).tone}`}
      data-fate={fate}
      aria-expanded={node.child_count > 0 ? twig.isOpen : undefined}
      aria-posinset={position}
      aria-setsize={parent?.twig.node.child_count ?? 1}
    >
      <Ripple state={stateOf(node)} />
      <strong className="name">
        {node.depth === 0 && <UserRound />}
        <Name uri={node.principal} />
      </strong>
      <span className="purpose" title={node.purpose}>
        <Purpose of={node} />
      </span>
      <span className="status-line">
        <AgentStatus agent={node} />
        <Remark node={node} fate={fate} outcome={outcome} hitBelow={twig.isOpen ? 0 : hitBelow} />
      </span>
      {node.child_count > 0 && (
        <span
          className="fold"
          title={twig.isOpen ? 'Close this branch' : 'Open this branch'}
          onClick={(event) => {
            event.stopPropagation();
            onToggle(!twig.isOpen);
          }}
        >
          {figure(node.descendant_count)}
          <span className="unseen"> below</span>
          {twig.isOpen ? <ChevronDown /> : <ChevronRight />}
        </span>
      )}
    </div>
  );
}

function Remark({
  node,
  fate,
  outcome,
  hitBelow,
}: { node: TreeNode } & Pick<Props, 'fate' | 'outcome' | 'hitBelow'>): ReactNode {
  const below = hitBelow > 0 && `${figure(hitBelow)} below`;
  if (fate === 'target' || fate === 'hit' || below) {
    const mark = outcome ? OUTCOMES[outcome].mark : 'Hit';
    const own = fate === 'target' ? 'Target' : fate === 'hit' ? mark : undefined;
    return (
      <span className="verdict">
        {fate === 'target' ? <Crosshair /> : <Zap />}
        {own ? [own, below].filter(Boolean).join(' + ') : `Hits ${below}`}
      </span>
    );
  }
  if (node.held_intent_id && node.status === 'active') return <Badge state="held">Intent held</Badge>;
  return <TightestBudget meters={node.meters} />;
}

/** Flashes when the status changes, each level a little after the one above. */
function Ripple({ state }: { state: string }): ReactNode {
  const [first] = useState(state);
  return state !== first && <i key={state} className="ripple" />;
}
