import { LRUCache } from 'lru-cache';
import type { AgentRecord } from './agent-record.ts';

/** A lineage this large gets queries and transactions of its own, since it would slow the others in a shared one. */
export const HEAVY_BYTES = 64 * 1024;

/** Only a guide for scheduling: no decision reads it, so it may be stale. */
const lineageWeights = new LRUCache<string, number>({ max: 50_000 });
const ownersOfHeavy = new LRUCache<string, true>({ max: 50_000, ttl: 60_000 });

/** About how many bytes of scopes and terms a read of this agent's row brings. */
export function weightOf(agent: AgentRecord): number {
  const { authorityScope, cap, declaredScope, entryTerms, declaredTerms, task } = agent;
  const tokens = [authorityScope, cap, declaredScope, task.contract?.scope].flatMap((scope) => scope ?? []);
  const terms = JSON.stringify([entryTerms, declaredTerms, task.contract?.keptTerms]);
  return tokens.reduce((bytes, token) => bytes + token.length, terms.length);
}

/** About how many bytes the scopes of its events add to each read, until they are folded. */
export function eventsWeightOf({ events }: AgentRecord): number {
  let bytes = 0;
  for (const { scope } of events) for (const token of scope ?? []) bytes += token.length;
  return bytes;
}

export function totalWeight(agents: readonly Pick<AgentRecord, 'weight'>[]): number {
  return agents.reduce((bytes, { weight }) => bytes + weight, 0);
}

export function rememberWeight(agentId: string, rootPrincipalId: string, bytes: number): void {
  lineageWeights.set(agentId, bytes);
  if (bytes >= HEAVY_BYTES) ownersOfHeavy.set(rootPrincipalId, true);
}

/** Whether this process has read a heavy lineage of the principal's in the last minute. */
export function ownsHeavy(principalId: string): boolean {
  return ownersOfHeavy.has(principalId);
}

/** What the agent's lineage weighed when this process last read it. */
export function lastWeightOf(agentId: string): number {
  return lineageWeights.get(agentId) ?? 0;
}

export function isHeavy(agentId: string): boolean {
  return lastWeightOf(agentId) >= HEAVY_BYTES;
}
