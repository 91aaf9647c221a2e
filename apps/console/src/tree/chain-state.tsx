import type { ReactNode } from 'react';
import type { TreeNode } from '../api/types.ts';
import { AgentStatus, Badge } from '../ui/badge.tsx';
import { count, figure } from '../ui/words.ts';

/** The root's own status says nothing of the agents below it. */
export function ChainStatus({ root }: { root: TreeNode }): ReactNode {
  const { sealed, sealed_count, descendant_count } = root;
  return (
    <span className="chain-status">
      <AgentStatus agent={root} />
      {!sealed && sealed_count > 0 && (
        <Badge state="sealed">
          {sealed_count === descendant_count ? 'All' : figure(sealed_count)} below sealed
        </Badge>
      )}
    </span>
  );
}

/** The root is an agent too. */
export function sizeOf(root: TreeNode): string {
  return count(root.descendant_count + 1, 'agent');
}
