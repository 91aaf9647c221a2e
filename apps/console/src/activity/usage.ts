import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import { api, read } from '../api/client.ts';
import { every } from '../api/every.ts';
import type { Usage } from '../api/types.ts';
import type { Filter } from './selection.ts';

/** Each word of the address's `by`, with the API's name for it. */
export const GROUPS = { person: 'root_principal', agent: 'agent_name', tool: 'tool', day: 'day' } as const;
export type Group = keyof typeof GROUPS;

/** What can be measured beside the meters. No cost has a meter of this name. */
export const CALLS = 'calls';

export function readUsage(filter: Filter, by: Group, signal?: AbortSignal): Promise<Usage[]> {
  return every((page) =>
    read(api.GET('/v1/usage', { signal, params: { query: { ...filter, ...page, group_by: GROUPS[by] } } })),
  );
}

/** A total reads every call that it counts. So it is read again by the clock, and not with each notice. */
export function useUsage(filter: Filter, by: Group, refetchInterval = 10_000): UseQueryResult<Usage[]> {
  return useQuery({
    queryKey: ['usage', by, filter],
    queryFn: ({ signal }) => readUsage(filter, by, signal),
    staleTime: 'static',
    gcTime: 0,
    refetchInterval,
  });
}

/** A meter's amount includes what is reserved, which is the most that is known to be owed. */
export function amountOf(usage: Usage, measure: string): number {
  if (measure === CALLS) return usage.permitted + usage.denied + usage.observed;
  return (usage.spent[measure] ?? 0) + (usage.reserved[measure] ?? 0);
}

/** Money comes first. */
export function metersOf({ spent, reserved }: Usage): string[] {
  const isMoney = (meter: string): number => Number(/_(cents|micros)$/.test(meter));
  return Object.keys({ ...spent, ...reserved }).sort((a, b) => isMoney(b) - isMoney(a) || a.localeCompare(b));
}
