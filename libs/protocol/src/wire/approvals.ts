import { z } from 'zod';
import { Asker, CaseQuery } from './cases.ts';
import { Digest, Id, InstructionHash, pageOf, text, Time, Tokens } from './fields.ts';
import { EcPublicKey, EdPublicKey } from './keys.ts';
import { MarkedBy } from './marks.ts';
import { CallQuorum, TermSet } from './terms.ts';
import { KEY_CUSTODIES } from './vocabulary.ts';

const APPROVAL_STATUSES = ['pending', 'approved', 'used', 'rejected', 'ended'] as const;
export type ApprovalStatus = (typeof APPROVAL_STATUSES)[number];

export const APPROVAL_DOMAIN = 'trust-oracle.approval.v1';

/** Among a requirement's approvers, it stands for any admin. No URI has a space. */
export const ANY_ADMIN = 'any admin';

const proposed = { chain_id: Id, agent_id: Id, task_id: Id, intent_id: Id };

export const ContractProposal = z.strictObject({
  ...proposed,
  entry_hash: Digest,
  purpose: z.string(),
  instruction_hash: InstructionHash.optional(),
  terms: TermSet.extend({ scope: Tokens }),
  depends_on: z.array(Id),
});
export type ContractProposal = z.infer<typeof ContractProposal>;

export const CallProposal = z.strictObject({
  ...proposed,
  contract_hash: Digest,
  tool: z.string(),
  scope: Tokens,
  arguments_hash: Digest,
  cost: z.record(z.string(), z.int()),
  destination: z.literal('internal').optional().describe('Left out for an external call.'),
  marked_by: MarkedBy.optional(),
});
export type CallProposal = z.infer<typeof CallProposal>;

/** GT §5, Invariant 1. An approver signs the RFC 8785 bytes of this, with `approver` added. */
export const ApprovalStatement = z.strictObject({
  domain: z.literal(APPROVAL_DOMAIN),
  approval_id: Id,
  purpose: z.enum(['activate_contract', 'permit_call']),
  digest: Digest.describe('Of the proposal.'),
  audience: z.string().describe("The Oracle's URI."),
  expires_at: Time,
});
export type ApprovalStatement = z.infer<typeof ApprovalStatement>;

export const Requirement = z.strictObject({
  basis: z.enum(['terms', 'co_sponsors', 'dispute']),
  required: z.int(),
  approvers: z.array(z.string()).describe(`Principals' URIs, co-sponsors' ids, or \`${ANY_ADMIN}\`.`),
});
export type Requirement = z.infer<typeof Requirement>;

export const Vote = z.strictObject({
  approver: z.string().describe("A principal's URI or a co-sponsor's id."),
  is_admin: z.boolean(),
  approve: z.boolean(),
  time: Time,
  signature: z
    .strictObject({
      algorithm: z.enum(['Ed25519', 'ES256']),
      key: z.union([EdPublicKey, EcPublicKey]),
      key_custody: z.enum(KEY_CUSTODIES),
      value: z.string(),
    })
    .nullable()
    .describe('Null for a rejection and for a co-sponsor, which the Oracle vouches for.'),
});
export type Vote = z.infer<typeof Vote>;

/** All that it takes to check an approval offline. */
export const ApprovalRecord = z
  .strictObject({
    statement: ApprovalStatement,
    proposal: z.union([ContractProposal, CallProposal]),
    requirements: z.array(Requirement),
    votes: z.array(Vote),
  })
  .meta({ id: 'ApprovalRecord' });
export type ApprovalRecord = z.infer<typeof ApprovalRecord>;

export const Approval = z
  .object({
    id: Id.describe("For a contract, its intent's id."),
    kind: z.enum(['contract', 'call']),
    status: z.enum(APPROVAL_STATUSES),
    agent_id: Id,
    chain_id: Id,
    url: z.string().describe('Its page in the console.'),
    ...ApprovalRecord.shape,
    ...Asker.shape,
    purpose: z
      .string()
      .optional()
      .describe('Of the intent. A monitor gets no purpose, instruction or terms.'),
    terms: TermSet.extend({ scope: Tokens })
      .optional()
      .describe("A contract's, as they are signed. For a call, those that bind its agent, while it is open."),
    held_by: z
      .array(CallQuorum)
      .optional()
      .describe('Of a call: the `call_approvals` that applied to it. A monitor does not get them.'),
    marked_by: MarkedBy.optional().describe(
      "Of a contract, while it is pending: its agent's marks. A call's are in its proposal.",
    ),
    unlisted_for: z
      .array(z.string())
      .optional()
      .describe(
        'Approvers whom an agent named, and whose queue does not show this. They can answer by its id.',
      ),
    instruction: z
      .string()
      .nullable()
      .optional()
      .describe("The intent's, if it has one. Null if the stored text was altered."),
    arguments: z
      .unknown()
      .optional()
      .describe(
        "Of a call, until it is decided: for its approvers, its agent and that agent's superiors. They never enter the ledger.",
      ),
    created_at: Time,
  })
  .meta({ id: 'Approval' });
export type Approval = z.infer<typeof Approval>;

export const VoteRequest = z
  .strictObject({
    approve: z.boolean(),
    signature: z
      .string()
      .max(200)
      .optional()
      .describe(
        'Ed25519, by your registered key, in base64url. Without it, the Oracle signs with a key held for you.',
      ),
    note: text(1, 1000).optional(),
  })
  .meta({ id: 'VoteRequest', examples: [{ approve: true }] });
export type VoteRequest = z.infer<typeof VoteRequest>;

export const ApprovalQuery = CaseQuery.extend({
  status: z.enum(APPROVAL_STATUSES).optional(),
  agent_id: Id.optional(),
  only: z
    .enum(['decided'])
    .optional()
    .describe('Those that are no longer pending, or that you have answered.'),
});
export type ApprovalQuery = z.infer<typeof ApprovalQuery>;

export const ApprovalPage = pageOf(Approval, 'ApprovalPage');
