import type { Impact, Outcome, TreeNode } from '../api/types.ts';

/** `unknown`: a dry run lists a limited number of agents, and this one is neither listed nor ruled out. */
export type Fate = 'target' | 'hit' | 'spared' | 'unknown';

/** Whom a dry run would affect. */
export class Hits {
  private readonly named: Map<string, Outcome>;

  constructor(
    private readonly impact: Impact,
    private readonly targetId?: string,
  ) {
    this.named = new Map(impact.agents.map(({ id, outcome }) => [id, outcome]));
  }

  below({ id }: TreeNode): number {
    return this.impact.below[id] ?? 0;
  }

  outcomeOf({ id }: TreeNode): Outcome | undefined {
    return this.named.get(id);
  }

  fateOf(node: TreeNode, ancestors: TreeNode[] = []): Fate {
    const { total, exact } = this.impact;
    if (node.id === this.targetId) return 'target';
    if (this.named.has(node.id)) return 'hit';
    if (exact && this.named.size === total) return 'spared';
    return ancestors.some((above) => this.below(above) === above.descendant_count) ? 'hit' : 'unknown';
  }
}
