import { z } from 'zod';
import { ChainEntry, EntryContext } from './chain-entry.ts';
import * as field from './fields.ts';
import { DryRun, Foreseen } from './impact.ts';
import { DependsOn, Intent } from './intents.ts';
import { EcPublicKey, SubmittedEcKey } from './keys.ts';
import { MarkedBy } from './marks.ts';
import { Terms, TermSet } from './terms.ts';
import { DelegationDctTuple } from './tuples.ts';
import * as words from './vocabulary.ts';

const Q4_SCOPE = ['READ:crm:revenue:q4', 'READ:finance:revenue:q4'];

const DELEGATED_LIFE = 'A `delegate` gets 7 days at most, or `default_ttl_seconds` if that is longer.';

const SubjectToken = field.text(1, 65_536).optional();

export const ChainRequest = z
  .strictObject({
    id: field.RetryId,
    purpose: field.Purpose.optional().describe('Derived from `instruction` if left out.'),
    instruction: field.InstructionText.optional(),
    scope: field.RequestedScope.describe("Must fit the principal's grants."),
    max_depth: field.MaxDepth.optional(),
    ttl_seconds: field.TtlSeconds.optional().describe(DELEGATED_LIFE),
    terms: Terms.optional(),
    coherence_mode: z
      .enum(words.COHERENCE_MODES)
      .optional()
      .describe(
        "The least strict mode that the chain will ever run in. It may not be laxer than the principal's.",
      ),
    subject_token: SubjectToken.describe(
      'From a `delegate` service: the token of the person whose chain this is.',
    ),
  })
  .refine(({ purpose, instruction }) => purpose !== undefined || instruction !== undefined, {
    path: ['purpose'],
    error: 'is missing; send a purpose, an instruction or both',
    // Also when other members are wrong, so that one answer lists every fault.
    when: ({ value }) => typeof value === 'object' && value !== null && !Array.isArray(value),
  })
  .meta({
    id: 'ChainRequest',
    examples: [
      {
        purpose: 'Generate Q4 revenue summary for leadership meeting',
        scope: ['READ:crm:revenue', 'READ:finance:revenue', 'WRITE:workspace:documents'],
      },
    ],
  });
export type ChainRequest = z.infer<typeof ChainRequest>;

export const SpawnRequest = z
  .strictObject({
    id: field.RetryId,
    scope: field.RequestedScope.describe("Must fit the parent's `authority_scope`."),
    purpose: field.Purpose.optional().describe(
      "Derived from `instruction` if left out. With neither, the parent's.",
    ),
    instruction: field.InstructionText.optional(),
    declare: z.boolean().optional().describe('Also declare the default intent. If denied, no agent is made.'),
    name: field.text(1, 100).optional().describe('A label, unique along one chain. Defaults to the id.'),
    justification: field.text(10, 500).optional(),
    spawn_method: z.enum(words.SPAWN_METHODS).optional(),
    delegation_type: z.enum(words.DELEGATION_TYPES).optional(),
    max_depth: field.MaxDepth.optional().describe("Counted from the root. At most the parent's."),
    ttl_seconds: field.TtlSeconds.optional().describe('A child never outlives its parent.'),
    stake: field.Stake.optional().describe("Bonded against the parent's `e_base`."),
    terms: Terms.optional(),
    co_sponsors: z
      .array(field.Id)
      .max(32)
      .refine((ids) => new Set(ids).size === ids.length, 'names an agent twice; name each once')
      .optional()
      .describe(
        'Other agents of this tree. The child gets only what all its sponsors hold, once each approves.',
      ),
    quarantine: z
      .boolean()
      .optional()
      .describe('Marks that this subtree gains stay inside it, while the parent has no `untrusted` mark.'),
    depends_on: DependsOn.optional(),
    public_key: SubmittedEcKey.optional().describe("The child's own P-256 JWK. It must then use DPoP."),
  })
  .refine((request) => request.depends_on === undefined || request.declare, {
    path: ['depends_on'],
    error: 'belongs to an intent; add "declare": true, or let the child send it',
  })
  .meta({
    id: 'SpawnRequest',
    examples: [
      {
        name: 'copilot',
        purpose: 'Retrieve and reconcile Q4 revenue data across CRM and finance systems',
        scope: Q4_SCOPE,
        declare: true,
      },
    ],
  });
export type SpawnRequest = z.infer<typeof SpawnRequest>;

export const SignedDraft = z
  .strictObject({
    draft: z.string().describe('From `POST /v1/agents/prepare`.'),
    delegator_signature: z.string().max(200).describe('ES256 over `signing_input`: r‖s in base64url.'),
  })
  .meta({ id: 'SignedDraft' });
export type SignedDraft = z.infer<typeof SignedDraft>;

export const SpawnBody = z
  .union([SpawnRequest, SignedDraft])
  .meta({ examples: SpawnRequest.meta()?.examples });

export const PreparedSpawn = z
  .object({
    draft: z.string().describe('Opaque. It lives a minute and makes one agent.'),
    entry: ChainEntry.omit({ signatures: true }),
    context: EntryContext,
    signing_input: z.string().describe('The base64url of the RFC 8785 bytes of `entry`.'),
  })
  .meta({ id: 'PreparedSpawn' });
export type PreparedSpawn = z.infer<typeof PreparedSpawn>;

export const RenewRequest = z
  .strictObject({
    ttl_seconds: field.TtlSeconds.describe(`From now, and no later than the parent's end. ${DELEGATED_LIFE}`),
    subject_token: SubjectToken.describe(
      "From the `delegate` that opened the chain: a token of the chain's person, issued in the last 15 minutes.",
    ),
  })
  .meta({ id: 'RenewRequest', examples: [{ ttl_seconds: 172_800 }] });
export type RenewRequest = z.infer<typeof RenewRequest>;

export const EmptyRequest = z.strictObject({}).meta({ id: 'EmptyRequest', examples: [{}] });

export const TrustPatch = z
  .strictObject({
    e_base: field.EBase,
    risk: field.Fraction,
    lineage: z.enum(words.LINEAGE_CLASSES),
    dry_run: DryRun,
  })
  .partial()
  .meta({ id: 'TrustPatch', examples: [{ risk: 0.1 }] });
export type TrustPatch = z.infer<typeof TrustPatch>;

export const RootPrincipal = field
  .text(1, 512)
  .optional()
  .describe('The URI or id of the principal that opened the chain.');

export const AgentQuery = field.PageQuery.extend({
  q: field.SearchText.optional().describe(
    'Its URI, its id, the last 8 characters of its id, or words that each begin a word of its name or purpose. Case and accents do not matter. A sealed purpose needs `forensics`.',
  ),
  root_principal: RootPrincipal,
  chain_id: field.Id.optional(),
  parent_id: field.Id.optional(),
  status: z.enum(words.AGENT_STATUSES).optional(),
});
export type AgentQuery = z.infer<typeof AgentQuery>;

export const Agent = z
  .object({
    id: field.Id,
    principal: z.string(),
    chain_id: field.Id,
    parent_id: field.Id.nullable(),
    root_principal: z.string(),
    opened_by: field.Id.nullable().describe('The `delegate` service that opened its chain, if one did.'),
    depth: z.int(),
    status: z.enum(words.AGENT_STATUSES),
    sealed: z.boolean(),
    withheld: z
      .literal('sealed')
      .optional()
      .describe(
        'Its purpose, instruction, scopes, terms, marks and intent need the `forensics` role, and are empty here.',
      ),
    disputed: z.boolean(),
    purpose: z.string(),
    instruction: z
      .string()
      .nullable()
      .optional()
      .describe(
        'That of its chain entry. Lists leave the text out. Null if it has none, or if the stored text was altered.',
      ),
    instruction_hash: field.InstructionHash.nullable(),
    authority_scope: field.Tokens.describe('What its chain entry delegates.'),
    ceiling: field.Tokens.describe('The most that it could declare now.'),
    effective_scope: field.Tokens.describe('What it may do now. Empty unless it is authorized.'),
    terms: TermSet.describe('Its own and those of every ancestor, together.'),
    co_sponsors: z.array(field.Id),
    quarantine: z.boolean().describe('Whether it was spawned in quarantine.'),
    marks: z.array(z.string()).describe('What it may have been exposed to, in alphabetical order.'),
    marked_by: MarkedBy,
    intent: Intent.nullable().describe('Its bound intent, or else the one that is held.'),
    held_intent_id: field.Id.nullable(),
    grace_deadline: field.Time.nullable(),
    max_depth: z.int(),
    coherence_mode: z
      .enum(words.COHERENCE_MODES)
      .describe('The mode of check 2 that holds in its chain now.'),
    key_custody: z.enum(words.KEY_CUSTODIES),
    public_key: EcPublicKey.nullable().describe('Null unless it holds its own key.'),
    created_at: field.Time,
    expires_at: field.Time,
    provenance_ref: z.string(),
    entry_hash: field.Digest,
    trust: z.object({
      e_base: z.number(),
      risk: z.number(),
      e_trust: z.number(),
      tier: z.enum(words.TIERS),
      lineage: z.enum(words.LINEAGE_CLASSES),
      stake_available: z.number(),
    }),
    bond: z
      .object({
        sponsor_id: field.Id,
        stake: z.number(),
        status: z.enum(['bonded', 'released']),
        provenance_ref: z.string(),
      })
      .nullable(),
  })
  .meta({ id: 'Agent' });
export type Agent = z.infer<typeof Agent>;

export const AgentWithCredential = Agent.extend({
  credential: z.string().describe('The secret with which this agent calls. No read returns it.'),
}).meta({ id: 'AgentWithCredential' });
export type AgentWithCredential = z.infer<typeof AgentWithCredential>;

export const SpawnedAgent = AgentWithCredential.extend({ dct: DelegationDctTuple }).meta({
  id: 'SpawnedAgent',
});
export type SpawnedAgent = z.infer<typeof SpawnedAgent>;

export const ChangedAgent = Agent.extend(Foreseen.partial().shape).meta({ id: 'ChangedAgent' });
export type ChangedAgent = z.infer<typeof ChangedAgent>;

export const AgentPage = field.pageOf(Agent, 'AgentPage');
