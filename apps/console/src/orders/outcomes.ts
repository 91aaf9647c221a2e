import type { Outcome } from '../api/types.ts';

/** `mark` goes on the agent in the tree. `fate` continues "3 agents would …". */
export const OUTCOMES: Record<Outcome, { mark: string; fate: string }> = {
  sealed: { mark: 'Seals', fate: 'be sealed, for good' },
  terminated: { mark: 'Ends', fate: 'be terminated, for good' },
  suspended: { mark: 'Hit', fate: 'be suspended' },
  locked: { mark: 'Locks', fate: 'stay suspended, and could never be reinstated' },
  grace: { mark: 'Hit', fate: 'stop at once, with a grace period' },
  blocked: { mark: 'Hit', fate: 'no longer be able to act' },
  narrowed: { mark: 'Less scope', fate: 'go on, with less scope' },
  gated: { mark: 'Gated', fate: 'lose checks and OAuth tokens' },
  reinstated: { mark: 'Reinstates', fate: 'be able to declare again' },
};
