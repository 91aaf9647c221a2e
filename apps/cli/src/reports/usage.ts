import { csvOf, sumOf, usageColumns, type Column, type Usage } from '#protocol/wire';
import { print } from '../shared/terminal.ts';
import type { UsageOptions } from './options.ts';
import { emptyLines, selectionOf } from './selection.ts';
import { printLines, tableOf } from './sheet.ts';
import { describeRange } from './times.ts';
import { totalsOf } from './totals.ts';

export async function showUsage(options: UsageOptions): Promise<void> {
  const selection = await selectionOf(options);
  const rows = await totalsOf(selection, options.by);
  const columns: Column<Usage>[] = [
    { title: options.by, cell: ({ key }) => key, isTrusted: options.by === 'day' || options.by === 'chain' },
    ...usageColumns(rows),
  ];
  const heading = describeRange(selection.range);
  if (options.json || options.csv) console.error(heading);
  if (options.json) print(options, rows, []);
  else if (options.csv) printLines(csvOf(columns, rows));
  else if (rows.length === 0) printLines([heading, ...emptyLines(selection)]);
  else
    printLines([heading, '', ...tableOf(columns, rows.length > 1 ? [...rows, sumOf('total', rows)] : rows)]);
}
