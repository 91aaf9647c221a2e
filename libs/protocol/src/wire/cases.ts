// What the three things that wait for a person have in common: held intents, approvals and findings.
import { z } from 'zod';
import { PageQuery } from './fields.ts';

export const CaseQuery = PageQuery.extend({
  order: z.enum(['asc', 'desc']).optional().describe('By when each began. `desc` is newest first.'),
});

export const RootLabel = z
  .string()
  .optional()
  .describe("That person's name at their issuer, if they sign in through one. Agents do not get it.");

export const Asker = z.object({
  agent_name: z.string().describe('Of the agent that asks, as its parent chose it. A root goes by its URI.'),
  agent_principal: z.string().describe("That agent's URI."),
  root_principal: z.string().describe('The person for whom it acts.'),
  root_label: RootLabel,
});
