import { mapMembers, type AgentState, type AuthorityEvent, type Lineage } from './lineage.ts';
import { standingOf, type Standing } from './standing.ts';

/** A point in a tree's past. Several events can share a time, so it has an order too. */
export interface Moment {
  now: number;
  position: number;
}

/** The agent's standing at a moment since its last spawn, binding or reinstatement. */
export function standingAt(lineage: Lineage, moment: Moment): Standing {
  return standingOf({ ...mapMembers(lineage, (agent) => rewound(agent, moment)), now: moment.now });
}

/**
 * The standings that a suspended or terminated agent passed through, oldest first. The worker records each one,
 * even if it runs late.
 */
export function standingsBefore(lineage: Lineage, standing: Standing, position = Infinity): Standing[] {
  const { status, cause, at } = standing;
  if (status !== 'suspended' && status !== 'terminated') return [];
  const moment = cause?.at === at ? { now: at, position: cause.position - 1 } : { now: at - 1, position };
  const earlier = standingAt(lineage, moment);
  return [...standingsBefore(lineage, earlier, moment.position), earlier];
}

function rewound(agent: AgentState, { now, position }: Moment): AgentState {
  const hasHappened = (event: AuthorityEvent): boolean => event.position <= position && event.at <= now;
  const isAsItWas = agent.events.every(hasHappened) && (agent.fold?.hits.every(hasHappened) ?? true);
  if (isAsItWas && !agent.pastLapse) return agent;
  const lapse = agent.events.find((event) => event.undoes && !hasHappened(event))?.undoes;
  return {
    ...agent,
    events: agent.events.filter(hasHappened),
    fold: agent.fold && { ...agent.fold, hits: agent.fold.hits.filter(hasHappened) },
    pastLapse: lapse && hasHappened(lapse) && lapse.deadline <= now ? lapse : undefined,
  };
}
