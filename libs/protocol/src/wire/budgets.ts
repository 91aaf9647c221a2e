import { z } from 'zod';
import { BUDGET_PERIODS } from './admin-terms.ts';
import { Id, RetryId, text, Time } from './fields.ts';
import { Party } from './party.ts';
import { Meters } from './terms.ts';

const use = { reserved: z.int().describe('For calls whose evidence has not come.'), spent: z.int() };

const PrincipalLimit = z.object({
  meter: z.string(),
  limit: z.int(),
  period: z.enum(BUDGET_PERIODS).nullable(),
  renews_at: Time.nullable(),
  ...use,
  available: z.int(),
});
export type PrincipalLimit = z.infer<typeof PrincipalLimit>;

export const Budget = z
  .object({
    agent_id: Id,
    meters: z
      .record(
        z.string(),
        z.object({
          limit: z.int().nullable().describe('Its own.'),
          ...use,
          available: z
            .int()
            .nullable()
            .describe('The least that it, any ancestor or its person has left. Null if unlimited.'),
        }),
      )
      .describe('The totals of the agent and all below it, limited or not.'),
    principal_limits: z
      .array(PrincipalLimit)
      .optional()
      .describe(
        "The budgets that an admin has set on its person, with this period's use by all their chains.",
      ),
  })
  .meta({ id: 'Budget' });
export type Budget = z.infer<typeof Budget>;

export const PrincipalBudget = z
  .object({
    principal_id: Id,
    limits: z
      .array(PrincipalLimit)
      .describe(
        "The lowest of its own and its groups' for each meter and period, with the use by all its chains.",
      ),
  })
  .meta({ id: 'PrincipalBudget' });
export type PrincipalBudget = z.infer<typeof PrincipalBudget>;

export const RaiseRequest = z
  .strictObject({
    id: RetryId,
    budget: Meters.refine((budget) => Object.keys(budget).length > 0, 'is empty; name a meter').describe(
      'The new limits, which count what was spent before. A meter that is left out keeps its limit.',
    ),
    reason: text(1, 1000).optional(),
  })
  .meta({ id: 'RaiseRequest', examples: [{ budget: { usd_cents: 2000 } }] });
export type RaiseRequest = z.infer<typeof RaiseRequest>;

/** A raise of the limits that were set at an agent's spawn, as its contract records it. */
export const Raise = z.strictObject({
  budget: z.record(z.string(), z.int()),
  by: Party,
  reason: z.string().nullable(),
});
export type Raise = z.infer<typeof Raise>;
