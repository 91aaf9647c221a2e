import { z } from 'zod';
import { Terms } from './terms.ts';

export const BUDGET_PERIODS = ['day', 'week', 'month'] as const;
export type BudgetPeriod = (typeof BUDGET_PERIODS)[number];

const RenewalPeriod = z
  .enum(BUDGET_PERIODS)
  .nullable()
  .describe('When `terms.budget` renews, in UTC. A week begins on Monday. With null, it never does.');

/** What an admin can set on a principal, or on an issuer's group. */
export const adminTermFields = {
  terms: Terms.nullable()
    .optional()
    .describe("They bind all of the person's chains, open ones too, and the chains share the budget."),
  budget_period: RenewalPeriod.optional(),
};

export type AdminTermsChange = z.infer<z.ZodObject<typeof adminTermFields>>;

export const AdminTerms = z
  .strictObject({
    set_on: z.enum(['principal', 'group', 'everyone']),
    group: z.string().optional(),
    terms: Terms,
    budget_period: RenewalPeriod,
  })
  .meta({ id: 'AdminTerms', description: 'Terms that an admin has set, and on whom.' });
export type AdminTerms = z.infer<typeof AdminTerms>;
