// Apart from the schemas, so that the console can show the defaults without loading those.
import type { Policy } from './policy.ts';

export const DEFAULT_POLICY: Policy = {
  grace_seconds: 60,
  coherence: { mode: 'enforce', threshold: 0.7, min_confidence: 0.8 },
  rate_limit_per_second: 10_000,
  default_ttl_seconds: 86_400,
  max_ttl_seconds: 366 * 86_400,
  default_max_depth: 3,
  proof_ttl_seconds: 10,
  access_token_ttl_seconds: 10,
  require_self_held_keys: false,
  approval_ttl_seconds: 86_400,
  evidence_seconds: 300,
  dispute_seconds: 3600,
  swarm: { response: 'alert', window_seconds: 3600, min_agents: 2 },
  retention_days: null,
  trust: {
    tiers: { observer: 10, analyst: 25, operator: 85, admin: 95 },
    min_delegation_tier: 'analyst',
    principal_e_base: 80,
    tether_cap: 40,
    min_stake: 0.0001,
  },
};
