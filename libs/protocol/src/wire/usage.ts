import { z } from 'zod';
import { ActionFilter } from './actions.ts';
import { MAX_PAGE_SIZE, PageQuery, pageOf } from './fields.ts';

const USAGE_GROUPS = ['root_principal', 'chain', 'agent_name', 'tool', 'day'] as const;

export const UsageQuery = ActionFilter.extend({
  group_by: z.enum(USAGE_GROUPS).default('root_principal').describe('A `day` is in UTC.'),
  // It holds a key, which may be long.
  cursor: z.string().max(4096).optional().describe('The `next_cursor` of the previous page.'),
  // Each page totals all the calls again, so pages are as large as they can be.
  limit: PageQuery.shape.limit.unwrap().default(MAX_PAGE_SIZE),
});
export type UsageQuery = z.infer<typeof UsageQuery>;

const Amounts = z.record(z.string(), z.int());

export const Usage = z
  .object({
    key: z
      .string()
      .describe("A principal's URI, a chain's id, an agent's name, a tool, or a date like 2026-03-19."),
    permitted: z.int(),
    denied: z.int(),
    observed: z.int(),
    would_refuse: z.int().describe('How many of the observed calls the gate would have refused.'),
    spent: Amounts.describe('As settled by evidence, for permitted and observed calls.'),
    reserved: Amounts.describe('For calls whose evidence has not come.'),
  })
  .meta({ id: 'Usage' });
export type Usage = z.infer<typeof Usage>;

export const UsagePage = pageOf(Usage, 'UsagePage');
