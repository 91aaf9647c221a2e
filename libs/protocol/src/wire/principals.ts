import { z } from 'zod';
import { adminTermFields, AdminTerms, BUDGET_PERIODS } from './admin-terms.ts';
import { DryRun, Foreseen } from './impact.ts';
import {
  EBase,
  Fraction,
  Grants,
  RecordedGrants,
  Id,
  PageQuery,
  pageOf,
  RetryId,
  text,
  Time,
  Tokens,
  Uri,
} from './fields.ts';
import { EcPublicKey, EdPublicKey, SubmittedEdKey } from './keys.ts';
import { Terms } from './terms.ts';
import { COHERENCE_MODES, PRINCIPAL_TYPES, ROLES, TIERS } from './vocabulary.ts';

const Roles = z.array(z.enum(ROLES)).max(ROLES.length);

const OwnCoherenceMode = z
  .enum(COHERENCE_MODES)
  .nullable()
  .describe(
    "Takes the place of the zone's `coherence.mode` in all its chains, open ones too. Null follows the zone.",
  );

export const PrincipalRequest = z
  .strictObject({
    id: RetryId,
    principal: Uri,
    type: z.enum(PRINCIPAL_TYPES),
    grants: Grants.default([]).describe('The most that any chain of this principal can hold.'),
    roles: Roles.default([]),
    coherence_mode: OwnCoherenceMode.optional(),
    ...adminTermFields,
    public_key: SubmittedEdKey.optional().describe('The Ed25519 JWK with which it signs tuples.'),
  })
  .meta({
    id: 'PrincipalRequest',
    examples: [
      {
        principal: 'user://example.com/analyst-7',
        type: 'human',
        grants: ['READ:crm:revenue', 'READ:finance:revenue', 'WRITE:workspace:documents'],
      },
    ],
  });
export type PrincipalRequest = z.infer<typeof PrincipalRequest>;

export const PrincipalPatch = z
  .strictObject({
    grants: RecordedGrants.describe('Cutting them narrows every chain of this principal.'),
    roles: Roles,
    disabled: z.boolean().describe('Disabling revokes every chain of this principal.'),
    e_base: EBase,
    risk: Fraction,
    coherence_mode: OwnCoherenceMode,
    ...adminTermFields,
    public_key: SubmittedEdKey,
    dry_run: DryRun,
  })
  .partial()
  .meta({ id: 'PrincipalPatch', examples: [{ risk: 0.1 }] });
export type PrincipalPatch = z.infer<typeof PrincipalPatch>;

export const PrincipalQuery = PageQuery.extend({
  q: z
    .literal('')
    .or(text(1, 512))
    .optional()
    .describe(
      'Part of the URI or label, the id, or the last 8 characters of the id. Case and accents do not matter.',
    ),
});
export type PrincipalQuery = z.infer<typeof PrincipalQuery>;

export const Principal = z
  .object({
    id: Id,
    principal: z.string(),
    type: z.enum(PRINCIPAL_TYPES),
    grants: Tokens,
    roles: z.array(z.enum(ROLES)),
    disabled: z.boolean(),
    e_base: z.number(),
    risk: z.number(),
    e_trust: z.number(),
    tier: z.enum(TIERS),
    coherence_mode: OwnCoherenceMode,
    terms: Terms.describe('Those that an admin has set on it.'),
    budget_period: z.enum(BUDGET_PERIODS).nullable(),
    admin_terms: z.array(AdminTerms).describe("All that bind its chains: its own, and its groups'."),
    public_key: EdPublicKey.nullable(),
    approval_key: EcPublicKey.describe('Verifies the votes that the Oracle signs for this principal.'),
    identity: z
      .object({
        issuer_id: Id,
        issuer: z.string(),
        subject: z.string(),
        label: z
          .string()
          .nullable()
          .describe('An email address or name, to find them by. It proves nothing.'),
        groups: z.array(z.string()),
        asserted_at: Time.describe('When the newest token seen was issued.'),
      })
      .nullable()
      .describe('For a person who signs in through an issuer, which then decides their grants and roles.'),
    same_as: z
      .array(Id)
      .describe('The other principals that are the same person. They are locked down together.'),
    created_at: Time,
  })
  .meta({ id: 'Principal' });
export type Principal = z.infer<typeof Principal>;

export const PrincipalWithKey = Principal.extend({
  api_key: z.string().describe('A secret. No read returns it.'),
}).meta({ id: 'PrincipalWithKey' });
export type PrincipalWithKey = z.infer<typeof PrincipalWithKey>;

export const PatchedPrincipal = Principal.extend({
  cascade_ids: z.array(Id).describe('The cascades that this change set off.'),
  ...Foreseen.partial().shape,
}).meta({ id: 'PatchedPrincipal' });
export type PatchedPrincipal = z.infer<typeof PatchedPrincipal>;

export const PrincipalPage = pageOf(Principal, 'PrincipalPage');
