import type { Policy } from '../wire/policy.ts';
import {
  mapMembers,
  type AgentState,
  type AuthorityEvent,
  type Lineage,
  type RootPrincipalState,
} from './lineage.ts';
import type { Trust } from './trust.ts';

export type ChangedPrincipal = RootPrincipalState & Pick<Trust, 'eBase' | 'risk'>;

/** All that a write changes of what decides authority. A dry run lays it over lineages, and stores none of it. */
export interface Changes {
  /** By the id of the agent or the principal that they are on. */
  events: Map<string, AuthorityEvent[]>;
  agents: Map<string, AgentState>;
  /** Where each agent is that has a new event or a changed row. */
  places: Map<string, { rootPrincipalId: string; path: readonly string[] }>;
  principals: Map<string, ChangedPrincipal>;
  /** By the id of the sponsor: the stakes that it gets back. */
  refunds: Map<string, number>;
  policy?: Policy;
}

/** The lineage as it would be read once the changes were stored. */
export function withChanges<Agent extends AgentState>(
  lineage: Lineage<Agent>,
  changes: Changes,
): Lineage<Agent> {
  const principal = changes.principals.get(lineage.principal.id);
  const changed = mapMembers(lineage, (stored) => {
    const agent = changedAgent(stored, changes);
    return agent.depth === 0 ? changedRoot(agent, lineage.principal.id, changes) : agent;
  });
  return { ...changed, principal: principal ?? lineage.principal, policy: changes.policy ?? lineage.policy };
}

function changedAgent<Agent extends AgentState>(stored: Agent, changes: Changes): Agent {
  const { id } = stored;
  const agent = { ...stored, ...changes.agents.get(id) };
  // The write read only the events that matter to the agent itself. One below it may need more of them.
  const events = [...stored.events, ...(changes.events.get(id) ?? [])];
  return { ...agent, events, bonded: agent.bonded - (changes.refunds.get(id) ?? 0) };
}

/** A root has its principal's trust and events. The lockdown of the service that opened it reaches it too. */
function changedRoot<Agent extends AgentState>(root: Agent, principalId: string, changes: Changes): Agent {
  const { eBase, risk } = changes.principals.get(principalId) ?? root.trust;
  const ofPrincipal = changes.events.get(principalId) ?? [];
  const ofOpener = (root.openedBy && changes.events.get(root.openedBy)) || [];
  return {
    ...root,
    trust: { ...root.trust, eBase, risk },
    events: [...root.events, ...ofPrincipal, ...ofOpener.filter(({ kind }) => kind === 'lockdown')],
    heldIntentId: ofPrincipal.length > 0 ? null : root.heldIntentId,
  };
}
