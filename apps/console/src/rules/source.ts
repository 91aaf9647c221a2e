import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import { useLocation } from 'wouter';
import { ONCE } from '../api/cache.ts';
import { api } from '../api/client.ts';
import type { Rule } from '../api/types.ts';
import { sourceOf, type Source, type Versioned } from '../api/versions.ts';
import type { Outcome } from '../ui/done.tsx';

export const RULES = '/rules';

export function useRule(name: string): { source: Source<Rule>; query: UseQueryResult<Versioned<Rule>> } {
  const source = sourceOf(['rule', name], () => api.GET('/v1/rules/{name}', { params: { path: { name } } }));
  return { source, query: useQuery({ ...source, ...ONCE }) };
}

export function useReturnToRules(): (done: string) => void {
  const [, navigate] = useLocation();
  return (done) => navigate(RULES, { replace: true, state: { done } satisfies Outcome });
}
