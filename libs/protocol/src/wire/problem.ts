import { z } from 'zod';
import { Id } from './fields.ts';
import { Checks } from './intents.ts';
import { MarkedBy } from './marks.ts';

export const ProblemDocument = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: z.string().describe('Stable. Programs should branch on this and on `reason`.'),
    detail: z.string().describe('What went wrong and what to do.'),
    reason: z.string().optional(),
    tokens: z.array(z.string()).optional().describe('The offending scope tokens.'),
    depth: z.int().optional().describe('The depth of the chain entry or ancestor at fault.'),
    term: z.string().optional().describe('The term that refused.'),
    set_by: Id.optional().describe('The agent or principal whose term it is.'),
    set_by_admin: z.literal(true).optional().describe("An admin set the term on the chain's person."),
    meter: z.string().optional(),
    rule: z.string().optional().describe('The normative rule that refused.'),
    approval_id: Id.optional(),
    marked_by: MarkedBy.optional(),
    url: z.string().optional().describe("The approval's page in the console."),
    action_id: Id.optional(),
    checks: Checks.optional(),
    intent_id: Id.optional(),
    principal_id: Id.optional().describe('The principal that has that URI already.'),
    errors: z.array(z.object({ path: z.string(), message: z.string() })).optional(),
    request_id: z.string(),
  })
  .meta({ id: 'Problem', description: 'RFC 9457.' });
export type ProblemDocument = z.infer<typeof ProblemDocument>;
