import { z } from 'zod';
import { Asker, CaseQuery } from './cases.ts';
import {
  Id,
  InstructionHash,
  InstructionText,
  pageOf,
  Purpose,
  RequestedScope,
  RetryId,
  text,
  Time,
  Tokens,
} from './fields.ts';
import { MarkedBy } from './marks.ts';
import { Party } from './party.ts';
import { RuleMatch } from './rules.ts';
import { Terms, TermSet } from './terms.ts';
import { INTENT_STATUSES } from './vocabulary.ts';
import { Raise } from './budgets.ts';

const Check = z.object({
  result: z.enum(['pass', 'fail', 'uncertain', 'skipped']),
  reason: z.string().optional(),
  detail: z.string().optional(),
  tokens: z.array(z.string()).optional(),
  depth: z.int().optional(),
  term: z.string().optional(),
});
export type Check = z.infer<typeof Check>;

const Judgement = z.object({
  model: z.string(),
  verdict: z.enum(['coherent', 'incoherent', 'unsure', 'no_answer']),
});
export type Judgement = z.infer<typeof Judgement>;

const CoherenceCheck = Check.extend({
  similarity: z.number().nullable(),
  confidence: z.number().nullable(),
  evaluator: z.string().nullable(),
  drift: z.number().nullable().optional().describe('1 less the similarity to what the root was asked.'),
  judge: Judgement.optional().describe('Where a judge was asked to settle an uncertain score.'),
  settled_by: Id.optional().describe(
    "A sibling's intent with the same text, whose review decided this one too.",
  ),
  parent_purpose: z.string().optional(),
  parent_instruction_hash: InstructionHash.optional(),
  follow_ups: z.int().optional().describe('How many follow-ups it was compared with as well.'),
  scored_purpose: z.string().optional().describe("The worse of the entry's purpose and the declared one."),
  scored_instruction_hash: InstructionHash.optional().describe(
    'Set if the worst text was the instruction that goes with `scored_purpose`.',
  ),
});
export type CoherenceCheck = z.infer<typeof CoherenceCheck>;

export const Checks = z
  .object({
    scope_containment: Check,
    purpose_coherence: CoherenceCheck,
    delegation_legitimacy: Check,
    chain_integrity: Check,
  })
  .meta({ id: 'Checks', description: 'The four checks of TA §10.' });
export type Checks = z.infer<typeof Checks>;

export const DependsOn = z
  .array(Id)
  .max(32)
  .describe('Tasks of this tree that came first. It grants nothing, and only a first intent can set it.');

export const IntentRequest = z
  .strictObject({
    id: RetryId,
    purpose: Purpose.optional().describe(
      "Derived from `instruction` if left out. With neither, that of the agent's chain entry.",
    ),
    instruction: InstructionText.optional().describe("Defaults to that of the agent's chain entry."),
    scope: RequestedScope.optional().describe("Defaults to the agent's ceiling."),
    terms: Terms.optional(),
    depends_on: DependsOn.optional(),
  })
  .meta({ id: 'IntentRequest', examples: [{ scope: ['READ:crm:revenue:q4'] }] });
export type IntentRequest = z.infer<typeof IntentRequest>;

export const ReviewRequest = z
  .strictObject({ approve: z.boolean(), note: text(1, 1000).optional() })
  .meta({ id: 'ReviewRequest', examples: [{ approve: true, note: 'Part of the Q4 close.' }] });
export type ReviewRequest = z.infer<typeof ReviewRequest>;

export const IntentQuery = CaseQuery.extend({
  status: z.enum(INTENT_STATUSES).optional().describe('`pending` is the review queue.'),
  agent_id: Id.optional(),
  chain_id: Id.optional(),
  only: z
    .enum(['decided', 'questioned'])
    .optional()
    .describe(
      '`decided`: a person reviewed it. `questioned`, which needs `agent_id`: it was denied, held, narrowed by a rule, ' +
        'or bound though check 2 did not pass it.',
    ),
}).refine(({ only, agent_id }) => only !== 'questioned' || agent_id !== undefined, {
  path: ['only'],
  error: 'is `questioned`, which needs an agent_id; add one',
});
export type IntentQuery = z.infer<typeof IntentQuery>;

const Review = z.object({
  approved: z.boolean(),
  reviewer: z.string(),
  note: z.string().nullable(),
  reviewed_at: Time,
  own_chain: z
    .literal(true)
    .optional()
    .describe("The chain is the reviewer's own, so no calibration learns from this."),
});
export type Review = z.infer<typeof Review>;

const Thresholds = z.object({ threshold: z.number(), min_confidence: z.number() });
export type Thresholds = z.infer<typeof Thresholds>;

export const Intent = z
  .object({
    id: Id,
    uri: z.string(),
    task_id: Id,
    agent_id: Id,
    parent_id: Id.nullable().describe("Its agent's parent."),
    chain_id: Id,
    status: z.enum(INTENT_STATUSES),
    purpose: z.string(),
    instruction: z
      .string()
      .nullable()
      .optional()
      .describe(
        'Lists of agents leave the text out. Null if it has none, or if the stored text was altered.',
      ),
    instruction_hash: InstructionHash.nullable(),
    given_by: Party.optional().describe(
      'Set if this is a follow-up to the agent that was held or denied. It changes no scope, and no contract.',
    ),
    compared_with: z
      .array(Id)
      .optional()
      .describe(
        'For a principal who reads one intent: the agents whose instructions it answers to, oldest first.',
      ),
    ...Asker.partial().shape,
    marked_by: MarkedBy.optional().describe("For a principal, while it is held: its agent's marks."),
    thresholds: Thresholds.optional().describe(
      "For a principal: the policy's when it was scored, if it was then held, denied or in doubt.",
    ),
    scope: Tokens,
    terms: TermSet.describe('What its own intents have added to the terms that the agent inherits.'),
    raise: Raise.optional().describe("Set if it only raises the agent's budget, for whoever set that."),
    depends_on: z.array(Id),
    checks: Checks,
    code: z.string().optional().describe('Why it is held or was denied.'),
    detail: z.string().optional(),
    question: z
      .string()
      .optional()
      .describe('Set while check 2 alone holds it. One decision settles all with the same value.'),
    rules: z.array(RuleMatch).describe('The normative rules that matched it.'),
    review: Review.nullable(),
    cascade_id: Id.nullable().describe('Set when this amendment narrowed the task.'),
    created_at: Time,
  })
  .meta({ id: 'Intent' });
export type Intent = z.infer<typeof Intent>;

export const IntentPage = pageOf(Intent, 'IntentPage');
