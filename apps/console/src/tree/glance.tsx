import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { TreeNode } from '../api/types.ts';
import { OUTCOMES } from '../orders/outcomes.ts';
import { AgentStatus } from '../ui/badge.tsx';
import { Name, Purpose, Scope } from '../ui/text.tsx';
import type { Hits } from './hits.ts';

interface Props {
  node: TreeNode;
  hits: Hits | undefined;
  onClose(): void;
}

/** An agent that was chosen while an order is being written. Opening its own panel would discard the form. */
export function Glance({ node, hits, onClose }: Props): ReactNode {
  const outcome = hits?.outcomeOf(node);
  return (
    <section className="card glance" aria-label="The chosen agent" aria-live="polite">
      <header>
        <strong>
          <Name uri={node.principal} />
        </strong>
        <AgentStatus agent={node} />
        <button type="button" className="quiet icon" aria-label="Hide this agent" onClick={onClose}>
          <X />
        </button>
      </header>
      <Purpose of={node} />
      {!node.withheld && <Scope tokens={node.effective_scope} />}
      <small>
        {outcome && `It would ${OUTCOMES[outcome].fate}. `}
        {hits?.fateOf(node) === 'spared' && 'It would stay as it is. '}
        The order's target has not changed.
      </small>
    </section>
  );
}
