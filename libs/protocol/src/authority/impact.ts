import { countsRoots, onlyBlocksDescendants } from './event-effects.ts';
import { standingAt } from './history.ts';
import { subjectOf, type AuthorityEvent, type Lineage } from './lineage.ts';
import { isDead } from './status.ts';

/**
 * Whether `event`, which must be among the ancestors' events, or a root's own, took this agent's authority. It is
 * judged as of the event, so a dry run and a worker that comes late count the same agents.
 */
export function isAffectedBy(lineage: Lineage, event: AuthorityEvent): boolean {
  const agent = subjectOf(lineage);
  // A dispute blocks every descendant that existed by then. Declaring again does not unblock one.
  const onlyBlocks = onlyBlocksDescendants(event);
  if (agent.depth === 0 && !countsRoots(event)) return false;
  if ((onlyBlocks ? agent.born : agent.bindingPosition) > event.position) return false;
  if (isDead(standingAt(lineage, { now: event.at, position: event.position - 1 }).status)) return false;
  if (onlyBlocks) return true;
  const after = standingAt(lineage, { now: event.at, position: event.position });
  return isDead(after.status) || after.unanswered.some(({ id }) => id === event.id);
}
