// An order that would change nothing makes no cascade, but whoever gave it had a reason, and that is kept.

/** Ending an agent is never rate-limited, so each caller can add only so many reasons to one cascade. */
const REASONS_PER_CALLER = 10;

/** A later order that a cascade had carried out already. */
export interface Repeat {
  /** The `id` and the hash of its request, if it had an id, to know a retry by. */
  id: string | null;
  requestHash: string | null;
  callerId: string;
  actor: string;
  reason: string;
  at: string;
}

interface Reasoned {
  actor: string;
  reason: string;
}

/** Whether the cascade holds this reason already, must add it, or has no more room for the caller. */
export function placeOfReason(
  cascade: Reasoned & { repeats: readonly Repeat[] | null },
  given: Reasoned & Pick<Repeat, 'callerId'>,
): 'held' | 'free' | 'full' {
  const repeats = cascade.repeats ?? [];
  const same = [cascade, ...repeats].filter(({ reason }) => reason === given.reason);
  if (same.some(({ actor }) => actor === given.actor)) return 'held';
  // This comes first, or a caller with no room left could try out guesses at the reasons that a seal hides.
  if (repeats.filter(({ callerId }) => callerId === given.callerId).length >= REASONS_PER_CALLER)
    return 'full';
  return same.length > 0 ? 'held' : 'free';
}
