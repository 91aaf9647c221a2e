import type { Meters } from '../wire/terms.ts';
import type { Usage } from '../wire/usage.ts';
import { meterColumns, type Column } from './csv.ts';

const COUNTS = ['permitted', 'denied', 'observed', 'would_refuse'] as const;

/** All but the key, whose title and meaning depend on the grouping. */
export function usageColumns(rows: readonly Usage[]): Column<Usage>[] {
  return [
    ...COUNTS.map((count) => ({ title: count, cell: (row: Usage) => row[count] })),
    ...meterColumns(rows, 'spent', ({ spent }) => spent),
    ...meterColumns(rows, 'reserved', ({ reserved }) => reserved),
  ];
}

export function sumOf(key: string, rows: readonly Usage[]): Usage {
  const sum: Usage = { key, permitted: 0, denied: 0, observed: 0, would_refuse: 0, spent: {}, reserved: {} };
  for (const row of rows) {
    for (const count of COUNTS) sum[count] += row[count];
    add(sum.spent, row.spent);
    add(sum.reserved, row.reserved);
  }
  return sum;
}

function add(sum: Meters, more: Meters): void {
  for (const [meter, amount] of Object.entries(more)) sum[meter] = (sum[meter] ?? 0) + amount;
}
