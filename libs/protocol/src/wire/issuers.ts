import { z } from 'zod';
import { adminTermFields } from './admin-terms.ts';
import { DryRun, Foreseen } from './impact.ts';
import { Grants, Id, pageOf, RetryId, text, Time, Tokens, Uri } from './fields.ts';
import { providerAddressFault } from './issuer-addresses.ts';
import { ROLES } from './vocabulary.ts';

export const ProviderAddress = z
  .string()
  .max(2000)
  .superRefine((address, context) => {
    const message = providerAddressFault(address);
    if (message) context.addIssue({ code: 'custom', message });
  });

export const IssuerUrl = ProviderAddress.max(200).refine(
  (address) => providerAddressFault(address) || (!address.includes('?') && Uri.safeParse(address).success),
  'has a query, or a character that no issuer has; copy the `iss` of a token',
);

const Roles = z.array(z.enum(ROLES)).max(ROLES.length);
const Entitlement = z.strictObject({
  grants: Grants.default([]),
  roles: Roles.default([]),
  ...adminTermFields,
});
const Audiences = z.array(text(1, 512)).max(32);
const ClaimName = text(1, 200);

const ConsoleClient = z.strictObject({
  client_id: text(1, 512),
  client_secret: text(1, 2000).optional().describe('Stored encrypted. No read returns it.'),
  scope: text(1, 1000)
    .refine((scope) => scope.split(' ').includes('openid'), 'must include openid')
    .default('openid profile email'),
  session_seconds: z.int().min(1).max(43_200).default(3600),
});

const IssuerSettings = z.strictObject({
  name: text(1, 100).describe('What the sign-in page calls it.'),
  audiences: Audiences.describe(
    'A token for one of these authenticates its person, or is a `subject_token`.',
  ),
  delegated_audiences: Audiences.describe('A token for one of these counts only as a `subject_token`.'),
  groups_claim: z
    .union([ClaimName, z.array(ClaimName).min(1).max(8)])
    .describe('The claim that lists groups, or the path to a nested one. The default is `groups`.'),
  groups: z
    .array(Entitlement.extend({ group: text(1, 512) }))
    .max(1000)
    .describe('A person gets all that their groups are given here, and is bound by the terms of each.'),
  everyone: Entitlement.nullable().describe('Given to all its people. Null admits only the groups above.'),
  machines: z
    .array(z.strictObject({ subject: text(1, 255), principal: Uri }))
    .max(1000)
    .refine(
      (machines) => new Set(machines.map(({ subject }) => subject)).size === machines.length,
      'lists a subject twice; a machine stands for one role',
    )
    .describe(
      "A token with this `sub` stands for that principal of the type `organizational_role`. Other machines' get 401.",
    ),
  jwks_uri: ProviderAddress.nullable().describe('Null finds it again by OpenID Connect Discovery.'),
  console: ConsoleClient.nullable().describe('The client through which people sign in to the web console.'),
});

export const IssuerRequest = IssuerSettings.partial()
  .extend({
    id: RetryId,
    name: IssuerSettings.shape.name,
    jwks_uri: ProviderAddress.optional().describe('Leave it out to find it by OpenID Connect Discovery.'),
    issuer: IssuerUrl.describe('Exactly the `iss` of its tokens.'),
  })
  .meta({
    id: 'IssuerRequest',
    examples: [
      {
        name: 'Example staff',
        issuer: 'https://login.example.com',
        jwks_uri: 'https://login.example.com/keys',
        audiences: ['https://oracle.example.com'],
        groups: [{ group: 'finance', grants: ['READ:finance:revenue'] }],
      },
    ],
  });
export type IssuerRequest = z.infer<typeof IssuerRequest>;

export const IssuerPatch = IssuerSettings.partial()
  .extend({ dry_run: DryRun })
  .meta({
    id: 'IssuerPatch',
    examples: [{ groups: [{ group: 'on-call', roles: ['admin'] }] }],
  });
export type IssuerPatch = z.infer<typeof IssuerPatch>;

export const IssuerRemoval = z
  .strictObject({ dry_run: DryRun })
  .meta({ id: 'IssuerRemoval', examples: [{ dry_run: true }] });
export type IssuerRemoval = z.infer<typeof IssuerRemoval>;

const Given = z.strictObject({ grants: Tokens, roles: z.array(z.enum(ROLES)), ...adminTermFields });

export const Issuer = z
  .object({
    id: Id,
    name: z.string(),
    issuer: z.string(),
    audiences: z.array(z.string()),
    delegated_audiences: z.array(z.string()),
    groups_claim: z.union([z.string(), z.array(z.string())]),
    groups: z.array(Given.extend({ group: z.string() })),
    everyone: Given.nullable(),
    machines: z.array(z.strictObject({ subject: z.string(), principal: z.string() })),
    jwks_uri: z.string(),
    console: z
      .strictObject({
        client_id: z.string(),
        client_authentication: z.enum(['none', 'client_secret_basic', 'client_secret_post']),
        scope: z.string(),
        session_seconds: z.int(),
        authorization_endpoint: z.string(),
        token_endpoint: z.string(),
        userinfo_endpoint: z.string().nullable(),
      })
      .nullable(),
    created_at: Time,
  })
  .meta({ id: 'Issuer' });
export type Issuer = z.infer<typeof Issuer>;

export const PatchedIssuer = Issuer.extend(Foreseen.partial().shape).meta({ id: 'PatchedIssuer' });
export type PatchedIssuer = z.infer<typeof PatchedIssuer>;

export const IssuerPage = pageOf(Issuer, 'IssuerPage');

export const SignInOptions = z
  .object({
    issuers: z.array(
      z.object({
        id: Id,
        name: z.string(),
        issuer: z.string(),
        authorization_endpoint: z.string(),
        client_id: z.string(),
        scope: z.string(),
      }),
    ),
  })
  .meta({ id: 'SignInOptions' });
export type SignInOptions = z.infer<typeof SignInOptions>;

export const SignInRequest = z
  .strictObject({
    issuer_id: Id,
    code: text(1, 8000),
    code_verifier: z
      .string()
      .regex(/^[\w.~-]{43,128}$/, 'is not a PKCE verifier; send 43 to 128 URL-safe characters'),
    redirect_uri: text(1, 2000),
    nonce: text(1, 512),
  })
  .meta({
    id: 'SignInRequest',
    examples: [
      {
        issuer_id: '0b8f4f0e-5c1d-4f5a-9d37-6a2e8c41b7d3',
        code: 'the-code-from-the-redirect',
        code_verifier: 'the-verifier-whose-hash-was-the-code-challenge',
        redirect_uri: 'https://oracle.example.com/console/',
        nonce: 'the-nonce-of-the-authorization-request',
      },
    ],
  });
export type SignInRequest = z.infer<typeof SignInRequest>;

export const Session = z
  .object({ token: z.string().describe('A secret. Send it as `Authorization: Bearer`.'), expires_at: Time })
  .meta({ id: 'Session' });
export type Session = z.infer<typeof Session>;
