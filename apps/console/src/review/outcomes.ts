import type { Approval, Intent } from '../api/types.ts';
import { sentence } from '../ui/words.ts';
import { asksForApproval } from '../ui/held.tsx';

/** How a case stands, for a badge. */
export interface Outcome {
  state: string;
  label: string;
}

/** Such an intent is in the queue as its approval, which has the same id. */
export function awaitsApprovers({ code }: Intent): boolean {
  return asksForApproval(code);
}

export function holdingRules({ rules }: Intent): Intent['rules'] {
  return rules.filter(({ effect, mode, error }) => mode === 'enforce' && (effect === 'review' || error));
}

export function narrowingRules({ rules }: Intent): Intent['rules'] {
  return rules.filter(({ effect, mode, error }) => mode === 'enforce' && effect === 'narrow' && !error);
}

export function isInDoubt({ checks }: Intent): boolean {
  return ['fail', 'uncertain'].includes(checks.purpose_coherence.result);
}

/** Whether it is, or was, a question for a reviewer. */
export function wasHeldForReview(intent: Intent): boolean {
  const isHeld = intent.status === 'pending' && !awaitsApprovers(intent);
  return isHeld || intent.review !== null || intent.checks.purpose_coherence.settled_by !== undefined;
}

export function whyHeld(intent: Intent): string {
  const { reason, result } = intent.checks.purpose_coherence;
  const names = holdingRules(intent).map(({ name }) => name);
  if (names.length > 0) return `Held by the ${names.length > 1 ? 'rules' : 'rule'} ${names.join(', ')}`;
  if (reason === 'no_evaluator') return 'No model scored its purpose';
  return result === 'fail' ? 'It failed the purpose check' : 'The purpose check was in doubt';
}

/** A status alone would hide that a person overruled a check, or that a check overruled a person. */
export function outcomeOfIntent(intent: Intent): Outcome {
  const { status, review, checks } = intent;
  if (status === 'denied')
    return { state: status, label: review?.approved ? 'Denied despite approval' : 'Denied' };
  if (status === 'pending')
    return { state: 'held', label: awaitsApprovers(intent) ? 'With its approvers' : 'Held' };
  if (review) return { state: 'approved', label: 'Approved on review' };
  if (checks.purpose_coherence.settled_by) return { state: 'approved', label: 'Approved with a sibling' };
  if (status !== 'ended' && narrowingRules(intent).length > 0)
    return { state: 'narrowed', label: 'Narrowed' };
  if (status !== 'ended' && isInDoubt(intent)) return { state: 'uncertain', label: 'Bound in doubt' };
  return { state: status, label: sentence(status) };
}

const APPROVAL_LABELS: Record<Approval['status'], string> = {
  pending: 'Pending',
  approved: 'Approved',
  used: 'Approved and used',
  rejected: 'Denied',
  ended: 'Ended unused',
};

export function outcomeOfApproval({ status }: Approval): Outcome {
  return { state: status, label: APPROVAL_LABELS[status] };
}
