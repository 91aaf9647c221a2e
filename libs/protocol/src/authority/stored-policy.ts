import { DEFAULT_POLICY } from '../wire/default-policy.ts';
import { patchedPolicy, Policy, PolicyPatch } from '../wire/policy.ts';
import type { Refusal } from '../wire/refusal.ts';

const unreadable = new WeakMap<Policy, string[]>();

/**
 * Settings that the stored policy lacks take their defaults. So do unreadable ones, so that agents can still be
 * revoked, but no agent is then authorized: see `policyRefusal`.
 */
export function readPolicy(stored: unknown): Policy {
  const whole = policyFrom(stored);
  if (whole) return whole;
  const settings = Object.entries(typeof stored === 'object' ? (stored ?? {}) : {});
  const sound = settings.filter(([name, value]) => PolicyPatch.safeParse({ [name]: value }).success);
  const rest = policyFrom(Object.fromEntries(sound));
  const policy = rest ?? { ...DEFAULT_POLICY };
  const faulty = settings.filter((setting) => !rest || !sound.includes(setting));
  unreadable.set(
    policy,
    faulty.map(([name]) => name),
  );
  return policy;
}

/** The names of the settings that `readPolicy` could not read. */
export function unreadSettingsOf(policy: Policy): string[] {
  return unreadable.get(policy) ?? [];
}

export function policyRefusal(policy: Policy): Refusal | undefined {
  if (!unreadable.has(policy)) return undefined;
  const detail = "The zone's stored policy cannot be read. An admin can set it again: PATCH /v1/policy.";
  return { code: 'AGENT_NOT_AUTHORIZED', reason: 'unreadable_policy', detail };
}

function policyFrom(stored: unknown): Policy | undefined {
  const { data } = PolicyPatch.safeParse(stored);
  return data && Policy.safeParse(patchedPolicy(DEFAULT_POLICY, data)).data;
}
