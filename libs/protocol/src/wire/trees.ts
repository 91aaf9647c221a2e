import { z } from 'zod';
import { Budget } from './budgets.ts';
import { Agent, RootPrincipal } from './agents.ts';
import { PageQuery, pageOf } from './fields.ts';

export const TreeNode = Agent.pick({
  id: true,
  principal: true,
  chain_id: true,
  parent_id: true,
  root_principal: true,
  depth: true,
  status: true,
  sealed: true,
  withheld: true,
  disputed: true,
  purpose: true,
  authority_scope: true,
  ceiling: true,
  effective_scope: true,
  held_intent_id: true,
  grace_deadline: true,
  created_at: true,
})
  .extend({
    child_count: z.int(),
    descendant_count: z.int().describe('All that were spawned below it, whatever their status.'),
    sealed_count: z.int().describe('How many of those are sealed.'),
    obstacle_to_reinstating: z
      .string()
      .nullable()
      .describe('For a suspended agent: why a reinstatement by the reader would be refused, if it would.'),
    meters: Budget.shape.meters,
  })
  .meta({ id: 'TreeNode', description: 'What it takes to draw an agent in its tree.' });
export type TreeNode = z.infer<typeof TreeNode>;

export const TreeNodePage = pageOf(TreeNode, 'TreeNodePage');

export const ChainQuery = PageQuery.extend({ root_principal: RootPrincipal });
export type ChainQuery = z.infer<typeof ChainQuery>;
