import { fits, intersect, type Scope } from '../scopes/algebra.ts';
import type { AgentStatus } from '../wire/vocabulary.ts';
import { effectsOf, onAgent, onlyBlocksDescendants, terminatesDescendants } from './event-effects.ts';
import { legible } from './legible.ts';
import type { AgentState, AuthorityEvent } from './lineage.ts';

/** `at` is when the grace period ends, or when the suspension or termination took hold. `cause` is the event behind it. */
type Phase =
  | { status: 'registered' | 'pending' | 'active'; at: null; cause: null }
  | { status: 'grace' | 'suspended'; at: number; cause: AuthorityEvent }
  // An agent that expired has no cause.
  | { status: 'terminated'; at: number; cause: AuthorityEvent | null };

export type Status = Phase & Circumstances;

interface Circumstances {
  sealed: boolean;
  /** In grace because of a dispute. */
  disputed: boolean;
  /** The event whose deadline has passed unanswered, for this agent or for an ancestor. */
  lapse: AuthorityEvent | null;
  /**
   * The events that the agent must answer by declaring again: its own disputes, and ancestors' events that took
   * its authority. Of folded events, only those that can still decide its status are listed.
   */
  unanswered: readonly AuthorityEvent[];
}

export function isDead(status: AgentStatus): status is 'suspended' | 'terminated' {
  return status === 'suspended' || status === 'terminated';
}

/** Derives an agent's status from its own events and its ancestors', so that no write has to reach it. */
export function statusOf(
  agent: AgentState,
  eventsAbove: readonly AuthorityEvent[],
  sponsors: readonly Status[],
  now: number,
): Status {
  const own = agent.events.filter((event) => event.position > agent.bindingPosition).map(legible);
  const disputes = own.filter(onAgent('disputes'));
  const unanswered = [
    ...(agent.fold?.hits ?? []).filter((event) => event.position > agent.bindingPosition),
    ...unfoldedHits(agent, eventsAbove, own),
    ...disputes,
  ];
  const [due] = unanswered.toSorted(byDeadline);
  const ownLapse = due && now >= due.deadline ? due : agent.pastLapse;
  const lapse = ownLapse ?? sponsors.find((sponsor) => sponsor.lapse)?.lapse ?? null;
  const sealed = sponsors.some((sponsor) => sponsor.sealed) || own.some((event) => effectsOf(event).seals);
  const phase = phaseOf(agent, { own, unanswered, lapse, due }, now);
  const disputed = phase.status === 'grace' && disputes.length > 0;
  // The spread goes last, since V8 is slower here at adding keys to a copy, and every decision comes this way.
  return { sealed, disputed, lapse, unanswered, ...phase };
}

interface EventsInForce extends Pick<Circumstances, 'unanswered' | 'lapse'> {
  own: readonly AuthorityEvent[];
  /** The unanswered event with the earliest deadline. */
  due: AuthorityEvent | undefined;
}

function phaseOf(agent: AgentState, { own, unanswered, lapse, due }: EventsInForce, now: number): Phase {
  const ending = own.find(onAgent('terminates')) ?? unanswered.find(terminatesDescendants);
  if (ending && ending.at < agent.expiresAt) return { status: 'terminated', at: ending.at, cause: ending };
  // Written as a negation, so that an expiry of NaN counts as past.
  if (ending || !(now < agent.expiresAt)) return { status: 'terminated', at: agent.expiresAt, cause: null };
  const revocation = own.find(onAgent('suspends'));
  if (revocation) return { status: 'suspended', at: revocation.at, cause: revocation };
  if (lapse) return { status: 'suspended', at: lapse.deadline, cause: lapse };
  if (due) return { status: 'grace', at: due.deadline, cause: due };
  if (agent.declaredScope) return { status: 'active', at: null, cause: null };
  return { status: agent.heldIntentId ? 'pending' : 'registered', at: null, cause: null };
}

/** `scope` after each narrowing among `events`. */
export function narrowedBy(scope: Scope, events: readonly AuthorityEvent[]): Scope {
  return events.filter(onAgent('caps')).reduce((left, event) => intersect(left, event.scope ?? []), scope);
}

export function byDeadline(a: AuthorityEvent, b: AuthorityEvent): number {
  return a.deadline - b.deadline || a.position - b.position;
}

/** The position up to which the ancestors' events need not be read for this agent. */
export function foldedThrough({ bindingPosition, fold }: AgentState): number {
  return Math.max(bindingPosition, fold?.through ?? 0);
}

/**
 * The agent's own narrowings that its fold does not cover yet. For a root, these include narrowings of its
 * principal's grants, which still apply after it declares again.
 */
export function unfoldedNarrowings(agent: AgentState): AuthorityEvent[] {
  const after = agent.depth === 0 ? (agent.fold?.through ?? 0) : foldedThrough(agent);
  return agent.events
    .filter((event) => event.position > after)
    .map(legible)
    .filter(onAgent('caps'));
}

/**
 * The ancestors' events since the fold that took the agent's authority. Each is compared with the intent as it was
 * at the time: an earlier narrowing of the agent can spare it, and a later one does not end its grace.
 */
function unfoldedHits(
  agent: AgentState,
  eventsAbove: readonly AuthorityEvent[],
  own: readonly AuthorityEvent[],
): AuthorityEvent[] {
  const after = foldedThrough(agent);
  // A dispute blocks descendants while it lasts, but they need not declare again.
  const events = eventsAbove
    .filter((event) => event.position > after)
    .map(legible)
    .filter((event) => !onlyBlocksDescendants(event));
  if (events.length === 0) return events;

  const declared = agent.declaredScope ?? [];
  // An agent that has a fold is folded again before each narrowing of it, so its cap is older than these events.
  let intent = agent.fold && agent.cap ? intersect(declared, agent.cap) : declared;
  const narrowings = new Set(own.filter(onAgent('caps')).filter((event) => event.position > after));
  const hits: AuthorityEvent[] = [];
  for (const event of [...events, ...narrowings].sort((a, b) => a.position - b.position)) {
    if (narrowings.has(event)) intent = narrowedBy(intent, [event]);
    else if (event.scope === null || !fits(intent, event.scope)) hits.push(event);
  }
  return hits;
}
