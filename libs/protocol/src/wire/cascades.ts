import { z } from 'zod';
import {
  GraceSeconds,
  Id,
  PageQuery,
  pageOf,
  Reason,
  RequestedScope,
  RetryId,
  Time,
  Tokens,
} from './fields.ts';
import { DRY_RUN_SAMPLE_SIZE, DryRun, Impact } from './impact.ts';
import { CASCADE_STATUSES, EVENT_KINDS, SEVERITIES } from './vocabulary.ts';

const Order = z.strictObject({
  id: RetryId,
  reason: Reason,
  dry_run: DryRun,
});

const Grace = GraceSeconds.optional().describe("Defaults to the zone's. 0 suspends at once.");

export const RevokeRequest = Order.extend({ grace_seconds: Grace }).meta({
  id: 'RevokeRequest',
  examples: [{ reason: 'The task was called off.' }],
});
export type RevokeRequest = z.infer<typeof RevokeRequest>;

export const NarrowRequest = Order.extend({
  scope: RequestedScope.describe('The cap. It can only take away: what the agent lacks stays lacking.'),
  grace_seconds: Grace,
}).meta({
  id: 'NarrowRequest',
  examples: [{ scope: ['READ:crm:revenue:q4'], reason: 'Finance data is under audit.' }],
});
export type NarrowRequest = z.infer<typeof NarrowRequest>;

export const SealRequest = Order.extend({
  severity: z.enum(SEVERITIES).optional().describe("Takes that share of the stake from the sponsor's trust."),
}).meta({ id: 'SealRequest', examples: [{ reason: 'Prompt injection in a PDF.', severity: 'moderate' }] });
export type SealRequest = z.infer<typeof SealRequest>;

export const LockdownRequest = Order.meta({
  id: 'LockdownRequest',
  examples: [{ reason: 'The account was taken over.' }],
});
export type LockdownRequest = z.infer<typeof LockdownRequest>;

export const ReinstateRequest = z
  .strictObject({ reason: Reason, dry_run: DryRun })
  .meta({ id: 'ReinstateRequest', examples: [{ reason: 'The alert was a false alarm.' }] });
export type ReinstateRequest = z.infer<typeof ReinstateRequest>;

export const Cascade = z
  .object({
    id: Id.nullable().describe('Null on a dry run.'),
    kind: z.enum(EVENT_KINDS),
    agent_id: Id.nullable(),
    principal_id: Id.nullable().describe('Set when it covers every chain of a principal.'),
    scope: Tokens.nullable(),
    kept: Tokens.optional().describe(
      "In the answer to a narrowing or its dry run: the agent's ceiling afterwards. If it is empty, the agent cannot act.",
    ),
    lost: Tokens.optional().describe('Beside `kept`: the tokens of the ceiling that it does not keep whole.'),
    unmatched: Tokens.optional().describe(
      'Beside `kept`: the tokens of `scope` that match nothing in the ceiling, and so keep nothing.',
    ),
    reason: z.string(),
    further_reasons: z
      .array(z.object({ actor: z.string(), reason: z.string(), created_at: Time }))
      .optional()
      .describe('Those of later orders that only repeated this one, oldest first.'),
    repeated: z
      .literal(true)
      .optional()
      .describe('In the answer to an order that changes nothing: this is the earlier cascade that did it.'),
    reason_recorded: z
      .boolean()
      .optional()
      .describe('Beside `repeated`. False if the caller has added as many reasons to it as one may.'),
    withheld: z
      .literal('sealed')
      .optional()
      .describe(
        'Its agent is sealed, so the scope and the reason need the `forensics` role, and are empty here.',
      ),
    actor: z.string(),
    dry_run: z.boolean(),
    status: z
      .enum(CASCADE_STATUSES)
      .describe('How far the records have got. The event itself holds from the moment it is answered.'),
    created_at: Time,
    deadline: Time,
    in_grace: z
      .boolean()
      .optional()
      .describe('In a read or a list: whether an agent is recorded as still waiting for this deadline.'),
    undone: z
      .boolean()
      .optional()
      .describe('In a read or a list: the revoked agent has been reinstated since.'),
    affected: z
      .int()
      .nullable()
      .describe('How many descendants lose authority. A lockdown counts roots too. Null until propagated.'),
    affected_ids: z.array(Id).optional().describe(`On a dry run, the first ${DRY_RUN_SAMPLE_SIZE} of them.`),
    affected_below: z
      .record(z.string(), z.int())
      .optional()
      .describe(
        `On a dry run, by agent id: how many of them are below it. The ${DRY_RUN_SAMPLE_SIZE} largest.`,
      ),
    impact: Impact.optional(),
  })
  .meta({ id: 'Cascade' });
export type Cascade = z.infer<typeof Cascade>;

export const CascadeQuery = PageQuery.extend({
  status: z.enum(CASCADE_STATUSES).optional(),
  in_grace: z.literal('true').optional().describe('Only those whose deadline an agent is waiting for.'),
  covers: Id.optional().describe(
    "An agent's id. Only those ordered on it, on an ancestor, or on its principal since its chain opened.",
  ),
});
export type CascadeQuery = z.infer<typeof CascadeQuery>;

export const CascadePage = pageOf(Cascade, 'CascadePage');
