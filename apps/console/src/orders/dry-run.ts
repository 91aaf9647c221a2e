import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { followedUnless } from '../api/cache.ts';
import type { Impact } from '../api/types.ts';

const TYPING_PAUSE_MS = 350;
/** A dry run that reaches more agents is not made again with every change in the zone. */
const MOST_FOLLOWED = 1000;

/** The body of a dry run. The reason is not known yet, and decides nothing. */
export const REHEARSAL = { reason: 'A preview.', dry_run: true } as const;

interface Answer {
  impact?: Impact;
}

export interface DryRun<Data extends Answer = Answer> {
  query: UseQueryResult<Data>;
  /** Undefined until the Oracle has accepted a dry run of just what the form holds now. */
  answer: Data | undefined;
}

/** Rehearses `input` once the typing has paused. With `onImpact`, the page can mark whom it would reach. */
export function useDryRun<Input, Data extends Answer>(
  key: string[],
  input: Input,
  rehearse: (input: Input) => Promise<Data>,
  onImpact?: (impact: Impact | undefined) => void,
): DryRun<Data> {
  const settled = useSettled(input);
  const query = useQuery({
    queryKey: ['dry run', ...key, settled],
    queryFn: () => rehearse(settled),
    ...followedUnless<Data>(isLarge),
  });
  const answer = query.isSuccess && isSame(input, settled) ? query.data : undefined;
  const impact = answer?.impact;
  useEffect(() => {
    onImpact?.(impact);
    return () => onImpact?.(undefined);
  }, [impact, onImpact]);
  return { query, answer };
}

export function isLarge({ impact }: Answer): boolean {
  return impact !== undefined && (impact.total > MOST_FOLLOWED || !impact.exact);
}

function isSame(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

function useSettled<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    if (isSame(value, settled)) return undefined;
    const timer = setTimeout(() => setSettled(value), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [value, settled]);
  return settled;
}
