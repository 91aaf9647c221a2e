import type { Scope } from '../scopes/algebra.ts';
import { countsRoots, effectsOf, onlyBlocksDescendants, terminatesDescendants } from './event-effects.ts';
import { standingAt } from './history.ts';
import { membersOf, subjectOf, type AuthorityEvent, type Fold, type Lineage } from './lineage.ts';
import { standingOf, type Standing } from './standing.ts';
import { byDeadline, foldedThrough, isDead, narrowedBy, unfoldedNarrowings } from './status.ts';

export interface Folding {
  fold: Fold;
  /** The agent's cap. For a root, it now includes the narrowings of its principal's grants. */
  cap: Scope | null;
  /** The ids of the newly folded events that took the agent's authority. */
  affectedBy: string[];
}

/**
 * Summarizes what the events since the last fold have done to the agent, so that later decisions need not read
 * them. Folding never changes a decision. Returns undefined if there are no such events.
 */
export function foldOf(lineage: Lineage, known?: Standing): Folding | undefined {
  const agent = subjectOf(lineage);
  const narrowings = unfoldedNarrowings(agent);
  const above = membersOf(lineage)
    .slice(0, -1)
    .flatMap(({ events }) => events)
    .concat(agent.depth === 0 ? agent.events.filter(countsRoots) : [])
    .filter((event) => event.position > foldedThrough(agent) && !onlyBlocksDescendants(event))
    .sort((a, b) => a.position - b.position);
  if (above.length + narrowings.length === 0) return undefined;

  const standing = known ?? standingOf(lineage);
  const hits = standing.unanswered.filter((event) => effectsOf(event).onAgent !== 'disputes');
  // Only two hits can still decide a status: the one with the earliest deadline, and the first that terminates.
  const decisive = new Set([hits.toSorted(byDeadline)[0], hits.find(terminatesDescendants)]);
  const cuts = agent.depth === 0 ? narrowings : [];
  return {
    fold: {
      through: Math.max(
        agent.fold?.through ?? 0,
        above.at(-1)?.position ?? 0,
        narrowings.at(-1)?.position ?? 0,
      ),
      hits: hits.filter((event) => decisive.has(event)).map((event) => ({ ...event, scope: null })),
    },
    cap: cuts.length > 0 ? narrowedBy(agent.cap ?? agent.authorityScope, cuts) : agent.cap,
    affectedBy: tookAuthority(lineage, standing, above).map(({ id }) => id),
  };
}

/** Whether the agent has ended with all below it, so that no narrowing can matter to any of them again. */
export function hasEndedWithSubtree({ status, cause, lapse }: Standing, now: number): boolean {
  return isDead(status) && (lapse !== null || cause === null || cause.deadline <= now);
}

/**
 * The events that `isAffectedBy` is true of. An agent that has ended stays ended, so a binary search finds the
 * event that ended it.
 */
function tookAuthority(lineage: Lineage, standing: Standing, events: AuthorityEvent[]): AuthorityEvent[] {
  const hits = new Set(standing.unanswered.map(({ id }) => id));
  const wasDead = ({ at }: AuthorityEvent, position: number): boolean =>
    isDead(standingAt(lineage, { now: at, position }).status);
  let survived = isDead(standing.status) ? 0 : events.length;
  for (let end = events.length; survived < end;) {
    const middle = (survived + end) >> 1;
    const event = events[middle] as AuthorityEvent;
    if (wasDead(event, event.position)) end = middle;
    else survived = middle + 1;
  }
  const last = events[survived];
  const fatal = last && !wasDead(last, last.position - 1) ? [last] : [];
  return [...events.slice(0, survived).filter(({ id }) => hits.has(id)), ...fatal];
}
