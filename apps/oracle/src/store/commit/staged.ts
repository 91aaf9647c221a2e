import type { AuthorityEvent, ChangedPrincipal, Changes } from '#protocol/authority';
import type { Policy } from '#protocol/wire';
import type { Place } from '../sql/place.ts';
import { refundsFor, type AgentWrites } from './agent-writes.ts';

/** What a transaction has changed of authority, beside its agents. Only a dry run reads it. */
export interface Staged {
  events: { on: Place; event: AuthorityEvent }[];
  principals: ChangedPrincipal[];
  policy?: Policy;
}

export function changesOf({
  staged,
  agents,
  now,
}: {
  staged: Staged;
  agents: AgentWrites;
  now: number;
}): Changes {
  const { events, principals, policy } = staged;
  const changes: Changes = {
    events: new Map(),
    agents: new Map([...agents.changed].map((agent) => [agent.id, agent])),
    places: new Map([...agents.changed].map((agent) => [agent.id, agent])),
    principals: new Map(principals.map((principal) => [principal.id, principal])),
    // A lineage leaves out the bond on an expired agent already.
    refunds: refundsFor(agents.released.filter(({ expiresAt }) => expiresAt > now)),
    policy,
  };
  for (const { on, event } of events) {
    const id = on.path.at(-1) ?? on.rootPrincipalId;
    changes.events.set(id, [...(changes.events.get(id) ?? []), event]);
    if (on.path.length > 0) changes.places.set(id, on);
  }
  return changes;
}
