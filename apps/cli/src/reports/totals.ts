// The rows of a usage report. The Oracle adds them up wherever its API can say what is wanted.
import { DateTime } from 'luxon';
import { sumOf, type Action, type Usage } from '#protocol/wire';
import { all } from '../manage/client.ts';
import { GROUPS, type UsageOptions } from './options.ts';
import { actionsIn, type Selection } from './selection.ts';
import { queryOf, zoned } from './times.ts';

type Group = UsageOptions['by'];

export async function totalsOf(selection: Selection, by: Group): Promise<Usage[]> {
  const { oracle, filter, resource, range } = selection;
  if (resource) return totalsOfActions(selection, by);
  const rows = await all(oracle.records.usage({ ...filter, group_by: GROUPS[by] }));
  return by === 'day' && range.now.zoneName !== 'UTC' ? inLocalDays(selection, rows) : rows;
}

/** The Oracle's days are UTC's. They show which local days can have calls, and each of those is then asked for. */
async function inLocalDays({ oracle, filter, range }: Selection, utcDays: Usage[]): Promise<Usage[]> {
  const ends = utcDays.flatMap(({ key }) => [`${key}T00:00Z`, `${key}T23:59:59.999Z`]);
  const rows: Usage[] = [];
  for (const key of new Set(ends.map((end) => `${zoned(end, range).toISODate()}`))) {
    const day = zoned(key, range);
    const since = DateTime.max(day, range.since ?? day);
    const until = DateTime.min(day.endOf('day'), range.until ?? day.endOf('day'));
    const parts =
      since > until ? [] : await all(oracle.records.usage({ ...filter, ...queryOf({ since, until }) }));
    if (parts.length > 0) rows.push(sumOf(key, parts));
  }
  return rows;
}

async function totalsOfActions(selection: Selection, by: Group): Promise<Usage[]> {
  const totals = new Map<string, Usage>();
  for await (const action of actionsIn(selection)) {
    const key = keyOf(action, by, selection);
    totals.set(key, sumOf(key, [totals.get(key) ?? sumOf(key, []), usageOf(action)]));
  }
  return [...totals.values()].sort((a, b) => (a.key < b.key ? -1 : 1));
}

function keyOf(action: Action, by: Group, { range }: Selection): string {
  if (by === 'day') return `${zoned(action.created_at, range).toISODate()}`;
  return by === 'chain' ? action.chain_id : action[GROUPS[by]];
}

function usageOf({ id, decision, would_refuse, spent, reserved }: Action): Usage {
  return {
    key: id,
    permitted: Number(decision === 'PERMITTED'),
    denied: Number(decision === 'DENIED'),
    observed: Number(decision === 'OBSERVED'),
    would_refuse: Number(would_refuse !== null),
    spent: spent ?? {},
    reserved: spent ? {} : reserved,
  };
}
