import { actionColumns, actionRow, csvOf, type ActionRow, type Column, type Meters } from '#protocol/wire';
import { printable } from '../shared/terminal.ts';
import type { ActionsOptions } from './options.ts';
import { actionsIn, emptyLines, selectionOf, type Selection } from './selection.ts';
import { printLines, tableOf } from './sheet.ts';
import { describeRange, shown, zoned } from './times.ts';

export async function showActions(options: ActionsOptions): Promise<void> {
  const selection = await selectionOf(options);
  const heading = describeRange(selection.range);
  if (options.json || options.csv) console.error(heading);
  if (options.json) return printJson(selection);

  const rows: ActionRow[] = [];
  for await (const action of actionsIn(selection)) rows.push(actionRow(action));
  const timeOf = (instant: string): string => `${zoned(instant, selection.range).toISO()}`;
  if (options.csv) printLines(csvOf(actionColumns(rows, timeOf), rows));
  else if (rows.length === 0) printLines([heading, ...emptyLines(selection)]);
  else printLines([heading, '', ...tableOf(tableColumns(selection), rows)]);
}

/** One action on each line, as they come: all of them together may not fit in memory. */
async function printJson(selection: Selection): Promise<void> {
  let opening = '[';
  for await (const action of actionsIn(selection)) {
    console.log(opening + printable(JSON.stringify(action)));
    opening = ',';
  }
  console.log(opening === '[' ? '[]' : ']');
}

function tableColumns({ filter, range }: Selection): Column<ActionRow>[] {
  return [
    { title: 'time', cell: (row) => shown(zoned(row.created_at, range)) },
    ...(filter.root_principal ? [] : [{ title: 'person', cell: (row: ActionRow) => row.root_principal }]),
    { title: 'agent', cell: (row) => row.agent_name },
    { title: 'tool', cell: (row) => row.tool },
    { title: 'decision', cell: decisionOf },
    { title: 'outcome', cell: ({ outcome, code }) => code ?? outcome },
    { title: 'cost', cell: costOf },
    { title: 'scope', cell: (row) => row.scope.join(', ') },
  ];
}

function decisionOf({ decision, would_refuse }: ActionRow): string {
  return would_refuse ? `observed (would refuse: ${would_refuse.code})` : decision.toLowerCase();
}

function costOf({ spent, reserved }: ActionRow): string {
  const listed = (meters: Meters, note: string): string =>
    Object.entries(meters)
      .map(([meter, amount]) => `${amount} ${meter}${note}`)
      .join(', ');
  return spent ? listed(spent, '') : listed(reserved, ' reserved');
}
