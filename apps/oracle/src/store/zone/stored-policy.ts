import { readPolicy } from '#protocol/authority';
import type { Policy } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';

let last: { json: string; policy: Policy } | undefined;

/** Takes `policy::text`. Every decision reads the policy, and it seldom changes, so the last one is not parsed again. */
export function storedPolicy(json: string): Policy {
  if (last?.json !== json) last = { json, policy: readPolicy(JSON.parse(json)) };
  return last.policy;
}

export async function readStoredPolicy(sql: Sql): Promise<Policy> {
  const [{ policyText }] = await sql<[{ policyText: string }]>`select policy::text as policy_text from zone`;
  return storedPolicy(policyText);
}
