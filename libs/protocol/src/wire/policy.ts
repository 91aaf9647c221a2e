import { z } from 'zod';
import { EBase, Fraction, GraceSeconds, MaxDepth, Stake, TtlSeconds } from './fields.ts';
import { DryRun, Foreseen } from './impact.ts';
import { COHERENCE_MODES } from './vocabulary.ts';

const Coherence = z.strictObject({
  mode: z
    .enum(COHERENCE_MODES)
    .describe('`enforce` denies a failure, `review` holds it, `record` only writes the result down.'),
  threshold: Fraction.describe('A lower similarity fails.'),
  min_confidence: Fraction.describe('A lower confidence is held for review.'),
});

const Tiers = z
  .strictObject({ observer: EBase, analyst: EBase, operator: EBase, admin: EBase })
  .describe('The `e_trust` at which each tier begins.');

const TrustRules = z.strictObject({
  tiers: Tiers,
  min_delegation_tier: z.enum(['analyst', 'operator', 'admin']),
  principal_e_base: EBase.describe('What a new principal starts with.'),
  tether_cap: EBase.describe('The most that a tethered agent can have.'),
  min_stake: Stake.describe('The default and least stake of a spawn.'),
});

const SwarmPolicy = z.strictObject({
  response: z.enum(['alert', 'seal', 'off']).describe('`seal` confirms each finding as it is raised.'),
  window_seconds: z
    .int()
    .min(1)
    .max(7 * 86_400)
    .describe('How far back from an exit its data is traced.'),
  min_agents: z.int().min(2).max(100),
});

const Settings = z.strictObject({
  grace_seconds: GraceSeconds.describe('Time to declare again after a narrowing. 0 suspends at once.'),
  coherence: Coherence,
  rate_limit_per_second: z
    .int()
    .min(0)
    .max(1_000_000)
    .describe('In each process: for each principal, and for all its agents together. 0 is off.'),
  default_ttl_seconds: TtlSeconds,
  max_ttl_seconds: TtlSeconds.describe('The longest life that an opening or a renewal can give.'),
  default_max_depth: MaxDepth,
  proof_ttl_seconds: z.int().min(1).max(10),
  access_token_ttl_seconds: z.int().min(1).max(3600).describe('The life of an OAuth access token.'),
  require_self_held_keys: z.boolean().describe('Refuse to spawn an agent without its own `public_key`.'),
  approval_ttl_seconds: TtlSeconds.describe('How long an approval may be gathered, and then used.'),
  evidence_seconds: TtlSeconds.describe('With no evidence after this long, an outcome is `unknown`.'),
  dispute_seconds: GraceSeconds.describe(
    'Time to agree on an amended contract before a disputed task halts.',
  ),
  swarm: SwarmPolicy,
  retention_days: z
    .int()
    .min(90)
    .max(36_500)
    .nullable()
    .describe('Erase an ended tree this long after its last record. Null keeps it for ever.'),
  trust: TrustRules,
});

export const Policy = Settings.refine(
  ({ trust: { tiers } }) =>
    tiers.observer < tiers.analyst && tiers.analyst < tiers.operator && tiers.operator < tiers.admin,
  { path: ['trust', 'tiers'], message: 'must rise from observer to analyst, operator and admin' },
)
  .refine((policy) => policy.default_ttl_seconds <= policy.max_ttl_seconds, {
    path: ['default_ttl_seconds'],
    message: 'is above max_ttl_seconds; lower it too, or raise that',
  })
  .meta({ id: 'Policy' });
export type Policy = z.infer<typeof Policy>;

export const PolicyPatch = Settings.extend({
  coherence: Coherence.partial(),
  swarm: SwarmPolicy.partial(),
  trust: TrustRules.extend({ tiers: Tiers.partial() }).partial(),
  dry_run: DryRun,
})
  .partial()
  .meta({ id: 'PolicyPatch', examples: [{ grace_seconds: 60 }] });
export type PolicyPatch = z.infer<typeof PolicyPatch>;

export const PatchedPolicy = Settings.extend(Foreseen.partial().shape).meta({ id: 'PatchedPolicy' });
export type PatchedPolicy = z.infer<typeof PatchedPolicy>;

export function patchedPolicy(policy: Policy, { dry_run: _dryRun, ...patch }: PolicyPatch): Policy {
  return {
    ...policy,
    ...patch,
    coherence: { ...policy.coherence, ...patch.coherence },
    swarm: { ...policy.swarm, ...patch.swarm },
    trust: { ...policy.trust, ...patch.trust, tiers: { ...policy.trust.tiers, ...patch.trust?.tiers } },
  };
}
