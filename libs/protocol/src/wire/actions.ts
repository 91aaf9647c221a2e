import { z } from 'zod';
import { RootPrincipal } from './agents.ts';
import {
  Digest,
  Grants,
  Id,
  Instant,
  PageQuery,
  pageOf,
  RetryId,
  ScopeToken,
  text,
  Time,
  Tokens,
  Uri,
} from './fields.ts';
import { EdPublicKey } from './keys.ts';
import { Destination, MarkedBy, PolicyName, statedFlow } from './marks.ts';
import { isModelCall, MODEL_PREFIX } from './model-calls.ts';
import { ProblemDocument } from './problem.ts';
import { ArgumentsSalt, HashKey, Salts } from './salts.ts';
import { EvidenceTuple } from './submitted-tuples.ts';
import { Cost, ToolName } from './terms.ts';
import { ActionDctTuple, SystemTuple } from './tuples.ts';
import { TASK_STATES } from './vocabulary.ts';

const MAX_DCT_SECONDS = 3600;

/** Some model providers put a whole signed thought into a tool-call id. */
const MAX_EXTERNAL_ID_LENGTH = 65_536;

export const ExternalId = text(1, MAX_EXTERNAL_ID_LENGTH).describe(
  "The caller's own name for the call, such as a tool-call id.",
);

const Amounts = z.record(z.string(), z.int());

const call = {
  tool: ToolName,
  scope: Grants.describe(
    'What this one call touches. It is empty for a model call, whose `tool` is `model://NAME`, and for no other.',
  ),
  arguments: z
    .unknown()
    .optional()
    .describe('Any JSON; `{}` if left out. Only their salted hash is recorded.'),
  arguments_digest: Digest.optional().describe(
    'In place of `arguments`: the SHA-256 of their RFC 8785 bytes. A 403 says if a condition or an approval needs to read them.',
  ),
};

const ARGUMENTS_OR_DIGEST = z.refine<{ arguments?: unknown; arguments_digest?: string }>(
  (request) => request.arguments === undefined || request.arguments_digest === undefined,
  { path: ['arguments_digest'], error: 'stands in place of arguments; send one of the two' },
);

const SCOPE_UNLESS_MODEL = z.superRefine<{ tool: string; scope: string[] }>(({ tool, scope }, context) => {
  if (isModelCall(tool) === (scope.length === 0)) return;
  const message = isModelCall(tool)
    ? `must be empty for a model call; if this is a tool, do not begin its name with ${MODEL_PREFIX}`
    : 'is empty; name at least one token, such as READ:crm:revenue';
  context.addIssue({ code: 'custom', path: ['scope'], message });
});

/** The same rule in JSON Schema, which zod cannot derive from a check. */
const SCOPE_UNLESS_MODEL_SCHEMA = {
  if: { properties: { tool: { pattern: `^${MODEL_PREFIX}` } } },
  // oxlint-disable-next-line unicorn/no-thenable
  then: { properties: { scope: { maxItems: 0 } } },
  else: { properties: { scope: { minItems: 1 } } },
};

const EXAMPLE_CALL = { tool: 'crm.query', scope: ['READ:crm:revenue:q4'], arguments: { region: 'emea' } };

export const DctRequest = z
  .strictObject({
    id: RetryId,
    audience: Uri.describe("The monitor's `principal`."),
    ...call,
    ttl_seconds: z.int().min(1).max(MAX_DCT_SECONDS).optional().describe('60 unless told.'),
  })
  .check(ARGUMENTS_OR_DIGEST, SCOPE_UNLESS_MODEL)
  .meta({
    id: 'DctRequest',
    ...SCOPE_UNLESS_MODEL_SCHEMA,
    examples: [{ audience: 'service://example.com/monitor', ...EXAMPLE_CALL }],
  });
export type DctRequest = z.infer<typeof DctRequest>;

export const IssuedDct = z
  .object({ dct: ActionDctTuple, arguments_salt: ArgumentsSalt })
  .meta({ id: 'IssuedDct' });
export type IssuedDct = z.infer<typeof IssuedDct>;

const attempt = {
  proof: z.string().describe("The agent's trust proof, whose audience is you."),
  ...call,
  cost: Cost.optional().describe('The most that the call can cost. A fraction is rounded up.'),
  external_id: ExternalId.optional(),
  ...statedFlow,
};

export const GateRequest = z
  .strictObject({
    id: RetryId.describe('Names this attempt. Repeating it, even with a fresh proof, gives the same answer.'),
    ...attempt,
    proof: attempt.proof.optional(),
    monitor_token: z.string().optional().describe('In place of `proof`: a token that the agent got for you.'),
    dct: z
      .looseObject({})
      .optional()
      .describe('An action DCT that the agent brought. Otherwise one is issued.'),
    arguments_salt: ArgumentsSalt.optional().describe(
      'Not needed. It lets you pass on the answer of `POST /v1/dcts` whole.',
    ),
    observe: z
      .boolean()
      .optional()
      .describe(
        "Lets the call run, and records what the gate would have said. Lost authority and an admin's terms still stop it.",
      ),
    nonce: Id.optional().describe(
      'Names the sender of an `id` that others could send too. With another nonce, that `id` gets 409, not its answer.',
    ),
    with_hash_key: z.boolean().optional().describe('Adds `hash_key` to a permit, which saves asking for it.'),
  })
  .check(ARGUMENTS_OR_DIGEST, SCOPE_UNLESS_MODEL)
  .refine((request) => (request.proof === undefined) !== (request.monitor_token === undefined), {
    path: ['proof'],
    error: 'or monitor_token must name the agent; send one of the two',
  })
  .meta({
    id: 'GateRequest',
    ...SCOPE_UNLESS_MODEL_SCHEMA,
    examples: [{ proof: 'PROOF', ...EXAMPLE_CALL, cost: { usd_cents: 5 } }],
  });
export type GateRequest = z.infer<typeof GateRequest>;

export const Citations = z
  .object({
    task_id: Id,
    intent_id: Id,
    previous_hash: Digest,
    chain_id: Id,
    agent_id: Id,
    contract_hash: Digest,
    action_id: Id,
    dct_hash: Digest.nullable().describe('Null for a call that was only observed.'),
  })
  .meta({
    id: 'Citations',
    description:
      "Copy these into the call's EVIDENCE: the first three into the tuple, and the rest into its `tuple_data`.",
  });
export type Citations = z.infer<typeof Citations>;

const WouldRefuse = ProblemDocument.omit({
  type: true,
  title: true,
  status: true,
  action_id: true,
  checks: true,
  intent_id: true,
  errors: true,
  request_id: true,
})
  .meta({ id: 'Refusal' })
  .nullable()
  .describe('For an observed call: the refusal that the gate would have given, if any.');

const WouldHold = z
  .array(PolicyName)
  .describe('The named policies under which this call needs a person, whether or not they are set.');

const passed = {
  id: Id,
  tuple: SystemTuple,
  cites: Citations,
  evidence_due_at: Time,
  ...Salts.shape,
  hash_key: HashKey.shape.hash_key.optional(),
  unmetered: z
    .array(z.string())
    .optional()
    .describe('Limited meters that `cost` leaves out, while it names one that resembles them.'),
};

export const GateResult = z
  .object({ ...passed, decision: z.literal('PERMITTED'), dct: ActionDctTuple })
  .meta({ id: 'GateResult' });
export type GateResult = z.infer<typeof GateResult>;

export const ObservedResult = z
  .object({ ...passed, decision: z.literal('OBSERVED'), would_refuse: WouldRefuse, would_hold: WouldHold })
  .meta({
    id: 'ObservedResult',
    description: 'The answer to `observe`. The call runs, but this is no permit.',
  });
export type ObservedResult = z.infer<typeof ObservedResult>;

export const GateAnswer = z
  .discriminatedUnion('decision', [GateResult, ObservedResult])
  .meta({ id: 'GateAnswer' });
export type GateAnswer = z.infer<typeof GateAnswer>;

export const ObservationRequest = z
  .strictObject({ ...attempt, barrier_phase: z.enum(['PRE_EXECUTION_GATE', 'POST_EXECUTION_CHECK']) })
  .check(ARGUMENTS_OR_DIGEST, SCOPE_UNLESS_MODEL)
  .meta({
    id: 'ObservationRequest',
    ...SCOPE_UNLESS_MODEL_SCHEMA,
    examples: [{ proof: 'PROOF', ...EXAMPLE_CALL, barrier_phase: 'POST_EXECUTION_CHECK' }],
  });
export type ObservationRequest = z.infer<typeof ObservationRequest>;

export const ObservationResult = z
  .object({
    decision: z.literal('RECORDED'),
    would_refuse: WouldRefuse,
    would_hold: WouldHold,
    tuple: SystemTuple.nullable().describe('Null if it was only counted, as the agent has no authority.'),
    arguments_salt: ArgumentsSalt,
  })
  .meta({ id: 'ObservationResult' });
export type ObservationResult = z.infer<typeof ObservationResult>;

export const AcceptedTuple = z
  .object({
    id: Id,
    digest: Digest,
    task_state: z.enum(TASK_STATES).nullable().describe('Null for an earlier task.'),
  })
  .meta({ id: 'AcceptedTuple' });
export type AcceptedTuple = z.infer<typeof AcceptedTuple>;

const ActionDecision = z.enum(['PERMITTED', 'DENIED', 'OBSERVED']);
export type ActionDecision = z.infer<typeof ActionDecision>;

const ACTION_OUTCOMES = ['denied', 'pending', 'unknown', 'success', 'error', 'not_executed'] as const;

export const Action = z
  .object({
    id: Id,
    decision: ActionDecision,
    mode: z.enum(['ENFORCED', 'AUDIT_ONLY']).describe('`AUDIT_ONLY` if it was only observed.'),
    outcome: z.enum(ACTION_OUTCOMES).describe('`pending` turns `unknown` if no evidence comes in time.'),
    code: z.string().optional().describe('Why it was denied.'),
    would_refuse: WouldRefuse,
    would_hold: WouldHold,
    root_principal: z.string(),
    agent_id: Id,
    agent_name: z
      .string()
      .describe(
        "As it was spawned, less an adapter's `-<depth>-<id>`, or else its id. For a root, its principal's URI.",
      ),
    chain_id: Id,
    task_id: Id,
    monitor: z.string(),
    tool: z.string(),
    scope: Tokens,
    arguments_hash: Digest,
    external_id: z.string().nullable(),
    marks: z.array(z.string()).describe('Of its result, as the monitor stated them.'),
    destination: Destination,
    marked_by: MarkedBy.describe('The marks that its agent and its inputs had at the gate.'),
    cost: Amounts.describe('As the monitor stated it, whatever the decision.'),
    reserved: Amounts,
    spent: Amounts.nullable().describe('As settled by evidence.'),
    shortfalls: z.array(z.string()).describe('The evidence requirements that it misses.'),
    created_at: Time,
    dct: ActionDctTuple.nullable(),
    gate: SystemTuple,
    evidence: EvidenceTuple.nullable(),
    evidence_key: EdPublicKey.nullable().describe("The monitor's registered key when its evidence came."),
  })
  .meta({ id: 'Action' });
export type Action = z.infer<typeof Action>;

export const ActionFilter = z.strictObject({
  root_principal: RootPrincipal,
  chain_id: Id.optional(),
  agent_id: Id.optional(),
  task_id: Id.optional(),
  agent_name: text(1, 512)
    .optional()
    .describe("An action's `agent_name`, which all the runs of an agent share."),
  since: Instant.optional().describe('From this time on.'),
  until: Instant.optional().describe('Up to and including this time.'),
  tool: ToolName.optional(),
  decision: ActionDecision.optional(),
  would_refuse: z
    .enum(['true', 'false'])
    .optional()
    .describe('`true` matches the observed calls that the gate would have refused, and `false` all others.'),
  scope: ScopeToken.optional().describe('One token. Matches the calls that touched something it covers.'),
  resource: text(1, 512)
    .optional()
    .describe(
      'Whole segments of a token, such as `hr/payroll.csv` or `payroll`. Matches the calls that touched them, with any action.',
    ),
  external_id: ExternalId.optional(),
});
export type ActionFilter = z.infer<typeof ActionFilter>;

export const ActionQuery = PageQuery.extend({
  ...ActionFilter.shape,
  order: z.enum(['asc', 'desc']).optional().describe('By time. `desc` is newest first.'),
});
export type ActionQuery = z.infer<typeof ActionQuery>;

export const ActionPage = pageOf(Action, 'ActionPage');
