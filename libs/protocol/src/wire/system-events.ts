import { z } from 'zod';
import { AdminTerms } from './admin-terms.ts';
import { ChainEntry, EntryContext } from './chain-entry.ts';

import { FEDERATION_EVENTS } from './federation-events.ts';
import { IDENTITY_EVENTS } from './identity-events.ts';
import { SignIn } from './sign-in.ts';
import { KEY_EVENTS } from './key-events.ts';
import { OAUTH_EVENTS } from './oauth-events.ts';
import { RECEIPT_EVENTS } from './receipt-events.ts';
import { WEBHOOK_EVENTS } from './webhook-events.ts';
import { Digest, Id, InstructionHash, Time, Tokens } from './fields.ts';
import { Checks } from './intents.ts';
import { EdPublicKey } from './keys.ts';
import { MarkedBy, RecordedFlow } from './marks.ts';
import { Party } from './party.ts';
import { Policy } from './policy.ts';
import * as words from './vocabulary.ts';
import { ApprovalRecord, Vote } from './approvals.ts';
import { EvidenceTerms } from './terms.ts';
import { Swarm } from './findings.ts';
import { Rule, RuleMatch } from './rules.ts';

export const StatusChange = z.strictObject({
  cause: z.enum(words.TRANSITION_CAUSES),
  agent_status: z.enum(words.AGENT_STATUSES),
  effective_at: Time.describe("When it took hold. The tuple's own time is when it was written down."),
  cascade_id: Id.nullable(),
  grace_deadline: Time.nullable(),
});
export type StatusChange = z.infer<typeof StatusChange>;

const refused = {
  code: z.string(),
  reason: z.string().optional(),
  tokens: Tokens.optional(),
  depth: z.int().optional(),
  term: z.string().optional(),
  set_by: Id.optional(),
  set_by_admin: z.literal(true).optional(),
  meter: z.string().optional(),
  rule: z.string().optional(),
  approval_id: Id.optional(),
  marked_by: MarkedBy.optional(),
};

const asked = { purpose: z.string(), instruction_hash: InstructionHash.optional(), scope: Tokens };

const followUp = { instruction_id: Id, instruction_hash: InstructionHash, given_by: Party, checks: Checks };

const Amounts = z.record(z.string(), z.int());

const call = { tool: z.string(), scope: Tokens, arguments_hash: Digest };
const attempt = { ...call, cost: Amounts, external_id: z.string().nullable(), ...RecordedFlow.shape };

const principalFacts = {
  principal_id: Id,
  principal: z.string(),
  type: z.enum(words.PRINCIPAL_TYPES),
  grants: Tokens,
  roles: z.array(z.enum(words.ROLES)),
  disabled: z.boolean(),
  e_base: z.number(),
  risk: z.number(),
  public_key: EdPublicKey.nullable(),
  coherence_mode: z.enum(words.COHERENCE_MODES).optional().describe('Left out if it follows the zone.'),
  admin_terms: z.array(AdminTerms).optional().describe('Left out if there are none.'),
};

/** Each SYSTEM event: its category, its decision, and its `details`. */
export const SYSTEM_EVENTS = {
  ...KEY_EVENTS,
  ...RECEIPT_EVENTS,
  ...FEDERATION_EVENTS,
  ...WEBHOOK_EVENTS,
  ...IDENTITY_EVENTS,
  ...OAUTH_EVENTS,
  'policy.changed': ['administration', 'RECORDED', z.strictObject({ policy: Policy })],
  'principal.created': ['administration', 'RECORDED', z.strictObject(principalFacts)],
  'principal.changed': ['administration', 'RECORDED', z.strictObject(principalFacts)],
  'principal.key_replaced': ['administration', 'RECORDED', z.strictObject({ principal_id: Id })],
  'rule.saved': ['administration', 'RECORDED', Rule],
  'rule.removed': ['administration', 'RECORDED', z.strictObject({ name: z.string() })],
  'rules.matched': ['decision', 'RECORDED', z.strictObject({ rules: z.array(RuleMatch) })],
  'coherence.calibrated': [
    'administration',
    'RECORDED',
    z.strictObject({ evaluator: z.string(), calibration: z.record(z.string(), z.unknown()) }),
  ],
  'security.swarm_detected': ['security', 'RECORDED', Swarm.extend({ finding_id: Id })],
  'finding.reviewed': [
    'administration',
    'RECORDED',
    z.strictObject({ finding_id: Id, confirmed: z.boolean(), note: z.string().nullable() }),
  ],
  'chain.opened': [
    'decision',
    'PERMITTED',
    z.strictObject({ entry: ChainEntry, context: EntryContext, sign_in: SignIn.optional() }),
  ],
  'chain.denied': [
    'decision',
    'DENIED',
    z.strictObject({ sign_in: SignIn.optional(), ...asked, ...refused }),
  ],
  'spawn.denied': ['decision', 'DENIED', z.strictObject({ ...asked, ...refused, checks: Checks.optional() })],
  'intent.held': ['decision', 'HELD', z.strictObject({ ...asked, checks: Checks })],
  'intent.denied': ['decision', 'DENIED', z.strictObject({ ...asked, ...refused, checks: Checks })],
  'intent.reviewed': [
    'administration',
    'RECORDED',
    z.strictObject({
      approved: z.boolean(),
      note: z.string().nullable(),
      own_chain: z.literal(true).optional(),
    }),
  ],
  'intent.withdrawn': ['decision', 'RECORDED', z.strictObject({})],
  'instruction.added': ['decision', 'PERMITTED', z.strictObject(followUp)],
  'instruction.held': ['decision', 'HELD', z.strictObject(followUp)],
  'instruction.denied': ['decision', 'DENIED', z.strictObject({ ...followUp, ...refused })],
  'approval.requested': ['decision', 'HELD', ApprovalRecord],
  'approval.voted': [
    'administration',
    'RECORDED',
    z.strictObject({ approval_id: Id, vote: Vote, note: z.string().nullable() }),
  ],
  'dct.denied': ['decision', 'DENIED', z.strictObject({ ...call, ...refused, audience: z.string() })],
  'action.permitted': [
    'decision',
    'PERMITTED',
    z.strictObject({
      ...attempt,
      action_id: Id,
      contract_hash: Digest,
      dct_hash: Digest,
      evidence_terms: EvidenceTerms,
      evidence_due_at: Time,
      approval: ApprovalRecord.nullable(),
    }),
  ],
  'action.denied': [
    'decision',
    'DENIED',
    z.strictObject({ ...attempt, ...refused, action_id: Id.nullable() }),
  ],
  'action.observed': [
    'decision',
    'RECORDED',
    z.strictObject({
      ...attempt,
      would_refuse: z.strictObject(refused).nullable(),
      action_id: Id.optional().describe('Release 0.1.0 wrote none.'),
      // The rest are there if the gate let the call run, so that evidence of it is due.
      contract_hash: Digest.optional(),
      evidence_terms: EvidenceTerms.optional(),
      evidence_due_at: Time.optional(),
      approval: ApprovalRecord.nullable().optional(),
    }),
  ],
  'refusals.counted': [
    'decision',
    'RECORDED',
    z.strictObject({
      total: z.int().describe("The agent's refusals so far while it had no authority."),
      omitted: z.int().describe('How many of them have no record of their own.'),
      omitted_by_event: z.partialRecord(
        z.enum(['spawn.denied', 'intent.denied', 'dct.denied', 'action.denied', 'action.observed']),
        z.int(),
      ),
    }),
  ],
  'tuple.accepted': [
    'decision',
    'RECORDED',
    z.strictObject({
      tuple_hash: Digest,
      signer_key: EdPublicKey,
      signer_roles: z.array(z.enum(words.ROLES)),
      settled: Amounts.optional(),
      shortfalls: z.array(z.string()).optional(),
    }),
  ],
  'tuple.rejected': [
    'security',
    'DENIED',
    z.strictObject({ tuple_hash: Digest, tuple_type: z.string(), ...refused }),
  ],
  'cascade.repeated': [
    'lifecycle',
    'RECORDED',
    z.strictObject({ cascade_id: Id, kind: z.enum(words.EVENT_KINDS), reason: z.string() }),
  ],
  'cascade.started': [
    'lifecycle',
    'RECORDED',
    z.strictObject({
      cascade_id: Id,
      kind: z.enum(words.EVENT_KINDS),
      principal_id: Id,
      scope: Tokens.nullable(),
      reason: z.string(),
      deadline: Time,
      severity: z.enum(words.SEVERITIES).optional(),
    }),
  ],
  'agent.status_changed': ['lifecycle', 'RECORDED', StatusChange],
  'agent.blocked': ['lifecycle', 'RECORDED', z.strictObject({ cascade_id: Id })],
  'agent.unblocked': ['lifecycle', 'RECORDED', z.strictObject({ cascade_id: Id })],
  'agent.reinstated': ['lifecycle', 'RECORDED', z.strictObject({ cascade_id: Id })],
  'agent.renewed': [
    'lifecycle',
    'RECORDED',
    z.strictObject({ expires_at: Time, sign_in: SignIn.optional() }),
  ],
  'agent.credential_replaced': ['administration', 'RECORDED', z.strictObject({})],
  'agent.monitor_token_issued': ['administration', 'RECORDED', z.strictObject({ audience: z.string() })],
  'agent.trust_changed': [
    'administration',
    'RECORDED',
    z.strictObject({ e_base: z.number(), risk: z.number(), lineage: z.enum(words.LINEAGE_CLASSES) }),
  ],
  'security.chain_integrity_failure': [
    'security',
    'DENIED',
    z.strictObject({ ...refused, entry_hash: Digest.nullable() }),
  ],
} as const;

export type SystemEvent = keyof typeof SYSTEM_EVENTS;
export type SystemDetails<Event extends SystemEvent> = z.infer<(typeof SYSTEM_EVENTS)[Event][2]>;

export const SystemData = z.strictObject({
  event: z.enum(Object.keys(SYSTEM_EVENTS) as SystemEvent[]),
  category: z.enum(['decision', 'administration', 'lifecycle', 'security']),
  decision: z.enum(['PERMITTED', 'DENIED', 'HELD', 'RECORDED']),
  mode: z.enum(['ENFORCE', 'AUDIT_ONLY']).optional().describe('On records of an action.'),
  barrier_phase: z.enum(['PRE_EXECUTION_GATE', 'POST_EXECUTION_CHECK']).optional(),
  actor: Party.nullable().describe('Null when the Oracle acted by itself.'),
  chain_id: Id.nullable(),
  agent_id: Id.nullable(),
  details: z.record(z.string(), z.unknown()).describe('Its members depend on `event`.'),
});
