import { z } from 'zod';
import { CaseQuery, RootLabel } from './cases.ts';
import { Id, pageOf, text, Time, Tokens } from './fields.ts';
import { DryRun, Foreseen } from './impact.ts';

const FINDING_STATUSES = ['open', 'confirmed', 'dismissed'] as const;

/** TA §12.4. Its "common sponsor" and "shared depth-0 principal" are one fact, and count once. */
export const SWARM_CRITERIA = [
  'shared_root',
  'data_lineage',
  'resource_overlap',
  'temporal_proximity',
  'destination_escalation',
] as const;

export const FlowStep = z.strictObject({
  action_id: Id,
  agent_id: Id,
  link: z
    .enum(['data_lineage', 'resource_overlap', 'same_agent', 'external'])
    .describe('How its data went on: by hash, through a resource, within its agent, or out.'),
  to_agent_id: Id.nullable(),
});
export type FlowStep = z.infer<typeof FlowStep>;

export const Swarm = z.strictObject({
  members: z.array(Id).describe('From the source of the data to the agent that sent it out.'),
  criteria: z.array(z.enum(SWARM_CRITERIA)),
  flow: z.array(FlowStep).describe('In order of time.'),
});
export type Swarm = z.infer<typeof Swarm>;

export const Finding = z
  .object({
    id: Id,
    kind: z.literal('swarm'),
    status: z.enum(FINDING_STATUSES),
    root_principal: z.string(),
    root_label: RootLabel,
    members: Swarm.shape.members,
    criteria: Swarm.shape.criteria,
    flow: z
      .array(
        z.object({
          ...FlowStep.shape,
          chain_id: Id,
          time: Time,
          agent_name: z.string().nullable(),
          purpose: z.string().nullable(),
          tool: z.string().nullable(),
          scope: Tokens.nullable(),
          marks: z
            .array(z.string())
            .nullable()
            .describe("Its agent's at that call, and those of the call's result."),
        }),
      )
      .describe('What a sealed agent did needs the `forensics` role, and is null without it.'),
    thresholds: z
      .object({ min_agents: z.int(), window_seconds: z.int() })
      .optional()
      .describe('While it is open: what the policy now counts as a swarm.'),
    review: z
      .object({
        reviewer: z.string().nullable().describe('Null for policy.'),
        note: z.string().nullable(),
        reviewed_at: Time,
      })
      .nullable(),
    created_at: Time,
  })
  .meta({ id: 'Finding' });
export type Finding = z.infer<typeof Finding>;

export const FindingReview = z
  .strictObject({
    confirm: z
      .boolean()
      .describe('Confirming seals every member. Dismissing lets this sender go on with these members.'),
    note: text(1, 1000).optional(),
    dry_run: DryRun,
    members: z
      .array(Id)
      .optional()
      .describe('The members that you read. An open finding can grow, and if it has, the answer is 409.'),
  })
  .meta({ id: 'FindingReview', examples: [{ confirm: false, note: 'The audit engagement covers this.' }] });
export type FindingReview = z.infer<typeof FindingReview>;

export const ReviewedFinding = Finding.extend(Foreseen.partial().shape).meta({ id: 'ReviewedFinding' });
export type ReviewedFinding = z.infer<typeof ReviewedFinding>;

export const FindingQuery = CaseQuery.extend({
  status: z.enum(FINDING_STATUSES).optional(),
  only: z.enum(['decided']).optional().describe('Those that are no longer open.'),
});
export type FindingQuery = z.infer<typeof FindingQuery>;

export const FindingPage = pageOf(Finding, 'FindingPage');
