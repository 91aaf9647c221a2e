// Which calls the address selects. It holds the API's own filters, and a period.
import { useSearchParams } from 'wouter';
import { useToday } from '../api/clock.ts';
import type { QueryOf } from '../api/types.ts';
import { DEFAULT_PERIOD, PERIODS, type Days } from './periods.ts';

export type Filter = Omit<QueryOf<'listActions'>, 'cursor' | 'limit' | 'order'>;
export type FilterName = Exclude<keyof Filter, 'since' | 'until'>;

/** An empty value takes a parameter out of the address. */
export type Changes = Record<string, string | undefined>;

export const CALL_FILTERS: FilterName[] = [
  'root_principal',
  'agent_name',
  'tool',
  'decision',
  'would_refuse',
  'scope',
  'chain_id',
  'agent_id',
  'task_id',
  'external_id',
];

export interface Selection {
  /** The filters that this view takes. */
  names: FilterName[];
  filter: Filter;
  /** A name in `PERIODS`. Undefined if the address gives dates. */
  period: string | undefined;
  days: Days;
  today: string;
  get(name: string): string;
  change(changes: Changes, options?: { replace: boolean }): void;
  /** The address of another view of these calls. */
  link(path: string, changes?: Changes): string;
}

export function useSelection(names = CALL_FILTERS): Selection {
  const [search, setSearch] = useSearchParams();
  const today = useToday();
  const get = (name: string): string => search.get(name) ?? '';
  const dates = { from: get('from') || undefined, to: get('to') || undefined };
  const named = PERIODS.has(get('period')) ? get('period') : DEFAULT_PERIOD;
  const period = (dates.from ?? dates.to) ? undefined : named;
  const days = PERIODS.get(period ?? '')?.days(today) ?? dates;
  const filter = {
    ...Object.fromEntries(names.filter(get).map((name) => [name, get(name)])),
    since: days.from && `${days.from}T00:00:00.000Z`,
    until: days.to && `${days.to}T23:59:59.999Z`,
  };
  const changed = (changes: Changes = {}): URLSearchParams => {
    const given = Object.entries({ ...Object.fromEntries(search), ...changes });
    return new URLSearchParams(given.flatMap(([name, value]) => (value ? [[name, value]] : [])));
  };
  return {
    names,
    filter,
    period,
    days,
    today,
    get,
    change: (changes, options) => setSearch(changed(changes), options),
    link: (path, changes) => `${path}?${changed(changes)}`.replace(/\?$/, ''),
  };
}

export function during({ from, to }: Days): Changes {
  return { period: undefined, from, to };
}
