import { z } from 'zod';
import {
  Fraction,
  Id,
  pageOf,
  PageQuery,
  Purpose,
  RecordedScope,
  RequestedScope,
  RetryId,
  Time,
  Uri,
} from './fields.ts';
import { DryRun } from './impact.ts';
import { EcPublicKey, KEY_PURPOSES, KEY_STATUSES } from './keys.ts';

const MAX_PEER_KEYS = 200;
const MAX_ROOTS = 1000;
const MAX_PURPOSES = 16;

export const ZoneName = z
  .string()
  .regex(/^[a-z\d]([a-z\d.-]{0,251}[a-z\d])?$/, 'is not a zone; write its ORACLE_ZONE, like example.com');

export const Evidence = z.enum(['summary', 'full_chain', 'live']);
export type Evidence = z.infer<typeof Evidence>;

const SubmittedKey = z.object({
  kty: z.string(),
  crv: z.string(),
  x: z.string(),
  y: z.string().optional(),
  kid: z.string().min(1).max(128),
  purpose: z.enum(KEY_PURPOSES),
  status: z.enum(KEY_STATUSES).optional(),
  d: z.never('is a private key; send what the peer publishes at /.well-known/jwks.json').optional(),
});
export type SubmittedKey = z.infer<typeof SubmittedKey>;

const SubmittedJwks = z.strictObject({
  keys: z.array(SubmittedKey).max(MAX_PEER_KEYS),
  compromised_keys: z.array(SubmittedKey).max(MAX_PEER_KEYS).optional(),
});
export type SubmittedJwks = z.infer<typeof SubmittedJwks>;

export const PeerKey = EcPublicKey.extend({ kid: z.string(), purpose: z.enum(['chain', 'proof']) });
export type PeerKey = z.infer<typeof PeerKey>;

const PeerKeys = z.strictObject({ keys: z.array(PeerKey), compromised_keys: z.array(PeerKey) });
export type PeerKeys = z.infer<typeof PeerKeys>;

const PeerUrl = z
  .string()
  .max(512)
  .refine(
    (url) => /^https?:\/\/[^\s@?#\\/][^\s@?#\\]*$/.test(url) && URL.canParse(url),
    'must be a URL like https://oracle.example.com, with no user, query or fragment',
  );

const RecognizedRoot = Uri.refine(
  (root) => !root.replace(/[/#]\*$/, '').includes('*'),
  'has a * that would match only itself; it stands for many only at the end, after a / or a #',
).refine((root) => !/[,;][a-z][a-z\d+.-]*:\/\//i.test(root), 'is several URIs in one; list each by itself');

const terms = {
  jwks: SubmittedJwks.describe("The peer's /.well-known/jwks.json, got over a channel that you trust."),
  trust_factor: Fraction.describe("Multiplies an agent's `e_trust`."),
  recognized_roots: z
    .array(RecognizedRoot)
    .max(MAX_ROOTS)
    .describe(
      'Depth-0 principals. One that ends in `/*` stands for all below that path, and `ISSUER#*` for all the people of that issuer.',
    ),
  scope: RequestedScope.describe('The most that an agent of the peer gets.'),
  purposes: z
    .array(Purpose)
    .min(1, 'is empty; name a purpose, or send null to allow any')
    .max(MAX_PURPOSES)
    .nullable()
    .describe("An agent's purpose must be, or follow from, one of them. With null, any will do."),
  min_similarity: Fraction.describe(
    "To follow from one of `purposes`, besides passing the zone's own check 2. 1 admits only the very words.",
  ),
  evidence: Evidence.describe('What an agent of the peer must bring. `live` also asks the peer, at `url`.'),
  url: PeerUrl.nullable().describe("The peer Oracle's address."),
  disclose: Evidence.exclude(['live']).describe("What this zone's own agents show the peer."),
  expires_at: Time.nullable(),
  suspended: z.boolean(),
};

const EXAMPLE = {
  zone: 'partner.example',
  jwks: {
    keys: [
      {
        kty: 'EC',
        crv: 'P-256',
        x: 'ASD_R9wc8RKRH3qynT7HE7WhNTECTzUOp8Bt0iDbcSQ',
        y: 'kDDekYAc4tlddcnb05ZyIbIRP1HdsoqCB_eW5Ox3dJw',
        kid: 'cn3l49z-L6MTPYtUFlF1P2wMcghs05tHXjHkdUjsw2E',
        purpose: 'proof',
      },
    ],
  },
  trust_factor: 0.75,
  recognized_roots: ['role://partner.example/procurement-department'],
  scope: ['RECEIVE:delivery-windows'],
};

export const AgreementRequest = z
  .strictObject({ id: RetryId, zone: ZoneName, ...terms })
  .partial({
    purposes: true,
    min_similarity: true,
    evidence: true,
    url: true,
    disclose: true,
    expires_at: true,
    suspended: true,
  })
  .meta({ id: 'AgreementRequest', examples: [EXAMPLE] });
export type AgreementRequest = z.infer<typeof AgreementRequest>;

export const AgreementPatch = z
  .strictObject(terms)
  .partial()
  .extend({ dry_run: DryRun })
  .meta({ id: 'AgreementPatch', examples: [{ suspended: true }] });
export type AgreementPatch = z.infer<typeof AgreementPatch>;

/** An agreement as it is stored, and as the ledger records it. */
export const AgreementRecord = z.strictObject({
  id: Id,
  zone: z.string(),
  ...terms,
  recognized_roots: z.array(Uri).max(MAX_ROOTS),
  scope: RecordedScope.describe('The most that an agent of the peer gets.'),
  jwks: PeerKeys.describe('Those that can sign a presentation. A compromised key stays listed for good.'),
  created_at: Time,
});
export type AgreementRecord = z.infer<typeof AgreementRecord>;

export const Agreement = z
  .object({ ...AgreementRecord.shape, status: z.enum(['active', 'suspended', 'expired']) })
  .meta({ id: 'Agreement' });
export type Agreement = z.infer<typeof Agreement>;

export const PatchedAgreement = Agreement.extend({ dry_run: z.literal(true).optional() }).meta({
  id: 'PatchedAgreement',
});
export type PatchedAgreement = z.infer<typeof PatchedAgreement>;

export const AgreementQuery = PageQuery.extend({
  cursor: Id.optional().describe('The `next_cursor` of the previous page.'),
});
export type AgreementQuery = z.infer<typeof AgreementQuery>;

export const AgreementPage = pageOf(Agreement, 'AgreementPage');
