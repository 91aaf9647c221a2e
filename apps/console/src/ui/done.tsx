import { Check } from 'lucide-react';
import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import { useHistoryState } from 'wouter/use-browser-location';

/** What a form hands to its page as it closes, in the history's state. So it is gone with the next move. */
export interface Outcome {
  done: string;
}

/** Closes a form, and has the page say what it did. */
export function useFinish(back: string, done: string): () => void {
  const [, navigate] = useLocation();
  return () => navigate(back, { replace: true, state: { done } satisfies Outcome });
}

export function Done(): ReactNode {
  const outcome = useHistoryState<Outcome | null>();
  return (
    outcome?.done && (
      <p className="callout good" role="status">
        <Check /> {outcome.done}
      </p>
    )
  );
}
