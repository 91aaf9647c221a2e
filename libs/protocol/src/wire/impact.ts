import { z } from 'zod';
import { Id } from './fields.ts';
import { AGENT_STATUSES } from './vocabulary.ts';

export const DRY_RUN_SAMPLE_SIZE = 1000;

export const DryRun = z.boolean().optional().describe('Changes nothing, and says what would happen.');

/** An agent has the first of these that is true of it. */
export const OUTCOMES = [
  'sealed',
  'terminated',
  'suspended',
  'locked',
  'reinstated',
  'grace',
  'blocked',
  'narrowed',
  'gated',
] as const;

const Outcome = z
  .enum(OUTCOMES)
  .describe(
    '`locked`: it is suspended already, and can no longer be reinstated. `grace`: it enters a grace period, or its deadline comes sooner. `blocked`: it keeps its status, but can no longer act. `narrowed`: its ceiling is lowered. `gated`: it loses checks and OAuth tokens.',
  );
export type Outcome = z.infer<typeof Outcome>;

export const Impact = z
  .object({
    total: z.int().describe('How many agents would change, the target and roots included.'),
    outcomes: z.partialRecord(Outcome, z.int()).describe('That total, by what would happen to each.'),
    co_sponsored: z.int().describe('How many of them are reached only through a co-sponsor.'),
    agents: z
      .array(
        z.object({
          id: Id,
          outcome: Outcome,
          status: z.enum(AGENT_STATUSES).describe('Afterwards.'),
          co_sponsored: z.boolean(),
        }),
      )
      .describe(`Up to ${DRY_RUN_SAMPLE_SIZE} of them, those nearest the root first.`),
    below: z
      .record(z.string(), z.int())
      .describe(`By agent id: how many of them are below it. The ${DRY_RUN_SAMPLE_SIZE} largest.`),
    exact: z
      .boolean()
      .describe('False if there were too many agents to judge. Each count is then a minimum.'),
  })
  .meta({ id: 'Impact', description: 'What a change would do to each agent, at the moment of its dry run.' });
export type Impact = z.infer<typeof Impact>;

/** What a dry run adds to an answer that is not a cascade. */
export const Foreseen = z.object({
  dry_run: z.literal(true),
  affected: z
    .int()
    .describe('The agents that would lose checks and OAuth tokens, or some of their authority.'),
  affected_ids: z.array(Id).describe('The first of them.'),
  impact: Impact,
});
export type Foreseen = z.infer<typeof Foreseen>;
